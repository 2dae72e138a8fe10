//! The programs that the operator has registered as steps.

use std::path::PathBuf;
use std::process::Command;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::name::Name;

/// A program gets only the variables that say where programs, libraries and caches are, since any
/// other may hold a secret. A name that ends in `_` is a prefix.
const INHERITED_VARIABLES: [&str; 20] = [
    "PATH",
    "HOME",
    "USER",
    "LANG",
    "LC_",
    "TZ",
    "TMPDIR",
    "XDG_CACHE_HOME",
    "LD_LIBRARY_PATH",
    "VIRTUAL_ENV",
    "PYTHONPATH",
    "PYTHONHOME",
    "CUDA_VISIBLE_DEVICES",
    "HF_HOME",
    "HF_HUB_CACHE",
    "HF_HUB_DISABLE_",
    "HF_HUB_OFFLINE",
    "SSL_CERT_",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
];

/// A copy runs for each thread, so each should use one core. The protocol is UTF-8, and an answer
/// that waits in a buffer would look like a hang.
const SET_VARIABLES: [&str; 3] = ["OMP_NUM_THREADS", "PYTHONUTF8", "PYTHONUNBUFFERED"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepCommand {
    pub name: Name,
    pub words: Vec<String>,
    /// It runs in the server's working directory, also on another node.
    folder: PathBuf,
}

impl StepCommand {
    /// Parses `NAME=COMMAND`. The command is cut into words as by a shell, but none is started.
    pub fn parse(flag: &str) -> Result<Self, String> {
        let (name, command) = flag.split_once('=').ok_or("expected NAME=COMMAND")?;
        let words = shlex::split(command).filter(|words| !words.is_empty());
        Ok(Self {
            name: Name::try_from(name.to_owned()).map_err(|error| error.detail)?,
            words: words.ok_or("the command is empty, or has an unclosed quote")?,
            folder: std::env::current_dir().map_err(|error| error.to_string())?,
        })
    }

    pub(super) fn command(&self) -> Command {
        let is_inherited = |name: &str| {
            let matches =
                |other: &&str| name == *other || (other.ends_with('_') && name.starts_with(other));
            INHERITED_VARIABLES.iter().any(matches)
        };
        let mut command = Command::new(&self.words[0]);
        command
            .args(&self.words[1..])
            .current_dir(&self.folder)
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_inherited)))
            .envs(SET_VARIABLES.map(|name| (name, "1")));
        command
    }
}

#[derive(Clone, Debug, Default)]
pub struct StepCommands(Vec<StepCommand>);

impl StepCommands {
    pub fn new(commands: Vec<StepCommand>) -> Result<Self> {
        match commands.iter().map(|command| &command.name).duplicates().next() {
            Some(name) => Err(Error::invalid("", format!("--step names `{name}` twice."))),
            None => Ok(Self(commands)),
        }
    }

    pub fn find(&self, name: &Name) -> Result<&StepCommand> {
        self.0.iter().find(|command| command.name == *name).ok_or_else(|| {
            let known = self.0.iter().map(|command| format!("`{}`", command.name)).join(", ");
            let known = if known.is_empty() { "none" } else { &known };
            let detail = format!(
                "No step `{name}` is registered (there are: {known}). The operator registers one \
                 with `--step {name}=COMMAND`."
            );
            Error::invalid("/name", detail)
        })
    }
}

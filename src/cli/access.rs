//! Defines the flags that say who may use the server.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::api::{Access, Token};

#[derive(clap::Args, Default)]
#[group(id = "access")]
#[command(next_help_heading = "Access")]
pub struct Args {
    /// The token that may do everything. Other users can see a flag, so prefer the variable or a
    /// file.
    #[arg(long, env = "CORPUSMILL_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A file that holds that token.
    #[arg(long, env = "CORPUSMILL_TOKEN_FILE", value_name = "FILE", conflicts_with = "token")]
    token_file: Option<PathBuf>,
    /// A token that may only read, encode, decode and heal.
    #[arg(long, env = "CORPUSMILL_READ_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    read_token: Option<String>,
    /// A file that holds that token.
    #[arg(
        long,
        env = "CORPUSMILL_READ_TOKEN_FILE",
        value_name = "FILE",
        conflicts_with = "read_token"
    )]
    read_token_file: Option<PathBuf>,
    /// Listen beyond loopback without a token, so that anyone who can connect may do everything.
    #[arg(
        long,
        env = "CORPUSMILL_ALLOW_ANONYMOUS",
        value_parser = clap::builder::BoolishValueParser::new()
    )]
    allow_anonymous: bool,
    /// A name that the server is reached by, besides `localhost`. Repeat it, or join several with
    /// `,`.
    #[arg(long, env = "CORPUSMILL_ALLOWED_HOST", value_delimiter = ',', value_name = "NAME")]
    allowed_host: Vec<String>,
}

/// Returns a token from a flag or its file, without the line end or byte-order mark that an editor
/// adds.
pub fn read_token(
    flag: &str,
    given: Option<String>,
    file: Option<PathBuf>,
) -> Result<Option<String>> {
    let read = |file: PathBuf| {
        let bytes =
            std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
        anyhow::Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    };
    let Some(token) = file.map(read).transpose()?.or(given) else { return Ok(None) };
    let token = token.trim();
    ensure!(!token.is_empty(), "{flag} is empty");
    ensure!(
        token.bytes().all(|byte| byte.is_ascii_graphic()),
        "{flag} must be one word of printable ASCII"
    );
    Ok(Some(token.into()))
}

impl Args {
    /// Checks the flags for a server that is about to listen on `addresses`.
    pub fn access(self, addresses: &[SocketAddr]) -> Result<Access> {
        let full = read_token("--token", self.token, self.token_file)?;
        let reading = read_token("--read-token", self.read_token, self.read_token_file)?;
        ensure!(
            full.is_some() || reading.is_none(),
            "--read-token needs --token, without which everyone may do everything"
        );
        ensure!(full.is_none() || full != reading, "--read-token must differ from --token");
        if let Some(address) = addresses
            .iter()
            .find(|address| full.is_none() && !address.ip().to_canonical().is_loopback())
        {
            ensure!(
                self.allow_anonymous,
                "{address} is not loopback, so set --token, or --allow-anonymous to let anyone \
                 who can connect do everything"
            );
            tracing::warn!(
                "there is no token: anyone who can reach {address} can read and delete everything"
            );
        }
        let digest = |secret: String| Token::new(secret.as_bytes());
        Ok(Access {
            token: full.map(digest),
            read_token: reading.map(digest),
            allowed_hosts: self.allowed_host,
        })
    }
}

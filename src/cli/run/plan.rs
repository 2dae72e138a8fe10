//! Works out what a run will do. Every name is a hash of the files and settings, so each step finds
//! what an earlier run has done.
//!
//! Output folders and servers hold these names across releases, so what is hashed must not change.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::client::Client;
use super::inputs::FoundFiles;
use super::named_files::{Upload, name_files};
use super::named_models::{ModelImport, name_models};
use super::settings;
use crate::clean::external::StepCommand;
use crate::error::Code;
use crate::name::{Kind, Name};
use crate::operations::{InputRef, JobResult, JobSpec};
use crate::store::sha256;

pub struct Plan {
    /// Tells this run from any with other files, settings or inputs on the server.
    pub key: String,
    /// Version 0.1 had no default trainer, and gave the same command this key.
    pub earlier_key: String,
    /// The files that the command names.
    pub own: Upload,
    /// The files that the spec names.
    pub named: Vec<Upload>,
    pub tokenizers: Vec<TokenizerImport>,
    pub models: Vec<ModelImport>,
    /// The job is submitted with this JSON, which an idempotency key requires to stay the same.
    pub spec: Value,
    /// Holds the same spec with its defaults filled in.
    pub resolved_spec: JobSpec,
    pub is_own_server: bool,
}

/// Describes a tokenizer that the spec names, and that the server must be given first.
pub struct TokenizerImport {
    pub name: String,
    pub origin: TokenizerOrigin,
}

pub enum TokenizerOrigin {
    /// Holds a tar of the tokenizer's files.
    Archive(Vec<u8>),
    Hub {
        repository: String,
    },
}

impl Plan {
    /// Makes and checks the plan. `server` is the one that the user named, if any.
    pub async fn new(
        files: FoundFiles,
        settings: &settings::Args,
        output: Option<Name>,
        steps: &[StepCommand],
        server: Option<&Client>,
    ) -> Result<Self> {
        let is_own_server = server.is_none();
        let mut spec = settings.spec()?;
        let read_options = settings.read_options()?;
        let tokenizers = name_tokenizers(&mut spec, is_own_server)?;
        let named = name_files(&mut spec, is_own_server)?;
        let models = name_models(&mut spec)?;
        let corpus_identity = (&files.inputs, settings.read_options_to_hash());
        let corpus = hashed_name("files", serde_json::to_vec(&corpus_identity)?);
        match spec.get_mut("corpora") {
            // The files are read after the server's corpora.
            Some(Value::Array(corpora)) => corpora.push(json!(corpus)),
            _ => spec["corpus"] = json!(corpus),
        }
        if let Some(output) = output {
            spec["output"] = json!(output);
        }
        let given_spec = spec.clone();
        settings::add_default_trainer(&mut spec);
        let resolved_spec = resolve(&spec)?;
        if is_own_server && resolved_spec.export.is_some() {
            Err(Code::InvalidRequest.error(
                "--spec has `export`, which needs --server. Without it, `run` writes to --out.",
            ))?;
        }
        let fingerprints =
            fingerprints_on_server(&resolved_spec, &tokenizers, &named, &models, server).await?;
        let key = run_key(&spec, &fingerprints, steps);
        let earlier_key = run_key(&given_spec, &fingerprints, steps);
        if spec["output"].is_null() {
            spec["output"] = json!(key);
        }
        Ok(Self {
            key,
            earlier_key,
            own: Upload { corpus, files, read_options },
            named,
            tokenizers,
            models,
            spec,
            resolved_spec,
            is_own_server,
        })
    }
}

/// Names a run. It differs from one in which the steps had other commands.
fn run_key(spec: &Value, fingerprints: &impl serde::Serialize, steps: &[StepCommand]) -> String {
    let with_step = |key, StepCommand { name, words, .. }: &StepCommand| {
        hashed_name("run", json!([key, name, words]).to_string())
    };
    steps.iter().fold(hashed_name("run", json!([spec, fingerprints]).to_string()), with_step)
}

fn hashed_name(prefix: &str, identity: impl AsRef<[u8]>) -> String {
    format!("{prefix}-{}", &sha256(identity.as_ref())[..16])
}

/// Replaces each file or Hub repository that `spec` gives as a tokenizer with a name on the server,
/// and returns the imports that will create those names.
fn name_tokenizers(spec: &mut Value, is_own_server: bool) -> Result<Vec<TokenizerImport>> {
    let evaluated = spec["evaluate"]["tokenizers"].as_array().map_or(0, Vec::len);
    let pointers = ["/tokenizer", "/train/base", "/evaluate/baseline"]
        .into_iter()
        .map(String::from)
        .chain((0..evaluated).map(|index| format!("/evaluate/tokenizers/{index}")));
    let mut imports = Vec::new();
    for pointer in pointers {
        if let Some(Value::String(source)) = spec.pointer_mut(&pointer)
            && let Some(import) = tokenizer_import(source, is_own_server)?
        {
            source.clone_from(&import.name);
            imports.push(import);
        }
    }
    Ok(imports)
}

/// Returns how to import `source`, or `None` if it is a name on the server already.
fn tokenizer_import(source: &str, is_own_server: bool) -> Result<Option<TokenizerImport>> {
    let path = Path::new(source);
    if path.exists() || [".json", ".model", ".tiktoken"].iter().any(|end| source.ends_with(end)) {
        let (files, info) = crate::checkpoint::read_tokenizer(path)
            .map_err(|error| Code::InvalidTokenizer.error(format!("{error:#}")))?;
        let mut identity = [&files.json, json!(files.roles).to_string().as_bytes()].concat();
        if files.settings != files.as_first_released(&info).settings {
            identity.extend(json!(files.settings).to_string().bytes());
        }
        let origin = TokenizerOrigin::Archive(files.archive()?);
        return Ok(Some(TokenizerImport { name: hashed_name("file", identity), origin }));
    }
    // A server that has just been started has no tokenizers, so there a bare name means the Hub.
    let is_on_hub = is_own_server || source.contains('/');
    Ok(is_on_hub.then(|| TokenizerImport {
        name: hashed_name(source.rsplit('/').next().unwrap_or(source), source),
        origin: TokenizerOrigin::Hub { repository: source.into() },
    }))
}

/// Checks the spec as the server will, so that a mistake shows before any file is uploaded.
fn resolve(spec: &Value) -> Result<JobSpec> {
    let mut spec = crate::api::spec_of(spec.clone())?;
    if spec.import.is_some() {
        Err(Code::InvalidRequest
            .error("--spec has `import`, but `run` reads the files that it is given."))?;
    }
    spec.resolve()?;
    Ok(spec)
}

/// Returns the fingerprint of each input that the run does not send itself, or `None` for one that
/// the server lacks.
async fn fingerprints_on_server(
    spec: &JobSpec,
    imports: &[TokenizerImport],
    named: &[Upload],
    models: &[ModelImport],
    server: Option<&Client>,
) -> Result<Vec<Option<String>>> {
    let mut fingerprints = Vec::new();
    for InputRef { kind, name, .. } in spec.needs(&JobResult::default(), &Name::unique()) {
        let is_sent = match kind {
            Kind::Corpus if named.iter().any(|upload| upload.corpus == name.as_str()) => true,
            Kind::Corpus => spec.input_corpora().last().is_some_and(|files| files.name == name),
            Kind::Model => models.iter().any(|import| import.name == name.as_str()),
            _ => imports.iter().any(|import| import.name == name.as_str()),
        };
        if is_sent {
            continue;
        }
        let server = server.ok_or_else(|| {
            Code::UnknownInput.error(format!(
                "--spec names the {kind} `{name}`, and no file has that path. Give a file's path \
                 in its place, or upload it to a server and use --server."
            ))
        })?;
        let found = server.resource(kind, &name).await?;
        fingerprints.push(found.map(|resource| resource.fingerprint));
    }
    Ok(fingerprints)
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use clap::Parser;

    use super::*;
    use crate::cli::run::inputs::Input;

    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        settings: settings::Args,
    }

    async fn plan_for(flags: &str) -> Plan {
        let input = Input {
            path: "./a.txt".into(),
            name: "a.txt".into(),
            bytes: 5,
            modified: UNIX_EPOCH + Duration::new(1_700_000_000, 9),
        };
        let files = FoundFiles { inputs: vec![input], ..FoundFiles::default() };
        let command = Command::parse_from(["run"].into_iter().chain(flags.split(' ')));
        Plan::new(files, &command.settings, None, &[], None).await.unwrap()
    }

    #[tokio::test]
    async fn the_corpus_has_the_name_that_version_0_1_gave_it() {
        let flags = "--strict --encoding latin1 --documents line --id-field i --text-field t \
                     --input-format txt";
        let hashed = concat!(
            r#"[[{"name":"a.txt","bytes":5,"#,
            r#""modified":{"secs_since_epoch":1700000000,"nanos_since_epoch":9}}],"#,
            r#"[["format","txt"],["text_field","t"],["id_field","i"],["documents","line"],"#,
            r#"["encoding","latin1"],["strict","true"]]]"#,
        );
        assert_eq!(hashed_name("files", hashed), "files-e6f103b4711fd49e");
        assert_eq!(plan_for(flags).await.own.corpus, "files-e6f103b4711fd49e");
    }

    #[tokio::test]
    async fn the_run_has_the_key_that_version_0_1_gave_it() {
        let flags =
            r#"--spec {"train":{"min_frequency":2}} --seed 7 --vocab-size 500 --preset code"#;
        let hashed = concat!(
            r#"[{"train":{"min_frequency":2,"vocab_size":500,"seed":7},"#,
            r#""clean":{"preset":"code"},"pack":{"seed":7},"corpus":"files-35a7b6300e4c76e0"},[]]"#,
        );
        assert_eq!(plan_for(flags).await.earlier_key, hashed_name("run", hashed));

        let flags = "--tokenizer openai-community/gpt2 --seed 7 --no-clean";
        let hashed = concat!(
            r#"[{"tokenizer":"gpt2-198df6d678d3ef30","clean":null,"pack":{"seed":7},"#,
            r#""train":null,"corpus":"files-35a7b6300e4c76e0"},[]]"#,
        );
        assert_eq!(plan_for(flags).await.earlier_key, hashed_name("run", hashed));
    }
}

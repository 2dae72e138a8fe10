//! What a run does. Names follow from the files and settings, so each step finds what an earlier run did.

use std::path::Path;

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use super::client::Client;
use super::folder::Folder;
use super::inputs::Input;
use super::progress::warn;
use super::settings;
use super::summary::summary;
use crate::db::jobs::JobState;
use crate::error::Code;
use crate::name::{Kind, Name};
use crate::operations::{InputRef, JobResult};
use crate::store::sha256;
use crate::tokenizer::Roles;

enum Import {
    /// A `tokenizer.json`, and the roles that the files beside it give.
    File(Vec<u8>, Roles),
    Hub(String),
}

pub struct Plan {
    /// Tells this run from any with other files, settings or inputs on the server.
    pub key: String,
    pub inputs: Vec<Input>,
    pub passed_over: Vec<Value>,
    pub reading: Vec<(&'static str, String)>,
    pub corpus: String,
    tokenizers: Vec<(String, Import)>,
    pub spec: Value,
    pub is_own_server: bool,
}

fn named(kind: &str, from: impl AsRef<[u8]>) -> String {
    format!("{kind}-{}", &sha256(from.as_ref())[..16])
}

/// `None` for a name on the server.
fn tokenizer_import(source: &str, is_own_server: bool) -> Result<Option<(String, Import)>> {
    let path = Path::new(source);
    if !path.exists() && !source.ends_with(".json") {
        return Ok((is_own_server || source.contains('/')).then(|| {
            (named(source.rsplit('/').next().unwrap_or(source), source), Import::Hub(source.into()))
        }));
    }
    let files = crate::checkpoint::read_tokenizer(path)
        .map_err(|error| Code::InvalidTokenizer.error(format!("{error:#}")))?;
    Ok(Some((
        named("file", [&files.json, json!(files.roles).to_string().as_bytes()].concat()),
        Import::File(files.json, files.roles),
    )))
}

/// Checks `spec`, and gives the fingerprint of each input that the run does not send itself.
async fn fingerprints_on_server(
    spec: &Value,
    sent: &[(String, Import)],
    server: Option<&Client>,
) -> Result<Vec<Option<Value>>> {
    let mut spec = crate::api::spec_of(spec.clone())?;
    if spec.import.is_some() {
        Err(Code::InvalidRequest
            .error("--spec has `import`, but `run` reads the files that it is given."))?;
    }
    spec.resolve()?;
    let mut fingerprints = Vec::new();
    for InputRef { kind, name, .. } in spec.needs(&JobResult::default(), &Name::unique()) {
        let is_sent = match kind {
            Kind::Corpus => spec.corpus.as_ref() == Some(&name),
            _ => sent.iter().any(|(sent, _)| sent == name.as_str()),
        };
        if !is_sent {
            let server = server.ok_or_else(|| {
                Code::UnknownInput.error(format!(
                    "--spec names the {kind} `{name}`. Upload it to a server, and use --server."
                ))
            })?;
            fingerprints.push(
                server
                    .resource(kind, name.as_str())
                    .await?
                    .map(|mut found| found["fingerprint"].take()),
            );
        }
    }
    Ok(fingerprints)
}

impl Plan {
    /// `server` is the one that the caller named.
    pub async fn new(
        (inputs, passed_over): (Vec<Input>, Vec<Value>),
        settings: &settings::Args,
        name: Option<Name>,
        server: Option<&Client>,
    ) -> Result<Self> {
        let is_own_server = server.is_none();
        let (mut spec, reading) = (settings.spec()?, settings.reading());
        let listed = 0..spec["evaluate"]["tokenizers"].as_array().map_or(0, Vec::len);
        let pointers = ["/tokenizer", "/train/base", "/evaluate/baseline"].map(String::from);
        let mut tokenizers = Vec::new();
        for pointer in
            pointers.into_iter().chain(listed.map(|index| format!("/evaluate/tokenizers/{index}")))
        {
            if let Some(Value::String(source)) = spec.pointer_mut(&pointer)
                && let Some((name, import)) = tokenizer_import(source, is_own_server)?
            {
                source.clone_from(&name);
                tokenizers.push((name, import));
            }
        }
        let corpus = named("files", serde_json::to_vec(&(&inputs, &reading))?);
        spec["corpus"] = json!(corpus);
        if let Some(name) = name {
            spec["output"] = json!(name);
        }
        let fingerprints = fingerprints_on_server(&spec, &tokenizers, server).await?;
        let key = named("run", json!([spec, fingerprints]).to_string());
        if spec["output"].is_null() {
            spec["output"] = json!(key);
        }
        Ok(Self { key, inputs, passed_over, reading, corpus, tokenizers, spec, is_own_server })
    }

    /// Leaves the files in [`Folder::fetched`], and returns the summary.
    pub async fn carry_out(&self, client: &Client, folder: &Folder, quiet: bool) -> Result<String> {
        for (name, import) in &self.tokenizers {
            let request = || match import {
                Import::Hub(hub) => client
                    .request(Method::POST, &["tokenizers"])
                    .json(&json!({"name": name, "hub": hub})),
                Import::File(json, roles) => client
                    .request(Method::PUT, &["tokenizers", name])
                    .query(roles)
                    .body(json.clone()),
            };
            client.json::<Value>(request).await?;
        }
        let (reading, files) = self.upload(client, quiet).await?;
        let job = self.wait(client, self.submit(client).await?, quiet).await?;
        job.warnings.iter().for_each(warn);
        if job.state != JobState::Succeeded {
            return Err(job
                .error
                .map_or_else(|| anyhow::anyhow!("job {} was canceled", job.id), Into::into));
        }
        self.fetch(client, &job, &folder.fetched(), quiet).await?;
        anyhow::ensure!(
            job.has_its_outputs(client).await?,
            "the job's outputs were deleted on the server while they were saved"
        );
        std::fs::write(folder.fetched().join("inputs.json"), format!("{:#}\n", json!(files)))?;
        Ok(summary(&reading, &job))
    }
}

//! Upload, submit, wait and fetch. Names follow from the files and settings, so each step finds what an earlier run did.

use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::io::ReaderStream;

use super::client::Client;
use super::folder::Folder;
use super::inputs::Input;
use super::progress::{Progress, warn};
use super::settings;
use super::summary::{Reading, summary};
use crate::db::jobs::{self, JobState};
use crate::error::{Code, Error};
use crate::name::Name;
use crate::operations::JobResult;
use crate::store::{FileEntry, sha256};
use crate::tokenizer::{Roles, TOKENIZER_FILE};

pub const REPORT_FILE: &str = "report.html";
const UPLOADS_AT_ONCE: usize = 4;
const MOST_WARNINGS: usize = 10;

#[derive(Deserialize)]
struct Job {
    id: String,
    state: JobState,
    progress: Option<jobs::Progress>,
    result: JobResult,
    warnings: Vec<String>,
    error: Option<Error>,
}

enum Import {
    /// A `tokenizer.json`, and the roles that the files beside it give.
    File(Vec<u8>, Roles),
    Hub(String),
}

pub struct Plan {
    /// Tells this run from any with other files or settings.
    pub key: String,
    inputs: Vec<Input>,
    passed_over: Vec<Value>,
    reading: Vec<(&'static str, String)>,
    corpus: String,
    tokenizer: Option<(String, Import)>,
    spec: Value,
    is_own_server: bool,
}

fn named(kind: &str, from: impl AsRef<[u8]>) -> String {
    format!("{kind}-{}", &sha256(from.as_ref())[..16])
}

/// `None` for a name on the server.
fn tokenizer_import(source: &str, is_own_server: bool) -> Result<Option<(String, Import)>> {
    let path = Path::new(source);
    if !path.exists() && !source.ends_with(".json") {
        return Ok((is_own_server || source.contains('/'))
            .then(|| (named("hub", source), Import::Hub(source.into()))));
    }
    let file = if path.is_dir() { path.join(TOKENIZER_FILE) } else { path.into() };
    let (files, _) = crate::checkpoint::read_tokenizer(&file)
        .map_err(|error| Code::InvalidTokenizer.error(format!("{error:#}")))?;
    Ok(Some((
        named("file", [&files.json, json!(files.roles).to_string().as_bytes()].concat()),
        Import::File(files.json, files.roles),
    )))
}

impl Plan {
    pub fn new(
        (inputs, passed_over): (Vec<Input>, Vec<Value>),
        settings: &settings::Args,
        name: Option<Name>,
        is_own_server: bool,
    ) -> Result<Self> {
        let (mut spec, reading) = (settings.spec()?, settings.reading());
        let tokenizer = spec["tokenizer"]
            .as_str()
            .map(|source| tokenizer_import(source, is_own_server))
            .transpose()?
            .flatten();
        if let Some((name, _)) = &tokenizer {
            spec["tokenizer"] = json!(name);
        }
        let corpus = named("files", serde_json::to_vec(&(&inputs, &reading))?);
        spec["corpus"] = json!(corpus);
        let output = name.map(|name| json!(name)).or(spec.get("output").cloned());
        spec["output"] = output.unwrap_or_else(|| named("run", spec.to_string()).into());
        crate::api::spec_of(spec.clone())?.resolve()?;
        Ok(Self {
            key: named("run", spec.to_string()),
            inputs,
            passed_over,
            reading,
            corpus,
            tokenizer,
            spec,
            is_own_server,
        })
    }

    /// Leaves the files in [`Folder::fetched`], and returns the summary.
    pub async fn carry_out(&self, client: &Client, folder: &Folder, quiet: bool) -> Result<String> {
        match &self.tokenizer {
            Some((name, Import::Hub(hub))) => {
                client
                    .json(|| {
                        client
                            .request(Method::POST, &["tokenizers"])
                            .json(&json!({"name": name, "hub": hub}))
                    })
                    .await?
            }
            Some((name, Import::File(json, roles))) => {
                client
                    .json(|| {
                        client
                            .request(Method::PUT, &["tokenizers", name])
                            .query(roles)
                            .body(json.clone())
                    })
                    .await?
            }
            None => Value::Null,
        };
        let (reading, files) = self.upload(client, quiet).await?;
        let job = self.wait(client, self.submit(client).await?, quiet).await?;
        job.warnings.iter().for_each(warn);
        if job.state != JobState::Succeeded {
            return Err(job
                .error
                .map_or_else(|| anyhow::anyhow!("job {} was canceled", job.id), Into::into));
        }
        self.fetch(client, &job, &folder.fetched(), quiet).await?;
        std::fs::write(
            folder.fetched().join("inputs.json"),
            format!("{:#}\n", json!([files, self.passed_over.clone()].concat())),
        )?;
        Ok(summary(&reading, &job.result))
    }

    /// Also returns what the server said of each file.
    async fn upload(&self, client: &Client, quiet: bool) -> Result<(Reading, Vec<Value>)> {
        let mut present = HashMap::new();
        let note = |file: Value| {
            present.insert(file["name"].as_str().unwrap_or_default().to_owned(), file);
            Ok(())
        };
        match client.each(&["corpora", &self.corpus, "files"], note).await {
            Err(error)
                if error
                    .downcast_ref::<Error>()
                    .is_none_or(|error| error.code != Code::NotFound) =>
            {
                return Err(error);
            }
            _ => {}
        }
        let bytes = |wanted: &dyn Fn(&Input) -> bool| {
            self.inputs.iter().filter(|input| wanted(input)).map(|input| input.bytes).sum()
        };
        let progress = Arc::new(Progress::begin(
            "read".into(),
            bytes(&|input| present.contains_key(&input.name)),
            bytes(&|_| true),
            "bytes",
            quiet,
        ));
        let is_strict = self.reading.iter().any(|(option, _)| *option == "strict");
        let send = async |input: &Input| match present.get(&input.name) {
            Some(file) => Ok(file.clone()),
            None => match self
                .send_file(client, input, &progress)
                .await
                .map_err(anyhow::Error::downcast::<Error>)
            {
                Err(Ok(error)) if error.code == Code::UnreadableFile && !is_strict => {
                    Ok(json!({"name": input.name, "bytes": input.bytes, "refused": error.detail}))
                }
                sent => sent.map_err(|error| error.map_or_else(|other| other, Into::into)),
            },
        };
        let files: Vec<Value> = stream::iter(&self.inputs)
            .map(|input| send(input))
            .buffered(UPLOADS_AT_ONCE)
            .try_collect()
            .await?;
        let reading = Reading::of(&files)?;
        let warnings = files.iter().flat_map(|file| {
            file["warnings"]
                .as_array()
                .into_iter()
                .flatten()
                .chain(file.get("refused"))
                .map(move |warning| (file, warning))
        });
        for (file, warning) in warnings.take(MOST_WARNINGS) {
            let name = file["name"]
                .as_str()
                .filter(|_| file.get("refused").is_none())
                .map_or(String::new(), |name| format!("`{name}`: "));
            progress.warn(format!("{name}{}", warning.as_str().unwrap_or_default()));
        }
        Ok((reading, files))
    }

    async fn send_file(
        &self,
        client: &Client,
        input: &Input,
        progress: &Arc<Progress>,
    ) -> Result<Value> {
        let request = || {
            let file = std::fs::File::open(&input.path)
                .with_context(|| format!("cannot read {}", input.path.display()))?;
            let progress = Arc::downgrade(progress);
            let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 20)
                .inspect_ok(move |chunk| {
                    progress
                        .upgrade()
                        .iter()
                        .for_each(|progress| progress.advance(chunk.len() as u64))
                });
            Ok(client
                .request(Method::PUT, &["corpora", &self.corpus, "files", &input.name])
                .query(&self.reading)
                .body(reqwest::Body::wrap_stream(chunks)))
        };
        Ok(client.send(request).await?.json().await?)
    }

    async fn submit(&self, client: &Client) -> Result<Job> {
        if self.is_own_server {
            // A run with other settings may have been interrupted here, and would hold its names and the cores.
            let mut others = Vec::new();
            let note = |job: Value| {
                others.extend(
                    job["id"].as_str().filter(|_| job["finished_at"].is_null()).map(String::from),
                );
                Ok(())
            };
            client.each(&["jobs"], note).await?;
            for id in others {
                // It may have ended since.
                let _ = client
                    .json::<Value>(|| client.request(Method::POST, &["jobs", &id, "cancel"]))
                    .await;
            }
        }
        let job: Job = client
            .json(|| {
                client
                    .request(Method::POST, &["jobs"])
                    .header("idempotency-key", &self.key)
                    .json(&self.spec)
            })
            .await?;
        match job.state {
            JobState::Failed | JobState::Canceled => {
                client.json(|| client.request(Method::POST, &["jobs", &job.id, "retry"])).await
            }
            _ => Ok(job),
        }
    }

    async fn wait(&self, client: &Client, mut job: Job, quiet: bool) -> Result<Job> {
        let mut shown: Option<Progress> = None;
        while !job.state.has_ended() {
            if let Some(now) = job.progress.as_ref().filter(|_| job.state == JobState::Running) {
                let name = format!("{}: {}", now.operation.as_str(), now.stage);
                shown.take_if(|shown| shown.name != name || shown.total() != now.total);
                shown
                    .get_or_insert_with(|| {
                        Progress::begin(name, now.done, now.total, &now.unit, quiet)
                    })
                    .set(now.done);
            }
            job = client
                .json(|| client.request(Method::GET, &["jobs", &job.id]).query(&[("wait", "0.25")]))
                .await?;
        }
        Ok(job)
    }

    async fn fetch(&self, client: &Client, job: &Job, folder: &Path, quiet: bool) -> Result<()> {
        let (output, result) = (self.spec["output"].as_str().unwrap_or_default(), &job.result);
        client.save(&["jobs", &job.id, "report"], folder, REPORT_FILE, drop).await?;
        client.save(&["jobs", &job.id], folder, "job.json", drop).await?;
        if result.clean.is_some() {
            let mut ledger = BufWriter::new(std::fs::File::create(folder.join("removed.jsonl"))?);
            client
                .each(&["corpora", output, "removed"], |removal| Ok(writeln!(ledger, "{removal}")?))
                .await?;
            ledger.flush()?;
            if result.pack.is_none() {
                client.save(&["corpora", output, "export"], folder, "corpus.jsonl", drop).await?;
            }
        }
        let (kind, folder) = match (&result.pack, &result.train) {
            (Some(_), _) => ("datasets", folder.into()),
            (None, Some(_)) => ("tokenizers", folder.join("tokenizer")),
            (None, None) => return Ok(()),
        };
        let mut described: Value =
            client.json(|| client.request(Method::GET, &[kind, output])).await?;
        let files: Vec<FileEntry> = serde_json::from_value(described["files"].take())?;
        let progress = Progress::begin(
            "save".into(),
            0,
            files.iter().map(|file| file.bytes).sum(),
            "bytes",
            quiet,
        );
        for file in &files {
            let saved = client
                .save(&[kind, output, "files", &file.path], &folder, &file.path, |bytes| {
                    progress.advance(bytes)
                })
                .await?;
            ensure!(saved == *file, "{} does not match its checksum", file.path);
        }
        Ok(())
    }
}

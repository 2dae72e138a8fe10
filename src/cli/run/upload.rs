//! Sends the tokenizers and files that the server does not have yet.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use serde::Serialize;
use serde::de::IgnoredAny;
use tokio_util::io::ReaderStream;

use super::client::{Client, none_if};
use super::console::{self, Bar, Progress};
use super::input_report::{InputReport, InputTotals, ReadFile, RefusedFile};
use super::inputs::{FoundFiles, Input};
use super::named_files::Upload;
use super::plan::{Plan, TokenizerImport, TokenizerOrigin};
use crate::clean::Redactor;
use crate::error::{Code, Error};

const MAX_CONCURRENT_UPLOADS: usize = 4;
const CHUNK_BYTES: usize = 1 << 20;
/// Caps the warnings about files that are printed. `inputs.json` has all of them.
const MAX_PRINTED_WARNINGS: usize = 10;

#[derive(Serialize)]
struct HubImport<'a> {
    name: &'a str,
    hub: &'a str,
}

pub async fn import_tokenizers(client: &Client, plan: &Plan) -> Result<()> {
    for TokenizerImport { name, origin } in &plan.tokenizers {
        let request = || match origin {
            TokenizerOrigin::Hub { repository } => client
                .request(Method::POST, &["tokenizers"])
                .json(&HubImport { name, hub: repository }),
            TokenizerOrigin::Archive(tar) => {
                client.request(Method::PUT, &["tokenizers", name]).body(tar.clone())
            }
        };
        client.json::<IgnoredAny>(request).await?;
    }
    Ok(())
}

/// Uploads the files and prints their warnings. Returns the totals, and a report on each file.
pub async fn upload_files(
    client: &Client,
    upload: &Upload,
    redactor: &Redactor,
    progress: Progress,
) -> Result<(InputTotals, Vec<InputReport>)> {
    let FoundFiles { unopened, passed_over, .. } = &upload.files;
    let redact = |error: anyhow::Error| match error.downcast::<Error>() {
        Ok(error) => Error { detail: redactor.redact(&error.detail).into(), ..error }.into(),
        Err(other) => other,
    };
    let mut reports = upload_missing(client, upload, progress).await.map_err(redact)?;
    reports.iter_mut().for_each(|report| report.redact(redactor));
    // No reading option helps with a file that could not even be opened.
    let options_may_help = reports.iter().any(|report| !report.warnings().is_empty());
    if upload.read_options.strict
        && let Some(file) = unopened.first()
    {
        return Err(Code::UnreadableFile.error(&file.reason).into());
    }
    reports.extend(unopened.iter().cloned().map(InputReport::Refused));
    reports.extend(passed_over.iter().cloned().map(InputReport::PassedOver));
    let totals = InputTotals::of(&reports)?;

    let mut warnings = reports.iter().flat_map(InputReport::warnings);
    warnings.by_ref().take(MAX_PRINTED_WARNINGS).for_each(console::warn);
    let unprinted = warnings.count() as u64;
    if unprinted > 0 {
        console::warn(format!("inputs.json has {}.", console::several(unprinted, "more warning")));
    }
    if options_may_help {
        console::hint(console::READ_OPTIONS_HINT);
    }
    Ok((totals, reports))
}

/// Returns a report on each input, and uploads only those that an earlier run did not.
async fn upload_missing(
    client: &Client,
    upload: &Upload,
    progress: Progress,
) -> Result<Vec<InputReport>> {
    let listed = client.list::<ReadFile>(&["corpora", &upload.corpus, "files"]).await;
    let uploaded: HashMap<String, ReadFile> = none_if(Code::NotFound, listed)?
        .unwrap_or_default()
        .into_iter()
        .map(|file| (file.name.clone(), file))
        .collect();
    let inputs = &upload.files.inputs;
    let total_bytes: u64 = inputs.iter().map(|input| input.bytes).sum();
    let done_bytes: u64 = inputs
        .iter()
        .filter(|input| uploaded.contains_key(&input.name))
        .map(|input| input.bytes)
        .sum();
    let bar = Arc::new(progress.reading(inputs.len() as u64, done_bytes, total_bytes));
    stream::iter(inputs)
        .map(|input| report_on(client, upload, input, uploaded.get(&input.name), &bar))
        .buffered(MAX_CONCURRENT_UPLOADS)
        .try_collect()
        .await
}

/// Uploads `input` unless it is `uploaded` already. An unreadable file is an error only with
/// `--strict`.
async fn report_on(
    client: &Client,
    upload: &Upload,
    input: &Input,
    uploaded: Option<&ReadFile>,
    bar: &Arc<Bar>,
) -> Result<InputReport> {
    let answer = match uploaded {
        Some(file) => Ok(file.clone()),
        None => send_file(client, upload, input, bar).await,
    };
    let error = match answer {
        Ok(file) => return Ok(InputReport::Read(Box::new(file))),
        Err(error) => error,
    };
    match error.downcast_ref::<Error>() {
        Some(refusal) if refusal.code == Code::UnreadableFile && !upload.read_options.strict => {
            Ok(InputReport::Refused(RefusedFile {
                name: input.name.clone(),
                bytes: input.bytes,
                reason: refusal.detail.clone(),
            }))
        }
        _ => Err(error),
    }
}

async fn send_file(
    client: &Client,
    upload: &Upload,
    input: &Input,
    bar: &Arc<Bar>,
) -> Result<ReadFile> {
    let request = || {
        let file = std::fs::File::open(&input.path)
            .with_context(|| format!("cannot read {}", input.path.display()))?;
        // The connection may keep the body after the upload, and must not keep the bar drawn.
        let bar = Arc::downgrade(bar);
        let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(file), CHUNK_BYTES)
            .inspect_ok(move |chunk| {
                if let Some(bar) = bar.upgrade() {
                    bar.advance(chunk.len() as u64);
                }
            });
        Ok(client
            .request(Method::PUT, &["corpora", &upload.corpus, "files", &input.name])
            .query(&upload.read_options)
            .body(reqwest::Body::wrap_stream(chunks)))
    };
    Ok(client.send(request).await?.json().await?)
}

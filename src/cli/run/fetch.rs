//! Downloads what the job made.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use reqwest::Method;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::client::{Client, collection};
use super::console::Progress;
use super::job::Job;
use crate::corpus::escape_line_separators;
use crate::name::{Kind, Name};
use crate::store::FileEntry;

pub const REPORT_FILE: &str = "report.html";

/// Holds the part of a resource's description that lists its files.
#[derive(Deserialize)]
struct FileList {
    files: Vec<FileEntry>,
}

pub async fn fetch(client: &Client, job: &Job, folder: &Path, progress: Progress) -> Result<()> {
    let result = &job.result;
    client.save(&["jobs", job.id.as_str(), "report"], folder, REPORT_FILE, drop).await?;
    client.save(&["jobs", job.id.as_str()], folder, "job.json", drop).await?;
    if let Some(clean) = &result.clean {
        for list in ["removed", "changed"] {
            save_ledger(client, &clean.corpus, list, folder).await?;
        }
        if result.dataset().is_none() {
            let export = ["corpora", clean.corpus.as_str(), "export"];
            client.save(&export, folder, "corpus.jsonl", drop).await?;
        }
    }
    if let Some(trained) = &result.train_classifier {
        save_files(client, Kind::Model, &trained.model, folder, progress).await?;
    }
    // A dataset's files include those of its tokenizer.
    if let Some(dataset) = result.dataset() {
        save_files(client, Kind::Dataset, dataset, folder, progress).await?;
    } else if let Some(train) = &result.train {
        let folder = folder.join("tokenizer");
        save_files(client, Kind::Tokenizer, &train.tokenizer, &folder, progress).await?;
    }
    Ok(())
}

/// Writes a line for each entry of one of the ledger's lists, just as the server gives it.
async fn save_ledger(client: &Client, corpus: &Name, list: &str, folder: &Path) -> Result<()> {
    let mut lines = BufWriter::new(std::fs::File::create(folder.join(format!("{list}.jsonl")))?);
    let write =
        |entry: Box<RawValue>| Ok(writeln!(lines, "{}", escape_line_separators(entry.get()))?);
    client.each(&["corpora", corpus.as_str(), list], write).await?;
    Ok(lines.flush()?)
}

/// Saves the files of a resource, and checks each against its checksum.
async fn save_files(
    client: &Client,
    kind: Kind,
    name: &Name,
    folder: &Path,
    progress: Progress,
) -> Result<()> {
    let describe = || client.request(Method::GET, &[collection(kind), name.as_str()]);
    let FileList { files } = client.json::<FileList>(describe).await?;
    let bar = progress.saving(kind, files.iter().map(|file| file.bytes).sum());
    for file in &files {
        let path = [collection(kind), name.as_str(), "files", file.path.as_str()];
        let saved = client.save(&path, folder, &file.path, |bytes| bar.advance(bytes)).await?;
        ensure!(saved == *file, "{} does not match its checksum", file.path);
    }
    Ok(())
}

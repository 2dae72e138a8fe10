//! Downloads what the job made.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::Value;

use super::client::Client;
use super::job::Job;
use super::plan::Plan;
use super::progress::Progress;
use crate::store::FileEntry;

pub const REPORT_FILE: &str = "report.html";

impl Plan {
    pub(super) async fn fetch(
        &self,
        client: &Client,
        job: &Job,
        folder: &Path,
        quiet: bool,
    ) -> Result<()> {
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

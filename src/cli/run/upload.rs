//! Sends the files that the server does not have yet.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};
use tokio_util::io::ReaderStream;

use super::client::{Client, unless};
use super::inputs::Input;
use super::plan::Plan;
use super::progress::Progress;
use super::summary::Reading;
use crate::error::{Code, Error};

const UPLOADS_AT_ONCE: usize = 4;
const MAX_WARNINGS: usize = 10;

impl Plan {
    /// Also returns what the server said of each file.
    pub(super) async fn upload(
        &self,
        client: &Client,
        quiet: bool,
    ) -> Result<(Reading, Vec<Value>)> {
        let mut present = HashMap::new();
        let note = |file: Value| {
            present.insert(file["name"].as_str().unwrap_or_default().to_owned(), file);
            Ok(())
        };
        unless(Code::NotFound, client.each(&["corpora", &self.corpus, "files"], note).await)?;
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
        let mut files: Vec<Value> =
            stream::iter(&self.inputs).map(send).buffered(UPLOADS_AT_ONCE).try_collect().await?;
        let (unopened, passed_over): (Vec<_>, Vec<_>) =
            self.passed_over.iter().cloned().partition(|file| file.get("refused").is_some());
        if let Some(file) = unopened.first().filter(|_| is_strict) {
            Err(Code::UnreadableFile.error(file["refused"].as_str().unwrap_or_default()))?;
        }
        files.extend(unopened);
        let reading = Reading::of(&files)?;
        let warnings = files.iter().flat_map(|file| {
            file["warnings"]
                .as_array()
                .into_iter()
                .flatten()
                .chain(file.get("refused"))
                .map(move |warning| (file, warning))
        });
        for (file, warning) in warnings.take(MAX_WARNINGS) {
            let name = file["name"]
                .as_str()
                .filter(|_| file.get("refused").is_none())
                .map_or(String::new(), |name| format!("`{name}`: "));
            progress.warn(format!("{name}{}", warning.as_str().unwrap_or_default()));
        }
        Ok((reading, [files, passed_over].concat()))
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
}

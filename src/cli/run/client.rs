//! Requests to the server.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::error::{Code, Error};
use crate::name::Kind;
use crate::store::{Digesting, FileEntry};

const MAX_TRIES: usize = 6;

pub struct Client {
    http: reqwest::Client,
    server: Url,
    token: Option<String>,
}

/// `None` for a refusal with this code.
pub fn unless<T>(code: Code, answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.downcast_ref::<Error>().is_some_and(|error| error.code == code) => {
            Ok(None)
        }
        answer => answer.map(Some),
    }
}

impl Client {
    pub fn new(server: Url, token: Option<String>) -> Result<Self> {
        let mut http = reqwest::Client::builder().connect_timeout(Duration::from_secs(15));
        match server.scheme() {
            // A machine need have no certificates for this.
            "http" => http = http.tls_certs_only([]),
            "https" => {}
            _ => Err(Code::InvalidRequest.error("--server must begin with http:// or https://"))?,
        }
        if matches!(server.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            http = http.no_proxy();
        }
        Ok(Self { http: http.build()?, server, token })
    }

    /// `path` is under `/v1`, and each of its parts is escaped.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.server.clone();
        url.path_segments_mut().expect("it is HTTP").pop_if_empty().push("v1").extend(path);
        self.token.iter().fold(self.http.request(method, url), RequestBuilder::bearer_auth)
    }

    /// Sends what `make` gives, and again while the server is busy or restarting. A refusal is an [`Error`].
    pub async fn send(&self, make: impl Fn() -> Result<RequestBuilder>) -> Result<Response> {
        for tries in 1.. {
            let (error, may_pass) = match make()?.send().await {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) => {
                    let status = response.status();
                    let refusal = response
                        .json::<Error>()
                        .await
                        .map_or_else(|_| anyhow!("the server answered {status}"), Into::into);
                    (refusal, matches!(status.as_u16(), 429 | 502..=504))
                }
                Err(error) => (
                    anyhow!(error.without_url()).context(format!(
                        "cannot reach {}",
                        self.server.origin().ascii_serialization()
                    )),
                    true,
                ),
            };
            if !may_pass || tries == MAX_TRIES {
                return Err(error);
            }
            tokio::time::sleep(Duration::from_millis(125 << tries)).await;
        }
        unreachable!("the loop has no end")
    }

    pub async fn json<T: DeserializeOwned>(&self, make: impl Fn() -> RequestBuilder) -> Result<T> {
        self.send(|| Ok(make())).await?.json().await.context("the answer is not corpusmill's")
    }

    /// The resource of this kind and name, if there is one.
    pub async fn resource(&self, kind: Kind, name: &str) -> Result<Option<Value>> {
        let list = match kind {
            Kind::Corpus => "corpora",
            Kind::Tokenizer => "tokenizers",
            Kind::Dataset => "datasets",
        };
        unless(Code::NotFound, self.json(|| self.request(Method::GET, &[list, name])).await)
    }

    /// Calls `visit` with each item of a list.
    pub async fn each(
        &self,
        path: &[&str],
        mut visit: impl FnMut(Value) -> Result<()>,
    ) -> Result<()> {
        let mut cursor = Some(String::new());
        while let Some(after) = cursor {
            let mut page: Value = self
                .json(|| {
                    self.request(Method::GET, path).query(&[("limit", "1000"), ("cursor", &after)])
                })
                .await?;
            page["items"]
                .as_array_mut()
                .map(std::mem::take)
                .into_iter()
                .flatten()
                .try_for_each(&mut visit)?;
            cursor = page["next_cursor"].as_str().map(String::from);
        }
        Ok(())
    }

    /// Saves an answer as `name` in `folder`.
    pub async fn save(
        &self,
        path: &[&str],
        folder: &Path,
        name: &str,
        progress: impl Fn(u64),
    ) -> Result<FileEntry> {
        let is_inside = Path::new(name)
            .components()
            .all(|part| matches!(part, std::path::Component::Normal(_)));
        anyhow::ensure!(is_inside, "the server names a file `{name}`, which is outside the folder");
        let (mut response, file) =
            (self.send(|| Ok(self.request(Method::GET, path))).await?, folder.join(name));
        file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let mut out = Digesting::new(std::fs::File::create(&file)?);
        while let Some(chunk) = response.chunk().await? {
            out.write_all(&chunk).with_context(|| format!("cannot write {}", file.display()))?;
            progress(chunk.len() as u64);
        }
        let (file, entry) = out.finish(name);
        file.sync_all()?;
        Ok(entry)
    }
}

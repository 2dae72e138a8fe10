//! Sends requests to the server.
//!
//! `run` has its own types for the answers, with only the fields that it reads, so that it can work
//! with a server of a later release.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::error::{Code, Error};
use crate::name::{Kind, Name};
use crate::resource::Lineage;
use crate::store::{Digesting, FileEntry};

const MAX_TRIES: usize = 6;
const MAX_PAGE_ITEMS: usize = 1000;

pub struct Client {
    http: reqwest::Client,
    server: Url,
    token: Option<String>,
}

/// Holds the fields that the server gives for every kind of resource.
#[derive(Deserialize)]
pub struct Resource {
    pub fingerprint: String,
    pub lineage: Lineage,
}

#[derive(Serialize)]
struct PageQuery {
    limit: usize,
    cursor: String,
}

#[derive(Deserialize)]
struct Page<T> {
    items: Vec<T>,
    next_cursor: Option<String>,
}

/// Returns the part of a path under which the resources of this kind are.
pub fn collection(kind: Kind) -> &'static str {
    match kind {
        Kind::Corpus => "corpora",
        Kind::Tokenizer => "tokenizers",
        Kind::Dataset => "datasets",
        Kind::Model => "models",
    }
}

/// Turns a refusal with this `code` into `None`.
pub fn none_if<T>(code: Code, answer: Result<T>) -> Result<Option<T>> {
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
            // Plain HTTP must work on a machine that has no root certificates.
            "http" => http = http.tls_certs_only([]),
            "https" => {}
            _ => Err(Code::InvalidRequest.error("--server must begin with http:// or https://"))?,
        }
        if matches!(server.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            http = http.no_proxy();
        }
        Ok(Self { http: http.build()?, server, token })
    }

    /// Begins a request for `path` under `/v1`. Each part of the path is escaped.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.server.clone();
        url.path_segments_mut().expect("it is HTTP").pop_if_empty().push("v1").extend(path);
        self.token.iter().fold(self.http.request(method, url), RequestBuilder::bearer_auth)
    }

    /// Sends the request that `make` builds, and tries again while the server is busy or
    /// restarting. If the server refuses it, the error is an [`Error`].
    pub async fn send(&self, make: impl Fn() -> Result<RequestBuilder>) -> Result<Response> {
        let mut tries = 1;
        loop {
            let (error, is_temporary) = match make()?.send().await {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) => {
                    let status = response.status();
                    let refusal = response
                        .json::<Error>()
                        .await
                        .map_or_else(|_| anyhow!("the server answered {status}"), Into::into);
                    (refusal, matches!(status.as_u16(), 429 | 502..=504))
                }
                Err(error) => {
                    let server = self.server.origin().ascii_serialization();
                    (anyhow!(error.without_url()).context(format!("cannot reach {server}")), true)
                }
            };
            // A busy server is at work on other requests, which may be this run's own long uploads.
            let is_busy =
                error.downcast_ref::<Error>().is_some_and(|error| error.code == Code::Busy);
            if !is_temporary || (tries == MAX_TRIES && !is_busy) {
                return Err(error);
            }
            tokio::time::sleep(Duration::from_millis(125 << tries)).await;
            tries = MAX_TRIES.min(tries + 1);
        }
    }

    pub async fn json<T: DeserializeOwned>(&self, make: impl Fn() -> RequestBuilder) -> Result<T> {
        self.send(|| Ok(make())).await?.json().await.context("the answer is not corpusmill's")
    }

    /// Returns the resource of this kind and name, if there is one.
    pub async fn resource(&self, kind: Kind, name: &Name) -> Result<Option<Resource>> {
        let path = [collection(kind), name.as_str()];
        none_if(Code::NotFound, self.json(|| self.request(Method::GET, &path)).await)
    }

    /// Calls `visit` with each item of a list, through all its pages.
    pub async fn each<T: DeserializeOwned>(
        &self,
        path: &[&str],
        mut visit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let mut next_cursor = Some(String::new());
        while let Some(cursor) = next_cursor {
            let query = PageQuery { limit: MAX_PAGE_ITEMS, cursor };
            let page: Page<T> = self.json(|| self.request(Method::GET, path).query(&query)).await?;
            page.items.into_iter().try_for_each(&mut visit)?;
            next_cursor = page.next_cursor;
        }
        Ok(())
    }

    /// Returns all the items of a list.
    pub async fn list<T: DeserializeOwned>(&self, path: &[&str]) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let keep = |item: T| {
            items.push(item);
            Ok(())
        };
        self.each(path, keep).await?;
        Ok(items)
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
        let mut response = self.send(|| Ok(self.request(Method::GET, path))).await?;
        let file = folder.join(name);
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

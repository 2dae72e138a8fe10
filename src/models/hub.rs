//! Fetches tokenizers and models from the Hugging Face Hub. The operator alone chooses the host.

use std::path::Path;
use std::time::{Duration, Instant};

use reqwest::header::{LOCATION, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode, Url};
use tokio::io::{AsyncWriteExt, BufWriter};

use super::unpack::{MAX_MODEL_BYTES, model_too_large};
use crate::error::{Code, Error, Result};
use crate::tokenizer::{CONFIG_FILES, MODEL_FILES, TOKENIZER_FILE, TokenizerFolder};

/// Caps the size of a file from the Hub, and of a `tokenizer.json` that a caller uploads.
pub const MAX_FILE_BYTES: usize = 128 << 20;
const MAX_REDIRECTS: usize = 10;
/// The pauses double from the first, so the tries span about half a minute.
const MAX_TRIES: u32 = 7;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A host that cannot be reached at all is more often a machine without internet than an outage.
const MAX_CONNECTION_TRIES: u32 = 3;
/// The Hub counts requests over five minutes, and so may ask for a pause of up to that.
const MAX_RETRY_TIME: Duration = Duration::from_secs(330);

#[derive(Clone)]
pub struct Hub {
    pub endpoint: Url,
    /// Private and gated repositories need a token.
    pub token: Option<String>,
}

pub struct HubTokenizer {
    pub folder: TokenizerFolder,
    /// A mirror may not say which commit a branch or a tag is at.
    pub commit: Option<String>,
}

pub struct HubFile {
    pub bytes: Vec<u8>,
    pub(super) commit: Option<String>,
}

/// Why one try at a file gave none.
enum Failure {
    Lasting(Error),
    /// Holds the error, the most tries to make, and the pause that the Hub asked for.
    Temporary(Error, u32, Option<Duration>),
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let is_unreachable = error.is_connect() || error.is_timeout();
        let tries = if is_unreachable { MAX_CONNECTION_TRIES } else { MAX_TRIES };
        Self::Temporary(unreachable(error), tries, None)
    }
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// Reads the pause from `Retry-After`, or from the Hub's own `RateLimit: "api";r=0;t=55`.
fn asked_pause(response: &Response) -> Option<Duration> {
    let until_reset = || {
        let limit = header(response, "ratelimit").filter(|_| response.status() == 429)?;
        limit.split(';').find_map(|part| part.trim().strip_prefix("t="))
    };
    let seconds = header(response, RETRY_AFTER.as_str()).or_else(until_reset)?;
    seconds.trim().parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()))
}

pub(super) fn check_names(repository: &str, revision: &str) -> Result<()> {
    let is_part = |part: &str| crate::name::Name::try_from(part.to_owned()).is_ok();
    if repository.split('/').count() > 2 || !repository.split('/').all(is_part) {
        return Err(Error::invalid(
            "/hub",
            "`hub` must be a repository's name, such as `openai-community/gpt2`.",
        ));
    }
    if !revision.split('/').all(is_part) {
        return Err(Error::invalid("/revision", "`revision` must be a branch, a tag or a commit."));
    }
    Ok(())
}

impl Hub {
    pub async fn tokenizer(&self, repository: &str, revision: &str) -> Result<HubTokenizer> {
        check_names(repository, revision)?;
        let mut file = None;
        for name in MODEL_FILES {
            if file.is_none() {
                file = self.fetch(repository, revision, name).await?;
            }
        }
        let file = file.ok_or_else(|| {
            let detail = format!(
                "The Hub gave no {TOKENIZER_FILE} or other tokenizer for `{repository}` at \
                 `{revision}`. Check the name. A private repository needs `HF_TOKEN` in the \
                 server's environment."
            );
            Code::UnknownInput.error(detail).at("/hub")
        })?;
        // The branch may move between two requests.
        let pinned = file.commit.as_deref().unwrap_or(revision);
        let fetch = |name| self.fetch(repository, pinned, name);
        let beside = futures_util::future::try_join_all(CONFIG_FILES.map(fetch)).await?;
        let beside = CONFIG_FILES.into_iter().zip(beside);
        let beside = beside.filter_map(|(name, file)| Some((name.into(), file?.bytes))).collect();
        Ok(HubTokenizer { folder: TokenizerFolder::new(file.bytes, beside), commit: file.commit })
    }

    /// Returns the file, or `None` if the Hub does not have it or denies that it has.
    pub async fn fetch(
        &self,
        repository: &str,
        revision: &str,
        file: &str,
    ) -> Result<Option<HubFile>> {
        self.fetch_to(repository, revision, file, None).await
    }

    /// Does what [`Self::fetch`] does, but writes the file to `path` and returns none of its bytes.
    pub(super) async fn save(
        &self,
        repository: &str,
        revision: &str,
        file: &str,
        path: &Path,
    ) -> Result<Option<HubFile>> {
        self.fetch_to(repository, revision, file, Some(path)).await
    }

    async fn fetch_to(
        &self,
        repository: &str,
        revision: &str,
        file: &str,
        path: Option<&Path>,
    ) -> Result<Option<HubFile>> {
        // The client is made only now, so that a machine without certificates can still do
        // everything else.
        let client = Client::builder()
            .user_agent(concat!("corpusmill/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(15))
            .read_timeout(Duration::from_secs(300))
            // Only the answer that redirects says which commit the file is from.
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .map_err(unreachable)?;
        let mut url = self.endpoint.clone();
        let not_http = |()| Error::internal("The Hub's endpoint is not an HTTP URL.");
        url.path_segments_mut()
            .map_err(not_http)?
            .pop_if_empty()
            .extend(repository.split('/'))
            .extend(["resolve", revision])
            .extend(file.split('/'));

        let started = Instant::now();
        let mut tries = 1;
        loop {
            let (error, max_tries, pause) =
                match self.try_fetch(&client, url.clone(), repository, path).await {
                    Ok(file) => return Ok(file),
                    Err(Failure::Lasting(error)) => return Err(error),
                    Err(Failure::Temporary(error, max_tries, pause)) => (error, max_tries, pause),
                };
            let pause = pause.unwrap_or(FIRST_PAUSE * (1 << (tries - 1)));
            if tries >= max_tries || started.elapsed() + pause > MAX_RETRY_TIME {
                return Err(error);
            }
            tracing::warn!(
                error = error.detail,
                seconds = pause.as_secs_f64(),
                "waiting for the Hub"
            );
            tokio::time::sleep(pause).await;
            tries += 1;
        }
    }

    async fn try_fetch(
        &self,
        client: &Client,
        mut url: Url,
        repository: &str,
        path: Option<&Path>,
    ) -> Result<Option<HubFile>, Failure> {
        let mut commit = None;
        for _ in 0..=MAX_REDIRECTS {
            // The token is the Hub's alone, and not for the hosts that it sends a download to.
            let token = self.token.iter().filter(|_| url.origin() == self.endpoint.origin());
            let request = token.fold(client.get(url.clone()), reqwest::RequestBuilder::bearer_auth);
            let response = request.send().await?;
            let is_commit = |id: &&str| id.len() == 40 && id.bytes().all(|c| c.is_ascii_hexdigit());
            commit =
                commit.or(header(&response, "x-repo-commit").filter(is_commit).map(String::from));
            let status = response.status();
            match header(&response, LOCATION.as_str()).and_then(|to| url.join(to).ok()) {
                Some(next) if status.is_redirection() => url = next,
                _ if status.is_success() => {
                    let bytes = match path {
                        Some(path) => write(response, path).await.map(|()| Vec::new())?,
                        None => read(response).await?,
                    };
                    return Ok(Some(HubFile { bytes, commit }));
                }
                _ => return self.explain(&response, repository).map_or(Ok(None), Err),
            }
        }
        Err(Failure::Lasting(Code::Unavailable.error("The Hub redirects in a circle.")))
    }

    /// Returns the failure that an answer stands for, or `None` if there is just no such file.
    fn explain(&self, response: &Response, repository: &str) -> Option<Failure> {
        let status = response.status();
        let error = Code::Unavailable.error(format!("The Hub could not be read ({status})."));
        if header(response, "x-error-code") == Some("GatedRepo") {
            let token = match self.token {
                Some(_) => "the account of the server's `HF_TOKEN`, which has no access yet",
                None => "your account, and set `HF_TOKEN` to its token in the server's environment",
            };
            let detail = format!(
                "`{repository}` is gated. Accept its terms at {}/{repository} with {token}.",
                self.endpoint.origin().ascii_serialization()
            );
            return Some(Failure::Lasting(Code::UnknownInput.error(detail).at("/hub")));
        }
        match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => None,
            _ if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
                Some(Failure::Temporary(error, MAX_TRIES, asked_pause(response)))
            }
            _ => Some(Failure::Lasting(error)),
        }
    }
}

async fn read(mut response: Response) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend(chunk);
        if bytes.len() > MAX_FILE_BYTES {
            let detail = format!("The Hub's file is over {} MiB.", MAX_FILE_BYTES >> 20);
            return Err(Failure::Lasting(Code::TooLarge.error(detail)));
        }
    }
    Ok(bytes)
}

async fn write(mut response: Response, path: &Path) -> Result<(), Failure> {
    let unwritten = |error: std::io::Error| Failure::Lasting(error.into());
    tokio::fs::create_dir_all(path.with_file_name("")).await.map_err(unwritten)?;
    let file = tokio::fs::File::create(path).await.map_err(unwritten)?;
    let mut file = BufWriter::with_capacity(1 << 20, file);
    let mut bytes = 0;
    while let Some(chunk) = response.chunk().await? {
        bytes += chunk.len() as u64;
        if bytes > MAX_MODEL_BYTES {
            return Err(Failure::Lasting(model_too_large()));
        }
        file.write_all(&chunk).await.map_err(unwritten)?;
    }
    file.flush().await.map_err(unwritten)
}

fn unreachable(error: reqwest::Error) -> Error {
    let cause = anyhow::Error::from(error.without_url());
    Code::Unavailable.error(format!("The Hub could not be read ({cause:#})."))
}

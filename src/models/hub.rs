//! Fetches tokenizers and models from the Hugging Face Hub. The operator alone chooses the host.

use std::time::Duration;

use reqwest::{StatusCode, Url};
use serde_json::Value;

use crate::error::{Code, Error, Result};
use crate::tokenizer::{Roles, TOKENIZER_FILE};

/// Caps the size of a file from the Hub, and of a `tokenizer.json` that a caller uploads.
pub const MAX_FILE_BYTES: usize = 128 << 20;

#[derive(Clone)]
pub struct Hub {
    pub endpoint: Url,
    /// Private and gated repositories need a token.
    pub token: Option<String>,
}

pub struct HubTokenizer {
    pub json: Vec<u8>,
    /// Holds those of [`Roles::FILES`] that the repository has.
    pub configs: Vec<Value>,
}

impl Hub {
    pub async fn tokenizer(&self, repository: &str, revision: &str) -> Result<HubTokenizer> {
        let is_part = |part: &str| crate::name::Name::try_from(part.to_owned()).is_ok();
        if repository.split('/').count() > 2 || !repository.split('/').all(is_part) {
            return Err(Error::invalid(
                "/hub",
                "`hub` must be a repository's name, such as `openai-community/gpt2`.",
            ));
        }
        if !revision.split('/').all(is_part) {
            return Err(Error::invalid(
                "/revision",
                "`revision` must be a branch, a tag or a commit.",
            ));
        }
        let fetch = |file| self.fetch(repository, revision, file);
        let json = fetch(TOKENIZER_FILE).await?.ok_or_else(|| {
            let detail = format!(
                "The Hub gave no {TOKENIZER_FILE} for `{repository}` at `{revision}`. Check the \
                 name. A private or gated repository needs `HF_TOKEN` in the server's environment."
            );
            Code::UnknownInput.error(detail).at("/hub")
        })?;
        let configs = futures_util::future::try_join_all(Roles::FILES.map(fetch)).await?;
        // Python writes `Infinity` into some of these files. That is not JSON, so they are skipped.
        let configs = configs
            .into_iter()
            .flatten()
            .filter_map(|bytes| serde_json::from_slice(&bytes).ok())
            .collect();
        Ok(HubTokenizer { json, configs })
    }

    /// Returns the file, or `None` if the Hub does not have it or denies access to it.
    pub async fn fetch(
        &self,
        repository: &str,
        revision: &str,
        file: &str,
    ) -> Result<Option<Vec<u8>>> {
        // The client is made only now, so that a machine without certificates can still do
        // everything else.
        let client = reqwest::Client::builder()
            .user_agent(concat!("corpusmill/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(15))
            .read_timeout(Duration::from_secs(300))
            .build()
            .map_err(unreachable)?;
        let mut url = self.endpoint.clone();
        let not_http = |()| Error::internal("The Hub's endpoint is not an HTTP URL.");
        url.path_segments_mut()
            .map_err(not_http)?
            .pop_if_empty()
            .extend(repository.split('/'))
            .extend(["resolve", revision, file]);
        let mut request = client.get(url);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let response = request.send().await.map_err(unreachable)?;
        if matches!(
            response.status(),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND
        ) {
            return Ok(None);
        }
        let mut response = response.error_for_status().map_err(unreachable)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            bytes.extend(chunk);
            if bytes.len() > MAX_FILE_BYTES {
                return Err(Code::TooLarge
                    .error(format!("The Hub's {file} is over {} MiB.", MAX_FILE_BYTES >> 20)));
            }
        }
        Ok(Some(bytes))
    }
}

fn unreachable(error: reqwest::Error) -> Error {
    let cause = anyhow::Error::from(error.without_url());
    Code::Unavailable.error(format!("The Hub could not be read ({cause:#})."))
}

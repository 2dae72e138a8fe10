//! Runs a request's work with a tokenizer, off the threads that serve requests.

use std::sync::Arc;

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::api::App;
use crate::api::http::memory::{Memory, SMALL_BODY_BYTES};
use crate::error::Result;
use crate::jobs::blocking;
use crate::name::Name;
use crate::resource::TokenizerContents;
use crate::tokenizer::{CachedTokenizer, TOKENIZER_FILE, Tokenizer};

/// A request whose time and memory grow with its body.
pub trait TokenizerRequest: Send + 'static {
    type Answer: Serialize;

    fn input_bytes(&self) -> usize;

    /// Checks the request's limits, and estimates the memory for working out and writing its
    /// answer.
    fn memory(&self, tokenizer: &Tokenizer) -> Result<u64>;

    fn answer(self, tokenizer: &Tokenizer) -> Result<Self::Answer>;
}

impl App {
    async fn tokenizer_path(&self, name: &Name) -> Result<String> {
        if let Some(path) = self.tokenizer_paths.get(name) {
            return Ok(path);
        }
        let (object, _) = self.catalog.contents::<TokenizerContents>(name).await?;
        let path = object.path(TOKENIZER_FILE);
        self.tokenizer_paths.insert(name.clone(), path.clone());
        Ok(path)
    }

    /// Returns the tokenizer whose file is at `path`, and loads it if it is not in memory. The
    /// request has reserved `held_bytes` already.
    pub(in crate::api) async fn load_tokenizer(
        &self,
        path: String,
        held_bytes: u64,
    ) -> Result<Arc<CachedTokenizer>> {
        if let Some(tokenizer) = self.jobs.tokenizers.find(&path) {
            return Ok(tokenizer);
        }
        let permit = self.capacity.tokenizer_loads.acquire().await;
        let app = self.clone();
        blocking(move || {
            let _permit = permit;
            app.jobs.tokenizers.get(&app.store, &path, held_bytes)
        })
        .await
    }

    /// Runs `work` with the tokenizer `name`, once a core is free for it.
    pub(in crate::api) async fn with_tokenizer<T: Send + 'static>(
        self,
        name: &Name,
        work: impl FnOnce(&Tokenizer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let tokenizer = self.load_tokenizer(self.tokenizer_path(name).await?, 0).await?;
        let permit = self.capacity.cores_for_small_work.acquire().await;
        blocking(move || {
            let _permit = permit;
            work(&tokenizer)
        })
        .await
    }

    /// Answers with what `work` returns. Writing a large answer as JSON needs a core too, so that
    /// happens under the same permit.
    pub(super) async fn answer_with_tokenizer<T: Serialize>(
        self,
        name: &Name,
        work: impl FnOnce(&Tokenizer) -> Result<T> + Send + 'static,
    ) -> Result<Response> {
        self.with_tokenizer(name, |tokenizer| Ok(Json(work(tokenizer)?).into_response())).await
    }

    /// Answers `request`. A large one waits for memory, and then for a permit for large work.
    pub(super) async fn answer_request(
        self,
        name: &Name,
        memory: Memory,
        request: impl TokenizerRequest,
    ) -> Result<Response> {
        if request.input_bytes() <= SMALL_BODY_BYTES {
            let work = move |tokenizer: &Tokenizer| {
                let _reservation = memory.0.record(request.memory(tokenizer)?);
                request.answer(tokenizer)
            };
            return self.answer_with_tokenizer(name, work).await;
        }
        let path = self.tokenizer_path(name).await?;
        let tokenizer = self.load_tokenizer(path, memory.0.held_bytes()).await?;
        memory.0.keep_alive(tokenizer.memory_bytes);
        let estimate = move || Ok((request.memory(&tokenizer)?, request, tokenizer));
        let (bytes, request, tokenizer) = blocking(estimate).await?;
        let reservation = memory.reserve_briefly(bytes, "The request").await?;
        let permit = self.capacity.cores_for_large_work.acquire().await;
        blocking(move || {
            let _held = (permit, reservation);
            let answer = request.answer(&tokenizer)?;
            Ok(Json(answer).into_response())
        })
        .await
    }
}

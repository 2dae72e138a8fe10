//! Runs a request's work with a tokenizer, off the threads that serve requests.

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::api::App;
use crate::error::Result;
use crate::jobs::blocking;
use crate::name::Name;
use crate::resource::TokenizerContents;
use crate::tokenizer::{TOKENIZER_FILE, Tokenizer};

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

    /// Runs `work` with the tokenizer `name`, once a core is free for it.
    pub(in crate::api) async fn with_tokenizer<T: Send + 'static>(
        self,
        name: &Name,
        work: impl FnOnce(&Tokenizer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let path = self.tokenizer_path(name).await?;
        let permit = self.cores.acquire().await;
        blocking(move || {
            let _permit = permit;
            work(&*self.jobs.tokenizers.get(&self.store, &path)?)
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
}

//! Runs a request's work with a tokenizer, off the threads that serve requests.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use super::{App, resources};
use crate::error::Result;
use crate::jobs::blocking;
use crate::name::Name;
use crate::resource::TokenizerContents;
use crate::tokenizer::{TOKENIZER_FILE, Tokenizer};

/// How long a name is trusted without asking the database, and so how soon another server's delete shows.
const FRESH: Duration = Duration::from_millis(250);

/// The files of the tokenizers that were just asked for. Asking the database would take longer than encoding.
#[derive(Clone, Default)]
pub struct RecentNames(Arc<Mutex<HashMap<Name, (Instant, String)>>>);

impl RecentNames {
    fn lock(&self) -> MutexGuard<'_, HashMap<Name, (Instant, String)>> {
        self.0.lock().expect("never held in a panic")
    }

    pub fn forget(&self, name: &Name) {
        self.lock().remove(name);
    }
}

impl App {
    async fn tokenizer_file(&self, name: &Name) -> Result<String> {
        if let Some((_, path)) =
            self.names.lock().get(name).filter(|(read, _)| read.elapsed() < FRESH)
        {
            return Ok(path.clone());
        }
        let path =
            resources::contents::<TokenizerContents>(self, name).await?.0.path(TOKENIZER_FILE);
        let mut names = self.names.lock();
        names.retain(|_, (read, _)| read.elapsed() < FRESH);
        names.insert(name.clone(), (Instant::now(), path.clone()));
        Ok(path)
    }

    /// What `work` makes, once a core is free for it.
    pub(super) async fn with_tokenizer<T: Send + 'static>(
        self,
        name: &Name,
        work: impl FnOnce(&Tokenizer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let path = self.tokenizer_file(name).await?;
        let turn = self.cores.wait().await;
        blocking(move || {
            let _turn = turn;
            work(&*self.jobs.tokenizers.get(&self.store, &path)?)
        })
        .await
    }

    /// The same as JSON, which takes a core too.
    pub(super) async fn answer_with_tokenizer<T: Serialize>(
        self,
        name: &Name,
        work: impl FnOnce(&Tokenizer) -> Result<T> + Send + 'static,
    ) -> Result<Response> {
        self.with_tokenizer(name, |tokenizer| Ok(Json(work(tokenizer)?).into_response())).await
    }
}

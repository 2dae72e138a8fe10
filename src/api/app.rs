//! The state that all handlers have in common.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::http::capacity::Capacity;
use crate::catalog::Catalog;
use crate::db::Db;
use crate::jobs::Jobs;
use crate::name::Name;
use crate::store::Store;

/// Caps how long a tokenizer's path is trusted without asking the database, and so how late
/// another server's delete can show.
const TOKENIZER_PATH_TTL: Duration = Duration::from_millis(250);

/// While requests wait for memory, a tokenizer that has not been used for this long is unloaded.
const MAX_TOKENIZER_IDLE_TIME: Duration = Duration::from_secs(2);

pub struct Settings {
    pub threads: usize,
    pub max_uploads: usize,
    /// A server that only runs jobs answers nothing but probes and requests for metrics.
    pub probes_only: bool,
}

/// Holds what every handler can reach. Each request clones it several times, so it is one pointer.
#[derive(Clone)]
pub struct App(Arc<AppState>);

impl Deref for App {
    type Target = AppState;

    fn deref(&self) -> &AppState {
        &self.0
    }
}

pub struct AppState {
    pub(super) db: Db,
    pub(super) store: Store,
    pub(super) catalog: Catalog,
    pub(super) jobs: Jobs,
    pub(super) threads: usize,
    pub(super) probes_only: bool,
    pub(super) tokenizer_paths: TokenizerPaths,
    pub(super) capacity: Capacity,
}

impl App {
    pub fn new(jobs: Jobs, Settings { threads, max_uploads, probes_only }: Settings) -> Self {
        Self(Arc::new(AppState {
            db: jobs.db.clone(),
            store: jobs.store.clone(),
            catalog: Catalog::new(jobs.clone()),
            jobs,
            threads,
            probes_only,
            tokenizer_paths: TokenizerPaths::default(),
            capacity: Capacity::new(max_uploads, threads),
        }))
    }

    /// Keeps cached tokenizers from holding the memory that requests wait for. It never returns.
    pub async fn evict_idle_tokenizers(self) {
        loop {
            tokio::time::sleep(MAX_TOKENIZER_IDLE_TIME / 4).await;
            if self.jobs.config.api_memory.waiting_consumers() > 0 {
                let tokenizers = self.jobs.tokenizers.clone();
                tokio::task::spawn_blocking(move || tokenizers.evict_idle(MAX_TOKENIZER_IDLE_TIME));
            }
        }
    }
}

/// Caches the file paths of recently used tokenizers, since asking the database would take longer
/// than encoding.
#[derive(Clone, Default)]
pub struct TokenizerPaths(Arc<Mutex<HashMap<Name, (Instant, String)>>>);

impl TokenizerPaths {
    fn lock(&self) -> MutexGuard<'_, HashMap<Name, (Instant, String)>> {
        self.0.lock().expect("never held in a panic")
    }

    pub fn get(&self, name: &Name) -> Option<String> {
        let paths = self.lock();
        let (cached_at, path) = paths.get(name)?;
        (cached_at.elapsed() < TOKENIZER_PATH_TTL).then(|| path.clone())
    }

    pub fn insert(&self, name: Name, path: String) {
        let mut paths = self.lock();
        paths.retain(|_, (cached_at, _)| cached_at.elapsed() < TOKENIZER_PATH_TTL);
        paths.insert(name, (Instant::now(), path));
    }

    pub fn forget(&self, name: &Name) {
        self.lock().remove(name);
    }
}

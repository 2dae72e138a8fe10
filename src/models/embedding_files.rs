//! Finds the sentence transformer's files, and fetches them from the Hub on first use.

use std::path::PathBuf;

use tokio::sync::Mutex;

use super::embedder::{MODEL_FILES, MODEL_REPOSITORY};
use super::{Embedder, Hub};
use crate::error::{Error, Result};
use crate::store::{Store, sha256};

const FOLDER: &str = "models/all-MiniLM-L6-v2";
/// The gibberish classifier's weights were fitted to exactly this `model.safetensors`.
const WEIGHTS_SHA256: &str = "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db";

pub struct EmbeddingFiles {
    /// The operator's own copy takes the place of the Hub's.
    supplied: Option<PathBuf>,
    /// Jobs that start together wait for one download.
    fetching: Mutex<()>,
}

impl EmbeddingFiles {
    pub fn new(supplied: Option<PathBuf>) -> Self {
        Self { supplied, fetching: Mutex::new(()) }
    }

    /// Returns a folder that holds all of the model's files.
    pub async fn folder(&self, hub: &Hub, store: &Store) -> Result<PathBuf> {
        if let Some(folder) = &self.supplied {
            if let Some(file) = MODEL_FILES.iter().find(|file| !folder.join(file).is_file()) {
                let cause = format!("The folder {} has no {file}.", folder.display());
                return Err(Embedder::unavailable(cause));
            }
            return Ok(folder.clone());
        }
        let _one_fetch = self.fetching.lock().await;
        for file in MODEL_FILES {
            if !store.path(FOLDER).join(file).exists() {
                fetch(hub, store.clone(), file).await?;
            }
        }
        Ok(store.path(FOLDER))
    }
}

async fn fetch(hub: &Hub, store: Store, file: &'static str) -> Result<()> {
    let fetched = hub.fetch(MODEL_REPOSITORY, "main", file).await.map_err(Embedder::unavailable)?;
    let bytes = fetched.ok_or_else(|| Embedder::unavailable(format!("The Hub gave no {file}.")))?;
    let save = move || {
        if file.ends_with(".safetensors") && sha256(&bytes) != WEIGHTS_SHA256 {
            return Err(Embedder::unavailable(format!("The Hub's {file} is not the known one.")));
        }
        store.create_folder(FOLDER)?;
        store.create_once(&format!("{FOLDER}/{file}"), &bytes).map(drop)
    };
    tokio::task::spawn_blocking(save).await.map_err(Error::internal)?
}

//! Finds the sentence transformer's files, and fetches them from the Hub on first use.

use std::path::PathBuf;

use tokio::sync::Mutex;

use super::embedder::{Embedder, MODEL_FILES, MODEL_REPOSITORY};
use crate::error::{Error, Result};
use crate::models::Hub;
use crate::store::{Store, sha256};

const FOLDER: &str = "models/all-MiniLM-L6-v2";
/// The gibberish classifier's weights were fitted to the model at this commit.
const COMMIT: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";
/// Lists the SHA-256 of each of `MODEL_FILES` at that commit.
const DIGESTS: [&str; 3] = [
    "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
    "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
];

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
        for (file, digest) in MODEL_FILES.into_iter().zip(DIGESTS) {
            if !store.path(FOLDER).join(file).exists() {
                fetch(hub, store.clone(), file, digest).await?;
            }
        }
        Ok(store.path(FOLDER))
    }
}

async fn fetch(hub: &Hub, store: Store, file: &'static str, digest: &'static str) -> Result<()> {
    let fetch_at = |revision| hub.fetch(MODEL_REPOSITORY, revision, file);
    let mut fetched = fetch_at(COMMIT).await.map_err(Embedder::unavailable)?;
    if fetched.is_none() {
        // A mirror may have only the branch. The digest shows whether it has the same file.
        fetched = fetch_at("main").await.map_err(Embedder::unavailable)?;
    }
    let missing = || Embedder::unavailable(format!("The Hub gave no {file}."));
    let bytes = fetched.ok_or_else(missing)?.bytes;
    let save = move || {
        if sha256(&bytes) != digest {
            return Err(Embedder::unavailable(format!("The Hub's {file} is not the known one.")));
        }
        store.create_folder(FOLDER)?;
        store.create_once(&format!("{FOLDER}/{file}"), &bytes).map(drop)
    };
    tokio::task::spawn_blocking(save).await.map_err(Error::internal)?
}

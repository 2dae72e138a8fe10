//! Finds the sentence transformer, and fetches it from the Hub the first time that it is needed.

use std::path::PathBuf;

use super::{Jobs, blocking};
use crate::clean::Step;
use crate::clean::gibberish::{Embedder, MODEL_FILES, MODEL_REPOSITORY};
use crate::error::Result;
use crate::store::sha256;

const FOLDER: &str = "models/all-MiniLM-L6-v2";
/// The shipped weights were fitted to exactly this `model.safetensors`.
const WEIGHTS_SHA256: &str = "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db";

impl Jobs {
    /// The model's folder, if any of `steps` needs it.
    pub(super) async fn embedding_model(&self, steps: &[Step]) -> Result<Option<PathBuf>> {
        if !steps.iter().any(Step::embeds) {
            return Ok(None);
        }
        if let Some(folder) = &self.config.embedding_model {
            return match MODEL_FILES.iter().find(|file| !folder.join(file).is_file()) {
                Some(file) => Err(Embedder::unavailable(format!(
                    "The folder {} has no {file}.",
                    folder.display()
                ))),
                None => Ok(Some(folder.clone())),
            };
        }
        let _one_fetch = self.fetching_model.lock().await;
        for file in MODEL_FILES {
            let (store, path) = (self.store.clone(), format!("{FOLDER}/{file}"));
            if store.path(&path).exists() {
                continue;
            }
            let fetched = self
                .config
                .hub
                .fetch(MODEL_REPOSITORY, "main", file)
                .await
                .map_err(Embedder::unavailable)?;
            let bytes =
                fetched.ok_or_else(|| Embedder::unavailable(format!("The Hub gave no {file}.")))?;
            blocking(move || {
                if file.ends_with(".safetensors") && sha256(&bytes) != WEIGHTS_SHA256 {
                    return Err(Embedder::unavailable(format!(
                        "The Hub's {file} is not the known one."
                    )));
                }
                store.create_folder(FOLDER)?;
                store.create_once(&path, &bytes)
            })
            .await?;
        }
        Ok(Some(self.store.path(FOLDER)))
    }
}

//! Finds a model's files in a repository of the Hub.

use std::path::Path;

use super::hub::{Hub, check_names};
use super::model::{FASTTEXT_FILE, FOLDER_FILES};
use crate::error::{Code, Error, Result};

const FASTTEXT_NAMES: [&str; 2] = ["model.bin", "model.ftz"];

impl Hub {
    /// Saves the model's files in `folder`, and returns the commit if the Hub names it. `file` is
    /// the path of a fastText model.
    pub async fn model(
        &self,
        repository: &str,
        revision: &str,
        file: Option<&str>,
        folder: &Path,
    ) -> Result<Option<String>> {
        check_names(repository, revision)?;
        if file.is_some_and(|file| file.split('/').any(|part| matches!(part, "" | "." | ".."))) {
            return Err(Error::invalid("/file", "`file` must be a path in the repository."));
        }
        let [weights, beside @ ..] = FOLDER_FILES;
        if file.is_none_or(|file| file == weights)
            && let Some(found) =
                self.save(repository, revision, weights, &folder.join(weights)).await?
        {
            // The branch may move between two requests.
            let pinned = found.commit.as_deref().unwrap_or(revision);
            for name in beside {
                self.save(repository, pinned, name, &folder.join(name)).await?;
            }
            return Ok(found.commit);
        }
        for name in file.map_or(FASTTEXT_NAMES.into(), |file| vec![file]) {
            if let Some(found) =
                self.save(repository, revision, name, &folder.join(FASTTEXT_FILE)).await?
            {
                return Ok(found.commit);
            }
        }
        let detail = format!(
            "The Hub gave no {} for `{repository}` at `{revision}`. Check the name, and give a \
             fastText model's path in `file`. A private repository needs `HF_TOKEN` in the \
             server's environment.",
            file.unwrap_or("model.safetensors, model.bin or model.ftz")
        );
        Err(Code::UnknownInput.error(detail).at("/hub"))
    }
}

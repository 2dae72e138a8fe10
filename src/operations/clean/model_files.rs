//! Tells a task where to find what its steps need beyond their settings.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::clean::addresses::AddressList;
use crate::clean::external::{Processes, StepCommand};
use crate::clean::{Models, Step};
use crate::corpus::Corpus;
use crate::error::{Code, Error, Result};
use crate::models::{Device, EmbeddingModel, Model};
use crate::shuffle::FrameReader;
use crate::store::{Blob, ObjectId, Store};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ModelFiles {
    pub folder: Option<PathBuf>,
    /// Holds the index of each step that was fitted, and its weights.
    pub fitted: Vec<(usize, Blob)>,
    /// Holds the index of each `url_filter` that has a list, and that list.
    pub address_lists: Vec<(usize, Corpus)>,
    /// Holds the index of each step that names a model, and that model.
    pub named: Vec<(usize, ObjectId)>,
    /// Holds the index of each `external` step, and its command.
    pub commands: Vec<(usize, StepCommand)>,
    pub device: Device,
    /// Holds the index of each step whose named model is a BERT.
    pub berts: Vec<usize>,
}

impl ModelFiles {
    /// Loads the models for the `steps` in `range`. Also returns warnings about them.
    pub fn load(
        &self,
        store: &Store,
        steps: &[Step],
        range: &Range<usize>,
    ) -> Result<(Models, Vec<String>)> {
        let mut models = Models::new(self.folder.clone());
        let mut warnings = Vec::new();
        for (index, blob) in &self.fitted {
            models.fitted.insert(*index, FrameReader::open(store, blob)?.read()?);
        }
        for (index, corpus) in self.address_lists.iter().filter(|(index, _)| range.contains(index))
        {
            let Step::UrlFilter(step) = &steps[*index] else { continue };
            let Some((setting, name)) = step.list() else { continue };
            let list = AddressList::read(store, corpus)?;
            let unusable = list.unusable_lines();
            if list.is_empty() {
                let cause = unusable.unwrap_or("it has no lines but comments".into());
                let detail = format!("The {setting} {name} is empty: {cause}.");
                let pointer = format!("/clean/steps/{index}/url_filter/{setting}");
                return Err(Code::NoDocuments.error(detail).at(pointer));
            }
            warnings.extend(unusable.map(|lines| format!("In the {setting} {name}, {lines}.")));
            models.address_lists.insert(*index, list);
        }
        for (index, object) in self.named.iter().filter(|(index, _)| range.contains(index)) {
            models.named.insert(*index, Model::open(&store.path(&object.folder()), self.device)?);
        }
        for (index, command) in &self.commands {
            models.programs.insert(*index, Processes::new(command.clone()));
        }
        models.device = self.device;
        Ok((models, warnings))
    }

    /// Loads the model of the `semantic_dedup` at `index`.
    pub fn embedding_model(&self, store: &Store, index: usize) -> Result<EmbeddingModel> {
        match (self.named.iter().find(|(other, _)| *other == index), &self.folder) {
            (Some((_, object)), _) => {
                EmbeddingModel::open(&store.path(&object.folder()), self.device)
            }
            (None, Some(folder)) => EmbeddingModel::open_default(folder, self.device),
            (None, None) => Err(Error::internal("The embedding model was not fetched.")),
        }
    }

    /// Returns whether the step at `index` needs a GPU to judge documents, or to collect from them.
    pub fn uses_gpu(&self, steps: &[Step], index: usize) -> bool {
        let runs_bert = steps[index].needs_embedding_model() || self.berts.contains(&index);
        (runs_bert && self.device.runs_bert_on_gpu())
            || (matches!(steps[index], Step::NearDedup(_)) && self.device.signs_on_gpu())
    }

    /// Estimates the memory that the named models take together.
    pub fn memory_bytes(&self, store: &Store) -> u64 {
        self.named
            .iter()
            .map(|(_, object)| Model::memory_bytes(&store.path(&object.folder())))
            .sum()
    }
}

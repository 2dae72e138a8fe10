//! Tells a task where to find what its steps need beyond their settings.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::clean::addresses::AddressList;
use crate::clean::{Models, Step};
use crate::corpus::Corpus;
use crate::error::{Code, Result};
use crate::shuffle::FrameReader;
use crate::store::{Blob, Store};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ModelFiles {
    pub folder: Option<PathBuf>,
    /// Holds the index of each step that was fitted, and its weights.
    pub fitted: Vec<(usize, Blob)>,
    /// Holds the index of each `url_filter` that has a list, and that list.
    pub address_lists: Vec<(usize, Corpus)>,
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
        Ok((models, warnings))
    }
}

//! Adds models that were uploaded or fetched from the Hub.

use std::path::Path;

use super::resources::{Added, Catalog};
use crate::db::resources::Resource;
use crate::error::Result;
use crate::models::{FASTTEXT_FILE, FOLDER_FILES, INFO_FILE, ModelInfo};
use crate::name::Name;
use crate::resource::{Lineage, ModelContents, NewResource};
use crate::store::{NewObject, Store};

/// A model that has been checked, and whose files are in the staging folder.
pub struct StagedModel(NewResource);

impl StagedModel {
    /// Takes the files from `folder`, which must be in the store. It blocks.
    pub fn new(store: &Store, name: Name, folder: &Path, lineage: Lineage) -> Result<Self> {
        let info = ModelInfo::of_folder(folder)?;
        let mut object = NewObject::create(store)?;
        let mut files = Vec::new();
        for file in FOLDER_FILES.into_iter().chain([FASTTEXT_FILE]) {
            if folder.join(file).exists() {
                files.push(object.adopt(file, &folder.join(file))?);
            }
        }
        object.write_json(INFO_FILE, &info)?;
        Ok(Self(NewResource::new(name, object.finish()?, lineage, &ModelContents { info, files })))
    }
}

impl Catalog {
    /// Gives a staged model its name. Adding the same model again changes nothing.
    pub async fn add_model(&self, StagedModel(new): StagedModel) -> Result<Added<Resource>> {
        self.add(&new, |existing| {
            let (_, contents) = existing.contents::<ModelContents>()?;
            Ok(contents.fingerprint() == new.pin.fingerprint)
        })
        .await
    }
}

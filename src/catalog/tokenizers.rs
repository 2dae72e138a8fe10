//! Adds tokenizers that were uploaded, fetched from the Hub or kept from a sweep.

use super::resources::{Added, Catalog};
use crate::db::resources::Resource;
use crate::error::Result;
use crate::name::Name;
use crate::resource::{Lineage, NewResource, TokenizerContents};
use crate::store::{FileEntry, NewObject, Store};
use crate::tokenizer::{TokenizerFiles, TokenizerInfo};

/// A tokenizer that has been checked, and is only in memory so far.
pub struct ImportedTokenizer {
    pub files: TokenizerFiles,
    pub info: TokenizerInfo,
    pub lineage: Lineage,
    pub warnings: Vec<String>,
}

/// A tokenizer whose files are in the staging folder.
pub struct StagedTokenizer {
    resource: NewResource,
    /// An earlier release gave the same import this fingerprint.
    earlier_fingerprint: String,
}

impl ImportedTokenizer {
    /// Writes the files to the staging folder, for [`Catalog::add_tokenizer`]. It blocks.
    pub fn stage(self, store: &Store, name: Name) -> Result<StagedTokenizer> {
        let Self { files, info, lineage, warnings } = self;
        let mut object = NewObject::create(store)?;
        let earlier_fingerprint = files.as_first_released(&info).fingerprint();
        let contents = TokenizerContents { info, files: files.write(&mut object, "")?, warnings };
        let resource = NewResource::new(name, object.finish()?, lineage, &contents);
        Ok(StagedTokenizer { resource, earlier_fingerprint })
    }
}

impl Catalog {
    /// Gives a staged tokenizer its name. Adding the same tokenizer again changes nothing.
    pub async fn add_tokenizer(&self, staged: StagedTokenizer) -> Result<Added<Resource>> {
        self.add(&staged.resource, |existing| {
            let (_, TokenizerContents { files, info, .. }) = existing.contents()?;
            let fingerprint = FileEntry::fingerprint(&files);
            // Only version 0.1 recorded no encoder.
            let is_earlier = info.encoder.is_none() && fingerprint == staged.earlier_fingerprint;
            Ok(is_earlier || fingerprint == staged.resource.pin.fingerprint)
        })
        .await
    }
}

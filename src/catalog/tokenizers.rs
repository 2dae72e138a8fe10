//! Adds tokenizers that were uploaded, fetched from the Hub or kept from a sweep.

use super::resources::{Added, Catalog};
use crate::db;
use crate::db::resources::{Holder, Resource};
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
        let added = self.record_tokenizer(&staged).await;
        self.jobs.discard(&staged.resource.object).await;
        added
    }

    async fn record_tokenizer(&self, staged: &StagedTokenizer) -> Result<Added<Resource>> {
        let new = &staged.resource;
        self.jobs.check_room().await?;
        let mut transaction = self.jobs.db.write().await?;
        let holder = db::resources::holder(&mut transaction, new.kind, &new.name).await?;
        if let Holder::Resource(existing) = holder {
            let (_, TokenizerContents { files, info, .. }) = existing.contents()?;
            let fingerprint = FileEntry::fingerprint(&files);
            // Only version 0.1 recorded no encoder.
            let is_earlier = info.encoder.is_none() && fingerprint == staged.earlier_fingerprint;
            if is_earlier || fingerprint == new.pin.fingerprint {
                return Ok(Added { item: *existing, is_new: false });
            }
        }
        db::resources::check_free(&mut transaction, new.kind, &new.name).await?;
        self.jobs.admit(&mut transaction, std::slice::from_ref(&new.object)).await?;
        db::resources::publish(&mut transaction, new).await?;
        let stored = db::resources::get(&mut transaction, new.kind, &new.name).await?;
        transaction.commit().await?;
        Ok(Added { item: stored, is_new: true })
    }
}

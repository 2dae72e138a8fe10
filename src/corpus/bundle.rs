//! A bundle is one object for many small files. An object for each would cost more than its text.
//!
//! Its shards lie one after another in one file, and its index lists them by their file's name.

use std::collections::BTreeMap;

use super::index::INDEX_FILE;
use super::shard::Shard;
use crate::error::{Code, Result};
use crate::store::{NewObject, ObjectId, Store};

const SHARDS_FILE: &str = "bundle.shards";

pub type BundleIndex = BTreeMap<String, Vec<Shard>>;

/// Makes `object` the bundle of `files`, whose shards are all parts of one file.
pub fn link_bundle(object: &mut NewObject, mut files: BundleIndex) -> Result<()> {
    if let Some(shard) = files.values().flatten().next() {
        object.link(SHARDS_FILE, &shard.blob)?;
    }
    files.values_mut().flatten().for_each(|shard| shard.blob.path = SHARDS_FILE.into());
    object.write(INDEX_FILE, &serde_json::to_vec(&files)?).map(drop)
}

/// Destroys the documents of one file of a bundle. The whole bundle may have gone meanwhile.
pub fn erase_from_bundle(store: &Store, object: &ObjectId, file: &str) -> Result<()> {
    let erase = || {
        let mut index: BundleIndex = store.read_json(&object.path(INDEX_FILE))?;
        let shards = index.remove(file).unwrap_or_default();
        shards.into_iter().try_for_each(|shard| shard.blob.within(object).erase(store))
    };
    erase().or_else(|error| if error.code == Code::NotFound { Ok(()) } else { Err(error) })
}

//! A corpus as the list of its shards, which each of its objects stores as an index.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{BundleIndex, Documents, Shard, ShardBuffer, Totals};
use crate::error::Result;
use crate::name::Name;
use crate::store::{NewObject, ObjectId, Store, damaged};

pub(super) const INDEX_FILE: &str = "shards.json";

/// Consecutive shards: a whole corpus, or one task's slice of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Corpus {
    /// The position of the first document.
    start: u64,
    shards: Vec<Shard>,
}

impl FromIterator<Shard> for Corpus {
    fn from_iter<I: IntoIterator<Item = Shard>>(shards: I) -> Self {
        Self { start: 0, shards: shards.into_iter().collect() }
    }
}

impl Corpus {
    /// Opens the corpus that `objects` hold, in that order. `files` has the name of the file that
    /// each stands for, which tells what part of a bundle is meant.
    pub fn open(store: &Store, objects: &[ObjectId], files: &[&str]) -> Result<Self> {
        let mut shards = Vec::new();
        let mut bundles = HashMap::<&ObjectId, BundleIndex>::new();
        for (position, object) in objects.iter().enumerate() {
            let path = object.path(INDEX_FILE);
            let mut index = None;
            if !bundles.contains_key(object) {
                let json = store.read(&path)?;
                let unparsed = |error| damaged(&path, &format!("cannot be parsed ({error})"));
                if json.starts_with(b"{") {
                    bundles.insert(object, serde_json::from_slice(&json).map_err(unparsed)?);
                } else {
                    index = Some(serde_json::from_slice(&json).map_err(unparsed)?);
                }
            }
            let in_bundle = || bundles.get_mut(object)?.remove(*files.get(position)?);
            let index = index.or_else(in_bundle).ok_or_else(|| damaged(&path, "lacks a file"))?;
            let within = |shard: Shard| Shard { blob: shard.blob.within(object), ..shard };
            shards.extend(index.into_iter().map(within));
        }
        Ok(Self { start: 0, shards })
    }

    /// Makes a corpus of one shard.
    pub fn of(shard: Shard) -> Self {
        Self::at(0, shard)
    }

    /// Makes a slice of one shard, whose first document has the position `start`.
    pub fn at(start: u64, shard: Shard) -> Self {
        Self { start, shards: vec![shard] }
    }

    /// Adds the documents of `other`, which are read with `source_corpus` if that is given.
    pub(super) fn append(&mut self, other: Self, source_corpus: Option<Name>) {
        let labelled = |shard| Shard { source_corpus: source_corpus.clone(), ..shard };
        self.shards.extend(other.shards.into_iter().map(labelled));
    }

    /// Returns the shards that begin within the first `bytes` of text.
    pub fn head(&self, bytes: u64) -> Self {
        let mut passed = 0;
        let is_within = |shard: &&Shard| {
            passed += shard.totals.text_bytes;
            passed - shard.totals.text_bytes < bytes
        };
        Self {
            start: self.start,
            shards: self.shards.iter().take_while(is_within).cloned().collect(),
        }
    }

    /// Lists the shards in `object`, so that [`Corpus::open`] finds them.
    pub fn write_index(object: &mut NewObject, shards: &[Shard]) -> Result<Totals> {
        object.write(INDEX_FILE, &serde_json::to_vec(shards)?)?;
        Ok(shards.iter().map(|shard| shard.totals).sum())
    }

    /// Makes `object` the corpus of `shards`, which tasks have written.
    pub fn link<'a>(
        object: &mut NewObject,
        shards: impl IntoIterator<Item = &'a Shard>,
    ) -> Result<Totals> {
        let link = |(index, shard): (usize, &Shard)| {
            Ok(Shard { blob: object.link(&Shard::file_name(index), &shard.blob)?, ..shard.clone() })
        };
        let shards = shards.into_iter().enumerate().map(link).collect::<Result<Vec<_>>>()?;
        Self::write_index(object, &shards)
    }

    pub fn totals(&self) -> Totals {
        self.shards.iter().map(|shard| shard.totals).sum()
    }

    /// Returns the size of the shards without compression.
    pub fn plain_bytes(&self) -> u64 {
        self.shards.iter().map(Shard::plain_bytes).sum()
    }

    /// Returns a size that no document exceeds.
    pub fn largest_shard_bytes(&self) -> u64 {
        self.shards.iter().map(Shard::plain_bytes).max().unwrap_or(0)
    }

    /// Returns the position after the last document.
    pub fn end(&self) -> u64 {
        self.start + self.totals().documents
    }

    /// Returns each shard, with the position of its first document.
    pub fn shards(&self) -> impl Iterator<Item = (u64, &Shard)> {
        self.shards.iter().scan(self.start, |next, shard| {
            let start = *next;
            *next += shard.totals.documents;
            Some((start, shard))
        })
    }

    /// Calls `visit` with each shard's documents.
    pub fn scan(
        &self,
        store: &Store,
        mut visit: impl FnMut(u64, Documents) -> Result<()>,
    ) -> Result<()> {
        let mut buffer = ShardBuffer::default();
        self.shards().try_for_each(|(start, shard)| visit(start, shard.read(store, &mut buffer)?))
    }

    /// Cuts the corpus into about `parts` slices, by size alone, so that tasks are the same on any
    /// machine.
    pub fn divide(&self, parts: u64) -> Vec<Corpus> {
        let target = (self.plain_bytes() / parts).clamp(256 << 10, 1 << 30);
        let mut slices = Vec::<Corpus>::new();
        let mut filled = target;
        for (start, shard) in self.shards() {
            if filled >= target {
                slices.push(Corpus { start, shards: Vec::new() });
                filled = 0;
            }
            filled += shard.plain_bytes();
            slices.last_mut().expect("one was just pushed").shards.push(shard.clone());
        }
        slices
    }
}

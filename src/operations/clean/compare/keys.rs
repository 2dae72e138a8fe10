//! The small keys by which documents are compared.

use serde::{Deserialize, Serialize};

use super::Comparing;
use crate::clean::dedup::{BandKey, Shingler, Signer};
use crate::clean::overlap::Benchmark;
use crate::clean::steps::TextKey;
use crate::clean::{Comparison, Outcome};
use crate::corpus::{Corpus, Document, Documents};
use crate::error::Result;
use crate::shuffle::{FrameReader, PartitionWriter, PartitionedFile};
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};

/// One share of a corpus, and what has become of its documents.
#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    pub share: Corpus,
    /// A frame for each shard, once a pass has run.
    pub fates: Option<Blob>,
    pub is_own: bool,
}

impl Source {
    pub(super) fn against(share: Corpus) -> Self {
        Self { share, fates: None, is_own: false }
    }

    /// Calls `visit` with each shard's first position, documents and fates.
    pub fn scan(
        &self,
        store: &Store,
        mut visit: impl FnMut(u64, Documents, Vec<Outcome>) -> Result<()>,
    ) -> Result<()> {
        let mut fates =
            self.fates.as_ref().map(|blob| FrameReader::open(store, blob)).transpose()?;
        self.share.scan(store, |start, documents| {
            let fresh = || Ok(vec![Outcome::default(); documents.iter().len()]);
            visit(start, documents, fates.as_mut().map_or_else(fresh, FrameReader::read)?)
        })
    }
}

enum Keying<'a> {
    Text,
    Bands(Shingler, Signer),
    Ngrams(&'a Benchmark),
}

/// Deals the keys of one task's documents.
pub struct Keyer<'a> {
    keying: Keying<'a>,
    writer: PartitionWriter,
}

impl Comparing {
    /// What the keyers of one process share.
    pub fn benchmark(&self, store: &Store) -> Result<Option<Benchmark>> {
        match self.comparison() {
            Comparison::Overlap(step) => Benchmark::read(store, &self.against, step).map(Some),
            _ => Ok(None),
        }
    }

    pub fn keyer<'a>(
        &self,
        task: &mut Task,
        benchmark: Option<&'a Benchmark>,
    ) -> Result<Keyer<'a>> {
        let keying = match (self.comparison(), benchmark) {
            (Comparison::Near(step), _) => {
                Keying::Bands(step.shingler(), Signer::new(step.banding()))
            }
            (Comparison::Overlap(_), benchmark) => {
                Keying::Ngrams(benchmark.expect("the stage has read it"))
            }
            (Comparison::Exact(_), _) => Keying::Text,
        };
        Ok(Keyer { keying, writer: task.create_partitioned("keys", self.parts())? })
    }

    /// The number of the document at position 0 of the corpus that `source` is from.
    pub fn first_number(&self, source: &Source) -> u64 {
        if source.is_own { self.first_own } else { 0 }
    }
}

impl Keyer<'_> {
    pub fn key(&mut self, number: u64, document: Document) -> Result<()> {
        match &mut self.keying {
            Keying::Text => {
                let key = TextKey::new(number, document);
                self.writer.write_by_hash(key.hash as u64, &key)
            }
            Keying::Bands(shingler, signer) => signer
                .band_keys(shingler.shingles(document.text))
                .try_for_each(|key| self.writer.write_by_hash(key, &BandKey { key, number })),
            Keying::Ngrams(benchmark) => match benchmark.find(document.text) {
                found if found.is_empty() => Ok(()),
                found => self.writer.write(0, &(number, found)),
            },
        }
    }

    pub fn finish(self) -> Result<Option<PartitionedFile>> {
        self.writer.finish()
    }
}

/// Keys the corpus named in `against`, as it is stored.
#[derive(Serialize, Deserialize)]
pub struct KeyAgainst {
    pub comparing: Comparing,
    pub shares: Vec<Source>,
}

impl Stage for KeyAgainst {
    const NAME: &'static str = "key_against";
    const UNIT: &'static str = "bytes";
    type Output = Option<PartitionedFile>;

    fn sizes(&self) -> Vec<u64> {
        self.shares.iter().map(|source| source.share.totals().text_bytes).collect()
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let mut keyer = self.comparing.keyer(task, None)?;
            self.shares[task.index].share.scan(store, |start, documents| {
                task.advance(documents.text_bytes());
                documents.iter().zip(start..).try_for_each(|(document, at)| keyer.key(at, document))
            })?;
            keyer.finish()
        })
    }
}

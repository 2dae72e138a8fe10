//! Computes the small keys by which documents are compared, and partitions them.

use super::dedup::{BandKey, NearDedup, Shingler, Signer};
use super::overlap::Benchmark;
use super::step::Comparison;
use super::steps::TextKey;
use crate::corpus::Document;
use crate::error::Result;
use crate::shuffle::{PartitionWriter, PartitionedFile};

enum Keys<'a> {
    Text,
    Bands(&'a NearDedup, Shingler, Signer),
    Ngrams(&'a Benchmark),
}

/// Writes equal keys to the same partition, so that one task sees all of them.
pub struct KeyWriter<'a> {
    keys: Keys<'a>,
    writer: PartitionWriter,
}

impl<'a> KeyWriter<'a> {
    /// `decontaminate` needs its `benchmark`, and the other comparisons ignore it.
    pub fn new(
        comparison: Comparison<'a>,
        benchmark: Option<&'a Benchmark>,
        writer: PartitionWriter,
    ) -> Self {
        let keys = match comparison {
            Comparison::Exact(_) => Keys::Text,
            Comparison::Near(step) => {
                Keys::Bands(step, step.shingler(), Signer::new(step.banding()))
            }
            Comparison::Overlap(_) => Keys::Ngrams(benchmark.expect("the caller has read it")),
        };
        Self { keys, writer }
    }

    pub fn write(&mut self, number: u64, document: Document) -> Result<()> {
        match &mut self.keys {
            Keys::Text => {
                let key = TextKey::new(number, document);
                self.writer.write_by_hash(key.hash as u64, &key)
            }
            Keys::Bands(step, shingler, signer) => signer
                .band_keys(shingler.shingles(step.compared(document.text)))
                .try_for_each(|key| self.writer.write_by_hash(key, &BandKey { key, number })),
            Keys::Ngrams(benchmark) => match benchmark.find(document.text) {
                found if found.is_empty() => Ok(()),
                found => self.writer.write(0, &(number, found)),
            },
        }
    }

    pub fn finish(self) -> Result<Option<PartitionedFile>> {
        self.writer.finish()
    }
}

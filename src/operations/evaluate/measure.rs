//! The stage that encodes the text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::EvaluateSpec;
use crate::corpus::{Corpus, Sample};
use crate::error::Result;
use crate::measure::{Tallier, Tally, check_group_count, group_documents};
use crate::name::Name;
use crate::operations::samples::share_bytes;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};
use crate::tokenizer::Tokenizer;

/// For each group, a tally for each tokenizer.
#[derive(Default, Serialize, Deserialize)]
pub struct Groups(pub BTreeMap<String, Vec<Tally>>);

impl Groups {
    pub fn add(&mut self, group: String, tallies: &[Tally]) -> Result<()> {
        let sums = self.0.entry(group).or_insert_with(|| vec![Tally::default(); tallies.len()]);
        sums.iter_mut().zip(tallies).for_each(|(sum, tally)| sum.add(tally));
        check_group_count(self.0.len())
    }
}

/// Encodes each share with each tokenizer, and tallies the ids.
#[derive(Serialize, Deserialize)]
pub struct Measure {
    /// Each with its index in `sources`.
    pub shares: Vec<(usize, Corpus)>,
    pub sources: Vec<Name>,
    /// The path of each tokenizer's file.
    pub files: Vec<String>,
    pub sample: Sample,
    pub spec: EvaluateSpec,
}

impl Stage for Measure {
    const NAME: &'static str = "measure";
    const UNIT: &'static str = "bytes";
    type Output = Blob;

    fn sizes(&self) -> Vec<u64> {
        share_bytes(&self.shares)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Blob> + Sync> {
        let tokenizers = self
            .files
            .iter()
            .map(|file| Tokenizer::load(store.read(file)?))
            .collect::<Result<Vec<_>>>()?;
        let check = |tokenizer: &Tokenizer| tokenizer.check_options(self.spec.options());
        tokenizers.iter().try_for_each(check).map_err(|error| error.within("/evaluate"))?;
        // The tokenizers share what one would spend on its cache.
        let sampled = (self.sizes().iter().sum::<u64>() as f64 * self.sample.fraction()) as u64;
        let expected_bytes = sampled.min(256 << 20) / tokenizers.len() as u64;
        Ok(move |task: &mut Task| {
            let mut talliers = tokenizers
                .iter()
                .map(|t| Tallier::new(t, self.spec.options(), expected_bytes))
                .collect::<Result<Vec<_>>>()?;
            let mut groups = Groups::default();
            let (source, share) = &self.shares[task.index];
            share.scan(store, |_, shard| {
                let documents = shard.iter().filter(|document| {
                    !document.text.is_empty() && self.sample.contains(document.text)
                });
                for (group, texts) in group_documents(
                    documents,
                    self.spec.group_by.as_deref(),
                    self.sources[*source].as_str(),
                )? {
                    let tallies = talliers
                        .iter_mut()
                        .map(|tallier| tallier.tally(&texts))
                        .collect::<Result<Vec<_>>>()?;
                    groups.add(group, &tallies)?;
                }
                task.advance(shard.text_bytes());
                Ok(())
            })?;
            task.write_frame("tallies", &groups)
        })
    }
}

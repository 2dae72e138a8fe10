//! The stages of `evaluate`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::corpus::{Corpus, Sample};
use crate::error::Result;
use crate::measure::{Metrics, Subject, Tallier, Tally, check_group_count, group_documents};
use crate::name::Name;
use crate::operations::context::text_bytes;
use crate::stages::{Stage, Task};
use crate::store::{Blob, FrameReader, Store};
use crate::tokenizer::Tokenizer;

/// For each group, a tally for each tokenizer.
#[derive(Default, Serialize, Deserialize)]
struct Groups(BTreeMap<String, Vec<Tally>>);

impl Groups {
    fn add(&mut self, group: String, tallies: &[Tally]) -> Result<()> {
        let sums = self.0.entry(group).or_insert_with(|| vec![Tally::default(); tallies.len()]);
        sums.iter_mut().zip(tallies).for_each(|(sum, tally)| sum.add(tally));
        check_group_count(self.0.len())
    }
}

/// Encodes each share with each tokenizer, and tallies the ids.
#[derive(Serialize, Deserialize)]
pub struct Measure {
    pub shares: Vec<Corpus>,
    /// The path of each tokenizer's file.
    pub files: Vec<String>,
    pub sample: Sample,
    pub group_by: Option<String>,
}

impl Stage for Measure {
    const NAME: &'static str = "measure";
    const UNIT: &'static str = "bytes";
    type Output = Blob;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(&self.shares)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Blob> + Sync> {
        let tokenizers = self
            .files
            .iter()
            .map(|file| Tokenizer::load(store.read(file)?))
            .collect::<Result<Vec<_>>>()?;
        // The tokenizers share what one would spend on its cache.
        let sampled = (self.sizes().iter().sum::<u64>() as f64 * self.sample.fraction()) as u64;
        let expected_bytes = sampled.min(256 << 20) / tokenizers.len() as u64;
        Ok(move |task: &mut Task| {
            let mut talliers = tokenizers
                .iter()
                .map(|t| Tallier::new(t, expected_bytes))
                .collect::<Result<Vec<_>>>()?;
            let mut groups = Groups::default();
            self.shares[task.index].scan(store, |_, shard| {
                let documents = shard.iter().filter(|document| {
                    !document.text.is_empty() && self.sample.contains(document.text)
                });
                for (group, texts) in group_documents(documents, self.group_by.as_deref())? {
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

/// Adds the tallies up, and turns them into rows.
#[derive(Serialize, Deserialize)]
pub struct Summarize {
    pub subject: Subject,
    pub names: Vec<Name>,
    pub tallies: Vec<Blob>,
}

impl Stage for Summarize {
    const NAME: &'static str = "summarize";
    const UNIT: &'static str = "tasks";
    type Output = Vec<Metrics>;

    fn sizes(&self) -> Vec<u64> {
        vec![self.tallies.len() as u64]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Vec<Metrics>> + Sync> {
        Ok(|task: &mut Task| {
            let mut groups = Groups::default();
            for blob in &self.tallies {
                let part: Groups = FrameReader::open(store, blob)?.read()?;
                part.0.into_iter().try_for_each(|(group, tallies)| groups.add(group, &tallies))?;
                task.advance(1);
            }
            let mut pooled = vec![Tally::default(); self.names.len()];
            for tallies in groups.0.values() {
                pooled.iter_mut().zip(tallies).for_each(|(sum, tally)| sum.add(tally));
            }

            let named = groups.0.iter().filter(|_| self.subject.group_by.is_some());
            let groups: Vec<_> = [(None, &pooled)]
                .into_iter()
                .chain(named.map(|(group, tallies)| (Some(&**group), tallies)))
                .collect();
            let baseline =
                self.names.iter().position(|name| Some(name) == self.subject.baseline.as_ref());
            let rows = itertools::iproduct!(self.names.iter().enumerate(), groups).map(
                |((index, name), (group, tallies))| {
                    self.subject.metrics(
                        name,
                        group,
                        &tallies[index],
                        baseline.map(|baseline| &tallies[baseline]),
                    )
                },
            );
            Ok(rows.collect())
        })
    }
}

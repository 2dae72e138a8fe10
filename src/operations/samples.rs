//! The text to train on: nested samples of one corpus, or of a mix, without the holdout.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::TASKS;
use crate::corpus::{Corpus, Sample};
use crate::error::{Error, Result};
use crate::name::Name;
use crate::shuffle::PartitionedFile;
use crate::stages::{Coordinator, Stage, Task};
use crate::store::Store;

const MAX_CORPORA: usize = 256;

/// One corpus of a mix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MixPart {
    pub corpus: Name,
    /// It gets this over the sum of the weights, as its share of the bytes.
    pub weight: f64,
}

pub fn check_mix(pointer: &str, mix: &[MixPart]) -> Result<()> {
    if !(1..=MAX_CORPORA).contains(&mix.len()) {
        return Err(Error::invalid(
            pointer,
            format!("List from 1 to {MAX_CORPORA} corpora in `mix`."),
        ));
    }
    let mut seen = HashSet::new();
    for (index, MixPart { corpus, weight }) in mix.iter().enumerate() {
        if !seen.insert(corpus) {
            return Err(Error::invalid(
                format!("{pointer}/{index}/corpus"),
                format!("`{corpus}` is listed twice."),
            ));
        } else if !(1e-12..=1e18).contains(weight) {
            return Err(Error::invalid(
                format!("{pointer}/{index}/weight"),
                "A `weight` must be over 0, as in 0.7.",
            ));
        }
    }
    Ok(())
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    pub name: Name,
    /// Those of all sources add up to 1.
    pub share: f64,
    pub corpus: Corpus,
}

impl Source {
    pub fn budget(&self, bytes: u64) -> u64 {
        (bytes as f64 * self.share).round() as u64
    }

    /// About `parts` shares of each source, each with its source's index.
    pub fn divide(sources: &[Self], parts: u64) -> Vec<(usize, Corpus)> {
        let shares = sources.iter().map(|source| source.corpus.divide(parts)).enumerate();
        shares
            .flat_map(|(index, shares)| shares.into_iter().map(move |share| (index, share)))
            .collect()
    }
}

pub fn share_bytes(shares: &[(usize, Corpus)]) -> Vec<u64> {
    shares.iter().map(|(_, share)| share.totals().text_bytes).collect()
}

/// A sample is the start of a seeded shuffle of each source.
#[derive(Clone, Serialize, Deserialize)]
pub struct Samples {
    holdout: Sample,
    seed: u64,
    /// For each source and sample, the place in the shuffle at which it ends.
    ends: Vec<Vec<u64>>,
}

impl Samples {
    /// One for each of `sizes`, which rise, or with none, one of all the text.
    pub fn draw(
        stages: &mut Coordinator,
        sources: &[Source],
        sizes: &[u64],
        holdout: f64,
        seed: u64,
    ) -> Result<Self> {
        let holdout = Sample::Holdout { fraction: holdout, seed };
        let all = Self { holdout, seed, ends: vec![vec![u64::MAX]; sources.len()] };
        if sizes.is_empty() {
            return Ok(all);
        }
        let weigh = Weigh { samples: all, shares: Source::divide(sources, TASKS) };
        let weights = stages.run(&weigh)?.into_iter().flatten().collect();
        let budgets =
            sources.iter().map(|source| sizes.iter().map(|size| source.budget(*size)).collect());
        Ok(Self {
            ends: stages.run(&Draw { weights, budgets: budgets.collect() })?,
            ..weigh.samples
        })
    }

    pub fn count(&self) -> usize {
        self.ends[0].len()
    }

    /// The document's place in its source's shuffle, unless it is held out.
    fn place(&self, position: u64, text: &str) -> Option<u64> {
        (!self.holdout.contains(text))
            .then(|| xxh3_64_with_seed(&position.to_le_bytes(), self.seed))
    }

    /// The first sample that has the document. All later ones do too.
    pub fn first_with(&self, source: usize, position: u64, text: &str) -> Option<usize> {
        let place = self.place(position, text)?;
        self.ends[source].iter().position(|end| place < *end)
    }
}

/// Deals each document's place in the shuffle, and its size, to its source's part.
#[derive(Serialize, Deserialize)]
pub struct Weigh {
    samples: Samples,
    shares: Vec<(usize, Corpus)>,
}

impl Stage for Weigh {
    const NAME: &'static str = "weigh";
    const UNIT: &'static str = "bytes";
    type Output = Option<PartitionedFile>;

    fn sizes(&self) -> Vec<u64> {
        share_bytes(&self.shares)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let (source, share) = &self.shares[task.index];
            let mut writer = task.create_partitioned("weights", self.samples.ends.len())?;
            share.scan(store, |start, documents| {
                for (document, position) in documents.iter().zip(start..) {
                    if let Some(place) = self.samples.place(position, document.text) {
                        writer.write(*source, &(place, document.text.len() as u64))?;
                    }
                }
                task.advance(documents.text_bytes());
                Ok(())
            })?;
            writer.finish()
        })
    }
}

/// Finds where each source's shuffle passes each of its budgets.
#[derive(Serialize, Deserialize)]
pub struct Draw {
    weights: Vec<PartitionedFile>,
    budgets: Vec<Vec<u64>>,
}

impl Stage for Draw {
    const NAME: &'static str = "draw";
    const UNIT: &'static str = "corpora";
    type Output = Vec<u64>;

    fn sizes(&self) -> Vec<u64> {
        vec![1; self.budgets.len()]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Vec<u64>> + Sync> {
        Ok(|task: &mut Task| {
            let (budgets, mut ends, mut filled) = (&self.budgets[task.index], Vec::new(), 0);
            for document in PartitionedFile::sorted(
                store,
                &self.weights,
                task.index,
                task.budget.clone(),
                <(u64, u64)>::clone,
            )? {
                let (place, bytes) = document?;
                filled += bytes;
                ends.resize(budgets.partition_point(|budget| *budget < filled), place);
                if ends.len() == budgets.len() {
                    break;
                }
            }
            ends.resize(budgets.len(), u64::MAX);
            Ok(ends)
        })
    }
}

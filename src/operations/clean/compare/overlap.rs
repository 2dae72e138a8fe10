//! The stage of `decontaminate`.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Compared, Comparing, Findings};
use crate::error::Result;
use crate::shuffle::PartitionedFile;
use crate::stages::{Coordinator, Stage, Task};
use crate::store::Store;

pub(super) fn run(
    stages: &mut Coordinator,
    comparing: Comparing,
    found: Vec<PartitionedFile>,
) -> Result<Compared> {
    let benchmark = comparing.comparison().against().expect("the step requires it").clone();
    let Judged { removals, spared, examples, too_short, templated } =
        stages.run_one(&JudgeOverlap { comparing, found })?;
    let mut warnings = Vec::new();
    if too_short > 0 {
        warnings.push(format!(
            "`decontaminate` did not look for {too_short} items of `{benchmark}`, which have under `min_words` words or 16 letters."
        ));
    }
    if templated > 0 {
        warnings.push(format!(
            "`decontaminate` took text that {templated} items of `{benchmark}` share with others for a template, and did not look for it. If those are variants of a question, raise `max_items`."
        ));
    }
    if spared > 0 {
        warnings.push(format!(
            "`decontaminate` kept {spared} documents that overlap `{benchmark}` too little, or only in text that over `max_documents` hold. The first are at the positions {}.", examples.iter().join(", ")
        ));
    }
    Ok(Compared { duplicates: removals.into_iter().collect(), clusters: None, warnings })
}

/// Counts the documents that hold each of the benchmark's n-grams, and then judges each of those documents.
#[derive(Serialize, Deserialize)]
pub struct JudgeOverlap {
    comparing: Comparing,
    /// The number and the n-grams of each document that has any.
    found: Vec<PartitionedFile>,
}

#[derive(Serialize, Deserialize)]
pub struct Judged {
    removals: Option<PartitionedFile>,
    spared: u64,
    examples: BTreeSet<u64>,
    too_short: u64,
    templated: u64,
}

impl Stage for JudgeOverlap {
    const NAME: &'static str = "judge_overlap";
    const UNIT: &'static str = "tasks";
    type Output = Judged;

    fn sizes(&self) -> Vec<u64> {
        vec![1]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Judged> + Sync> {
        let benchmark = self.comparing.benchmark(store)?.expect("the step has one");
        Ok(move |task: &mut Task| {
            let mut holders = vec![0u32; benchmark.ngram_count()];
            PartitionedFile::read(store, &self.found, 0, |(_, ngrams): (u64, Vec<usize>), _| {
                ngrams
                    .into_iter()
                    .for_each(|ngram| holders[ngram] = holders[ngram].saturating_add(1));
                Ok(())
            })?;
            let (judge, mut spared, mut examples) = (benchmark.judge(&holders), 0, BTreeSet::new());
            let mut findings = Findings::new(&self.comparing, task)?;
            PartitionedFile::read(
                store,
                &self.found,
                0,
                |(number, ngrams): (u64, Vec<u32>), _| {
                    match judge.overlap(&ngrams) {
                        Some(item) => {
                            findings.remove(number, item.position, item.id, item.share)?
                        }
                        None => {
                            spared += 1;
                            examples.insert(number - self.comparing.first_own);
                            if examples.len() > 5 {
                                examples.pop_last();
                            }
                        }
                    }
                    Ok(())
                },
            )?;
            let (too_short, templated) = (benchmark.too_short, benchmark.templated);
            Ok(Judged { removals: findings.finish()?.0, spared, examples, too_short, templated })
        })
    }
}

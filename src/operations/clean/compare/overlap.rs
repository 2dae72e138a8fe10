//! The stage of `decontaminate`.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::findings::FindingsWriter;
use super::plan::{Compared, ComparisonPlan};
use crate::error::Result;
use crate::shuffle::PartitionedFile;
use crate::stages::{Coordinator, Stage, Task};
use crate::store::Store;

const MAX_KEPT_EXAMPLES: usize = 5;

pub fn run(
    stages: &mut Coordinator,
    plan: &ComparisonPlan,
    matches: Vec<PartitionedFile>,
) -> Result<Compared> {
    let benchmark = plan.comparison().against().expect("the step requires it");
    let Judged { removals, kept, kept_examples, too_short, templated } =
        stages.run_one(&JudgeOverlap { plan: plan.clone(), matches })?;
    let mut warnings = Vec::new();
    if too_short > 0 {
        warnings.push(format!(
            "`decontaminate` did not look for {too_short} items of `{benchmark}`, which have under \
             `min_words` words or 16 letters."
        ));
    }
    if templated > 0 {
        warnings.push(format!(
            "`decontaminate` took text that {templated} items of `{benchmark}` share with others \
             for a template, and did not look for it. If those are variants of a question, raise \
             `max_items`."
        ));
    }
    if kept > 0 {
        warnings.push(format!(
            "`decontaminate` kept {kept} documents that overlap `{benchmark}` too little, or only \
             in text that over `max_documents` hold. The first are at the positions {}.",
            kept_examples.iter().join(", ")
        ));
    }
    Ok(Compared { duplicates: removals.into_iter().collect(), clusters: None, warnings })
}

/// Counts the documents that hold each of the benchmark's n-grams, and then judges each of them.
#[derive(Serialize, Deserialize)]
pub struct JudgeOverlap {
    plan: ComparisonPlan,
    /// Holds the number and the n-grams of each document that has any.
    matches: Vec<PartitionedFile>,
}

#[derive(Serialize, Deserialize)]
pub struct Judged {
    removals: Option<PartitionedFile>,
    /// Counts the documents that have some of the n-grams and still stay.
    kept: u64,
    kept_examples: BTreeSet<u64>,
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
        let benchmark = self.plan.benchmark(store)?.expect("the step has one");
        Ok(move |task: &mut Task| {
            let mut document_counts = vec![0u32; benchmark.ngram_count()];
            self.each_match(store, |_, ngrams| {
                for ngram in ngrams {
                    let count = &mut document_counts[ngram as usize];
                    *count = count.saturating_add(1);
                }
                Ok(())
            })?;

            let judge = benchmark.judge(&document_counts);
            let mut findings = FindingsWriter::new(&self.plan, task)?;
            let mut kept = 0;
            let mut kept_examples = BTreeSet::new();
            self.each_match(store, |number, ngrams| {
                if let Some(item) = judge.overlap(&ngrams) {
                    return findings.remove(number, item.position, item.id, item.share);
                }
                kept += 1;
                kept_examples.insert(number - self.plan.first_own);
                if kept_examples.len() > MAX_KEPT_EXAMPLES {
                    kept_examples.pop_last();
                }
                Ok(())
            })?;
            Ok(Judged {
                removals: findings.finish()?.duplicates,
                kept,
                kept_examples,
                too_short: benchmark.too_short,
                templated: benchmark.templated,
            })
        })
    }
}

impl JudgeOverlap {
    fn each_match(
        &self,
        store: &Store,
        mut visit: impl FnMut(u64, Vec<u32>) -> Result<()>,
    ) -> Result<()> {
        PartitionedFile::read(store, &self.matches, 0, |(number, ngrams), _| visit(number, ngrams))
    }
}

//! The phases of `decontaminate`.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::decisions::DecisionWriter;
use super::{Collect, Collected, CorpusStep, Decided, Decisions, Plan, each_batch};
use crate::clean::overlap::Benchmark;
use crate::clean::steps::Decontaminate;
use crate::clean::{Against, Judge, Rejection, Verdict};
use crate::error::Result;
use crate::operations::shared::StageRunner;
use crate::shuffle::PartitionedFile;
use crate::stages::{Coordinator, Stage, Task};
use crate::store::Store;

const MAX_KEPT_EXAMPLES: usize = 5;

impl CorpusStep for Decontaminate {
    fn stages() -> Vec<StageRunner> {
        vec![StageRunner::of::<JudgeOverlap>()]
    }

    fn partitions(&self, _: &Plan) -> usize {
        1
    }

    fn collect<'a>(&'a self, plan: &'a Plan, store: &Store) -> Result<Collect<'a>> {
        let benchmark = Benchmark::read(store, &plan.against.corpus, self)?;
        Ok(each_batch(move |pages, _, records| {
            pages.iter().try_for_each(|page| match benchmark.find(page.text) {
                found if found.is_empty() => Ok(()),
                found => records.write(0, &(page.position, found)),
            })
        }))
    }

    fn decide(&self, plan: &Plan, own: Collected, stages: &mut Coordinator) -> Result<Decided> {
        let stage = JudgeOverlap { plan: plan.clone(), step: self.clone(), matches: own.records };
        let judged = stages.run_one(&stage)?;
        let warnings = warnings(&judged, &self.against);
        Ok(Decided { decisions: Vec::from_iter(judged.removals), warnings, ..Decided::default() })
    }

    fn apply<'a>(&'a self, _: &'a Plan, decisions: Decisions<'a>) -> Result<Judge<'a>> {
        decisions.judge(|_, removals| removals.next().map_or(Verdict::Keep, Verdict::Remove))
    }
}

fn warnings(judged: &Judged, benchmark: &Against) -> Vec<String> {
    let &Judged { kept, ref kept_examples, too_short, templated, .. } = judged;
    let mut warnings = Vec::new();
    if too_short > 0 {
        warnings.push(format!(
            "`decontaminate` did not look for {too_short} items of {benchmark}, which have under \
             `min_words` words or 16 letters."
        ));
    }
    if templated > 0 {
        warnings.push(format!(
            "`decontaminate` took text that {templated} items of {benchmark} share with others \
             for a template, and did not look for it. If those are variants of a question, raise \
             `max_items`."
        ));
    }
    if kept > 0 {
        warnings.push(format!(
            "`decontaminate` kept {kept} documents that overlap {benchmark} too little, or only \
             in text that over `max_documents` hold. The first are at the positions {}.",
            kept_examples.iter().join(", ")
        ));
    }
    warnings
}

/// Counts the documents that hold each of the benchmark's n-grams, and then judges each of them.
#[derive(Serialize, Deserialize)]
struct JudgeOverlap {
    plan: Plan,
    step: Decontaminate,
    /// Holds the position and the n-grams of each document that has any.
    matches: Vec<PartitionedFile>,
}

#[derive(Serialize, Deserialize)]
struct Judged {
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
        let benchmark = Benchmark::read(store, &self.plan.against.corpus, &self.step)?;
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
            let mut removals = DecisionWriter::new(&self.plan, task)?;
            let mut kept = 0;
            let mut kept_examples = BTreeSet::new();
            self.each_match(store, |position, ngrams| {
                if let Some(item) = judge.overlap(&ngrams) {
                    let of = self.plan.document_ref(item.position, item.id.into());
                    return removals.write(
                        position,
                        Rejection::duplicate("benchmark_overlap", of, item.share),
                    );
                }
                kept += 1;
                kept_examples.insert(position);
                if kept_examples.len() > MAX_KEPT_EXAMPLES {
                    kept_examples.pop_last();
                }
                Ok(())
            })?;
            Ok(Judged {
                removals: removals.finish()?,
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
        PartitionedFile::read(store, &self.matches, 0, |(position, ngrams), _| {
            visit(position, ngrams)
        })
    }
}

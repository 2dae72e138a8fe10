//! The stages of `substring_dedup`, after the pass that hashed the spans.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::clean::CleanedSlice;
use crate::clean::repetition::passages::{PassageRule, Span, SpanOutcome, SpanText};
use crate::error::Result;
use crate::operations::clean::corpus_steps::Plan;
use crate::operations::clean::corpus_steps::decisions::DecisionWriter;
use crate::operations::shared::{COPYING, reserve_for_documents, text_bytes};
use crate::shuffle::PartitionedFile;
use crate::stages::{Stage, Task};
use crate::store::Store;

/// Cuts the spans that are copies, and asks the slices for those that must be compared.
#[derive(Serialize, Deserialize)]
pub struct MatchSpans {
    pub plan: Plan,
    pub rule: PassageRule,
    pub spans: Vec<PartitionedFile>,
    /// Holds the document number at which each slice ends, those of `against` included.
    pub slice_ends: Vec<u64>,
}

impl Stage for MatchSpans {
    const NAME: &'static str = "match_spans";
    const UNIT: &'static str = "tasks";
    /// Holds the cuts, and the spans that are wanted.
    type Output = (Option<PartitionedFile>, Option<PartitionedFile>);

    fn sizes(&self) -> Vec<u64> {
        vec![1; self.plan.partitions()]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let budget = task.budget.for_long_sort();
            let spans =
                PartitionedFile::sorted(store, &self.spans, task.index, budget, Span::clone)?;
            let mut cuts = DecisionWriter::new(&self.plan, task)?;
            let mut wanted = task.create_partitioned("wanted", self.slice_ends.len())?;
            self.rule.match_spans(spans, |outcome| match outcome {
                SpanOutcome::Cut(number, cut) => cuts.write(number - self.plan.first_own, cut),
                SpanOutcome::Compare(span) => {
                    let slice = self.slice_ends.partition_point(|end| *end <= span.place.number);
                    wanted.write(slice, &span)
                }
            })?;
            Ok((cuts.finish()?, wanted.finish()?))
        })
    }
}

/// Reads the text of the wanted spans, and writes it to the partitions of their minimizers.
#[derive(Serialize, Deserialize)]
pub struct GatherSpans {
    pub plan: Plan,
    pub slices: Vec<CleanedSlice>,
    pub wanted: Vec<PartitionedFile>,
}

impl Stage for GatherSpans {
    const NAME: &'static str = "gather_spans";
    const UNIT: &'static str = "bytes";
    type Output = Option<PartitionedFile>;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(self.slices.iter().map(|slice| &slice.documents))
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            reserve_for_documents(task, self.slices.iter().map(|slice| &slice.documents), COPYING)?;
            let slice = &self.slices[task.index];
            let budget = task.budget.for_long_sort();
            let order = |span: &Span| span.place;
            let mut wanted =
                PartitionedFile::sorted(store, &self.wanted, task.index, budget, order)?.peekable();
            if wanted.peek().is_none() {
                return Ok(None);
            }
            let mut texts = self.plan.record_writer(task)?;
            slice.scan(store, |_, batch| {
                for page in batch.pages() {
                    let number = self.plan.first_number(slice) + page.position;
                    let is_due = |span: &Result<Span>| {
                        span.as_ref().map_or(true, |span| span.place.number == number)
                    };
                    for span in wanted.peeking_take_while(is_due) {
                        let text = span?.with_text(page.text);
                        texts.write_by_hash(text.span.minimizer, &text)?;
                    }
                }
                task.advance(batch.text_bytes());
                Ok(())
            })?;
            texts.finish()
        })
    }
}

/// Compares the windows of the spans that share a minimizer.
#[derive(Serialize, Deserialize)]
pub struct MatchWindows {
    pub plan: Plan,
    pub rule: PassageRule,
    pub texts: Vec<PartitionedFile>,
}

impl Stage for MatchWindows {
    const NAME: &'static str = "match_windows";
    const UNIT: &'static str = "tasks";
    type Output = Option<PartitionedFile>;

    fn sizes(&self) -> Vec<u64> {
        vec![1; self.plan.partitions()]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let budget = task.budget.divided_by(2).for_long_sort();
            let order = |text: &SpanText| text.span;
            let mut texts =
                PartitionedFile::sorted(store, &self.texts, task.index, budget.clone(), order)?
                    .peekable();
            let mut cuts = DecisionWriter::new(&self.plan, task)?;
            while let Some(first) = texts.next().transpose()? {
                let minimizer = first.span.minimizer;
                let others = texts.peeking_take_while(|text| {
                    text.as_ref().map_or(true, |text| text.span.minimizer == minimizer)
                });
                let group = [Ok(first)].into_iter().chain(others);
                self.rule.match_windows(group, &budget, |number, cut| {
                    cuts.write(number - self.plan.first_own, cut)
                })?;
            }
            cuts.finish()
        })
    }
}

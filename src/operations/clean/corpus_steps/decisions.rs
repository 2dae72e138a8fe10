//! Carries decisions from the tasks that make them to the slices that hold their documents.

use std::marker::PhantomData;

use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Plan;
use crate::clean::{Judge, Page, Redactor, StepTally, Verdict};
use crate::error::Result;
use crate::shuffle::{MemoryBudget, PartitionWriter, PartitionedFile};
use crate::stages::Task;
use crate::store::Store;

/// Each step has its own type `D` of decision.
pub struct DecisionWriter<'a, D> {
    slice_ends: &'a [u64],
    writer: PartitionWriter,
    decisions: PhantomData<fn(D)>,
}

impl<'a, D: Serialize> DecisionWriter<'a, D> {
    pub fn new(plan: &'a Plan, task: &mut Task) -> Result<Self> {
        let writer = task.create_partitioned("decisions", plan.slice_ends.len())?;
        Ok(Self { slice_ends: &plan.slice_ends, writer, decisions: PhantomData })
    }

    pub fn write(&mut self, position: u64, decision: D) -> Result<()> {
        let slice = self.slice_ends.partition_point(|end| *end <= position);
        self.writer.write(slice, &(position, decision))
    }

    pub fn finish(self) -> Result<Option<PartitionedFile>> {
        self.writer.finish()
    }
}

/// The decisions about the documents of one slice.
pub struct Decisions<'a> {
    pub store: &'a Store,
    pub files: &'a [PartitionedFile],
    pub slice: usize,
    pub budget: MemoryBudget,
    pub redactor: Redactor,
}

impl<'a> Decisions<'a> {
    /// Makes a judge that gives `apply` each page with its decisions. A page may have none, or
    /// several, whose order must not matter.
    pub fn judge<D: Serialize + DeserializeOwned + 'a>(
        self,
        mut apply: impl FnMut(&Page, &mut dyn Iterator<Item = D>) -> Verdict + 'a,
    ) -> Result<Judge<'a>> {
        self.judge_and_count(move |page, decisions, _| apply(page, decisions))
    }

    /// Does the same, and lets `apply` add to the step's tally.
    pub fn judge_and_count<D: Serialize + DeserializeOwned + 'a>(
        self,
        mut apply: impl FnMut(&Page, &mut dyn Iterator<Item = D>, &mut StepTally) -> Verdict + 'a,
    ) -> Result<Judge<'a>> {
        let Self { store, files, slice, budget, .. } = self;
        let order = |(position, _): &(u64, D)| *position;
        let mut sorted = PartitionedFile::sorted(store, files, slice, budget, order)?.peekable();
        let mut judge = move |page: &Page, tally: &mut StepTally| {
            let is_due = |next: &Result<(u64, D)>| {
                next.as_ref().map_or(true, |(position, _)| *position == page.position)
            };
            sorted.peeking_take_while(is_due).process_results(|own| {
                let mut decisions = own.map(|(_, decision)| decision);
                let verdict = apply(page, &mut decisions, tally);
                decisions.for_each(drop);
                verdict
            })
        };
        Ok(Box::new(move |pages, tally| pages.iter().map(|page| judge(page, tally)).collect()))
    }
}

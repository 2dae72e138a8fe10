//! The steps that need the whole corpus. Each has a folder here, in which it implements
//! [`CorpusStep`], and a line in the list at the end of this file.

mod collector;
mod decisions;
mod decontaminate;
mod deletions;
mod duplicates;
mod exact_dedup;
mod line_dedup;
mod near_dedup;
mod plan;
mod ranking;
mod semantic_dedup;
mod substring_dedup;

use itertools::Itertools;

use collector::{Collect, each_batch};
pub use decisions::Decisions;
pub use duplicates::{Sign, Signing};
pub use plan::Plan;

use crate::clean::dedup::Clusters;
use crate::clean::{CleanedSlice, GroupTally, Judge, Step, steps};
use crate::error::Result;
use crate::operations::shared::StageRunner;
use crate::shuffle::PartitionedFile;
use crate::stages::Coordinator;
use crate::store::Store;

/// A step's three phases. Neither `collect` nor `apply` scans the corpus by itself: the one ends
/// the pass of the steps before, and the other begins the pass of the steps after. Those passes
/// also see to `when`, `flag` and the ledger.
pub trait CorpusStep {
    /// Lists the stages that `decide` may run.
    fn stages() -> Vec<StageRunner>
    where
        Self: Sized;

    /// Returns how many partitions `collect` writes to.
    fn partitions(&self, plan: &Plan) -> usize;

    /// Loads what all tasks of a process need, and returns what makes their collectors.
    fn collect<'a>(&'a self, plan: &'a Plan, store: &Store) -> Result<Collect<'a>>;

    /// Runs the stages that turn what was collected into decisions about documents.
    fn decide(
        &self,
        plan: &Plan,
        collected: Collected,
        stages: &mut Coordinator,
    ) -> Result<Decided>;

    /// Returns the judge that carries out one slice's decisions. Like any judge, it may change the
    /// text, set fields or remove.
    fn apply<'a>(&'a self, plan: &'a Plan, decisions: Decisions<'a>) -> Result<Judge<'a>>;
}

pub struct Collected {
    pub records: Vec<PartitionedFile>,
    /// Holds the documents as they reached the step, for one that must read some of them again.
    pub slices: Vec<CleanedSlice>,
}

#[derive(Default)]
pub struct Decided {
    /// These files have a partition for each slice.
    pub decisions: Vec<PartitionedFile>,
    pub clusters: Option<Clusters>,
    pub groups: Vec<GroupTally>,
    pub warnings: Vec<String>,
}

macro_rules! corpus_steps {
    ($($step:ident,)*) => {
        fn phases_of(step: &Step) -> &dyn CorpusStep {
            match step {
                $(Step::$step(step) => &step.settings,)*
                _ => unreachable!("a step that needs the whole corpus is in this list"),
            }
        }

        pub fn stages() -> Vec<StageRunner> {
            let all = [$(<steps::$step as CorpusStep>::stages(),)*].into_iter().flatten();
            all.unique_by(|stage| stage.type_id).collect()
        }
    };
}

corpus_steps! {
    ExactDedup,
    NearDedup,
    Decontaminate,
    Quantile,
    Sample,
    LineDedup,
    SubstringDedup,
    SemanticDedup,
}

//! Turns the duplicates that a task finds into decisions.

use serde::{Deserialize, Serialize};

use super::count_field;
use crate::clean::dedup::{ClusterTally, Original};
use crate::error::Result;
use crate::operations::clean::corpus_steps::decisions::DecisionWriter;
use crate::operations::clean::corpus_steps::{Decided, Plan};
use crate::shuffle::PartitionedFile;
use crate::stages::Task;

#[derive(Serialize, Deserialize)]
pub(super) enum Finding {
    DuplicateOf {
        number: u64,
        id: String,
        similarity: f64,
    },
    /// This many more documents are in the kept document's cluster.
    Copies(u64),
}

#[derive(Serialize, Deserialize)]
pub struct Findings {
    decisions: Option<PartitionedFile>,
    clusters: ClusterTally,
}

impl Findings {
    pub fn merge(all: Vec<Self>, plan: &Plan) -> Decided {
        let mut decisions = Vec::new();
        let mut clusters = ClusterTally::default();
        for found in all {
            decisions.extend(found.decisions);
            clusters.merge(found.clusters);
        }
        let clusters = Some(clusters.finish(|number, id| plan.document_ref(number, id)));
        Decided { decisions, clusters, ..Decided::default() }
    }
}

pub struct FindingsWriter<'a> {
    plan: &'a Plan,
    writer: DecisionWriter<'a, Finding>,
    clusters: ClusterTally,
}

impl<'a> FindingsWriter<'a> {
    pub fn new(plan: &'a Plan, task: &mut Task) -> Result<Self> {
        Ok(Self {
            plan,
            writer: DecisionWriter::new(plan, task)?,
            clusters: ClusterTally::default(),
        })
    }

    /// Marks document `number`, which stands for `weight` documents, as a duplicate.
    pub fn duplicate(&mut self, number: u64, weight: u64, original: &Original) -> Result<()> {
        self.clusters.add(original);
        let first_own = self.plan.first_own;
        if original.number >= first_own && count_field(self.plan.step()).is_some() {
            self.writer.write(original.number - first_own, Finding::Copies(weight))?;
        }
        let finding = Finding::DuplicateOf {
            number: original.number,
            id: original.id.clone(),
            similarity: original.similarity,
        };
        self.writer.write(number - first_own, finding)
    }

    pub fn finish(self) -> Result<Findings> {
        Ok(Findings { decisions: self.writer.finish()?, clusters: self.clusters })
    }
}

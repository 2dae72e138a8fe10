//! The stages that compare documents, between one pass and the next.

mod against;
mod exact;
mod findings;
mod near;
mod overlap;
mod plan;

pub use plan::{Compared, ComparisonPlan};

use self::against::KeyAgainst;
use self::exact::MatchKeys;
use crate::clean::dedup::ClusterTally;
use crate::clean::{CleanedSlice, Comparison};
use crate::error::Result;
use crate::operations::shared::{StageRunner, TARGET_TASKS};
use crate::shuffle::PartitionedFile;
use crate::stages::Coordinator;

pub fn stages() -> Vec<StageRunner> {
    vec![
        StageRunner::of::<KeyAgainst>(),
        StageRunner::of::<MatchKeys>(),
        StageRunner::of::<near::Bands>(),
        StageRunner::of::<near::Connect>(),
        StageRunner::of::<near::Gather>(),
        StageRunner::of::<near::Check>(),
        StageRunner::of::<overlap::JudgeOverlap>(),
    ]
}

/// Compares the corpus's `own` slices as a pass left them, by the `keys` that the pass wrote.
pub fn run(
    stages: &mut Coordinator,
    plan: &ComparisonPlan,
    own: Vec<CleanedSlice>,
    mut keys: Vec<PartitionedFile>,
) -> Result<Compared> {
    if let Comparison::Overlap(_) = plan.comparison() {
        return overlap::run(stages, plan, keys);
    }
    let key_against = KeyAgainst { plan: plan.clone(), slices: plan.against.divide(TARGET_TASKS) };
    keys.extend(stages.run(&key_against)?.into_iter().flatten());
    let findings = if let Comparison::Near(step) = plan.comparison() {
        let slices = key_against.slices.into_iter().map(CleanedSlice::against).chain(own);
        near::run(stages, plan, step, slices.collect(), keys)?
    } else {
        stages.run(&MatchKeys { plan: plan.clone(), keys })?
    };

    let mut duplicates = Vec::new();
    let mut clusters = ClusterTally::default();
    for found in findings {
        duplicates.extend(found.duplicates);
        clusters.merge(found.clusters);
    }
    let clusters = Some(clusters.finish(|number, id| plan.document_ref(number, id)));
    Ok(Compared { duplicates, clusters, warnings: Vec::new() })
}

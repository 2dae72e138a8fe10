//! The phases of `near_dedup`.

#[cfg(feature = "gpu")]
mod on_gpu;
mod stages;

use self::stages::{Bands, Check, Connect, Gather};
use super::duplicates::{Clustering, CollectAgainst, Findings};
use super::{Collect, Collected, CorpusStep, Decided, Decisions, Plan, each_batch};
use crate::clean::Judge;
use crate::clean::dedup::{BandKey, Signer};
use crate::clean::steps::NearDedup;
use crate::error::Result;
use crate::operations::shared::StageRunner;
use crate::stages::Coordinator;
use crate::store::Store;

impl CorpusStep for NearDedup {
    fn stages() -> Vec<StageRunner> {
        vec![
            StageRunner::of::<CollectAgainst>(),
            StageRunner::of::<Bands>(),
            StageRunner::of::<Connect>(),
            StageRunner::of::<Gather>(),
            StageRunner::of::<Check>(),
        ]
    }

    fn partitions(&self, plan: &Plan) -> usize {
        plan.partitions_for(self.banding().bands as u64)
    }

    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    fn collect<'a>(&'a self, plan: &'a Plan, _: &Store) -> Result<Collect<'a>> {
        #[cfg(feature = "gpu")]
        if plan.uses_gpu() {
            return Ok(on_gpu::collect(self));
        }
        let banding = self.banding();
        Ok(each_batch(move |pages, offset, records| {
            let mut shingler = self.shingler();
            let mut signer = Signer::new(banding);
            pages.iter().try_for_each(|page| {
                let number = offset + page.position;
                let mut keys = signer.band_keys(shingler.shingles(self.compared(page.text)));
                keys.try_for_each(|key| records.write_by_hash(key, &BandKey { key, number }))
            })
        }))
    }

    fn decide(&self, plan: &Plan, own: Collected, stages: &mut Coordinator) -> Result<Decided> {
        let Collected { records, slices } = CollectAgainst::run(plan, own, stages)?;
        Ok(Findings::merge(stages::run(stages, plan, self, slices, records)?, plan))
    }

    fn apply<'a>(&'a self, plan: &'a Plan, decisions: Decisions<'a>) -> Result<Judge<'a>> {
        Clustering::new(plan, &self.keep).apply("near_duplicate", decisions)
    }
}

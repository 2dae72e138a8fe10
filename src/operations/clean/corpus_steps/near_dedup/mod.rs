//! The phases of `near_dedup`.

#[cfg(feature = "gpu")]
mod on_gpu;
mod stages;

use self::stages::{Bands, Check, Connect, Gather};
use super::collector::Collector;
use super::duplicates::{Clustering, FilterKeys, Findings, LookUpKeys, Sign, Signing};
use super::{Collect, Collected, CorpusStep, Decided, Decisions, Plan};
use crate::clean::dedup::BandKey;
use crate::clean::steps::NearDedup;
use crate::clean::{Judge, Page};
use crate::error::Result;
use crate::operations::shared::StageRunner;
use crate::shuffle::PartitionWriter;
use crate::stages::Coordinator;
use crate::store::Store;

impl CorpusStep for NearDedup {
    fn stages() -> Vec<StageRunner> {
        vec![
            StageRunner::of::<FilterKeys>(),
            StageRunner::of::<LookUpKeys>(),
            StageRunner::of::<Bands>(),
            StageRunner::of::<Connect>(),
            StageRunner::of::<Gather>(),
            StageRunner::of::<Check>(),
        ]
    }

    fn partitions(&self, plan: &Plan) -> usize {
        plan.partitions_for_keys(self.banding().bands as u64)
    }

    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    fn collect<'a>(&'a self, plan: &'a Plan, _: &Store) -> Result<Collect<'a>> {
        #[cfg(feature = "gpu")]
        if plan.uses_gpu() {
            return Ok(on_gpu::collect(self));
        }
        let signing = Signing::Near(self);
        Ok(Box::new(move || Box::new(CpuSigning { sign: signing.signer(), keys: Vec::new() })))
    }

    fn decide(&self, plan: &Plan, own: Collected, stages: &mut Coordinator) -> Result<Decided> {
        let Collected { records, slices } = LookUpKeys::run(plan, own, stages)?;
        Ok(Findings::merge(stages::run(stages, plan, self, slices, records)?, plan))
    }

    fn apply<'a>(&'a self, plan: &'a Plan, decisions: Decisions<'a>) -> Result<Judge<'a>> {
        Clustering::new(plan, &self.keep).apply("near_duplicate", decisions)
    }
}

struct CpuSigning<'a> {
    sign: Sign<'a>,
    keys: Vec<BandKey>,
}

impl Collector for CpuSigning<'_> {
    fn collect(
        &mut self,
        pages: &[Page],
        offset: u64,
        records: &mut PartitionWriter,
    ) -> Result<()> {
        let mut keys = Vec::new();
        for page in pages {
            (self.sign)(page, &mut keys);
            for key in keys.drain(..) {
                let record = BandKey { key, number: offset + page.position };
                records.write_by_hash(key, &record)?;
                self.keys.push(record);
            }
        }
        Ok(())
    }

    fn take_keys(&mut self) -> Vec<BandKey> {
        std::mem::take(&mut self.keys)
    }
}

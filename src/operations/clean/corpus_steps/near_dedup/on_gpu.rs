//! Collects the band keys of `near_dedup` on a GPU.

use std::sync::Arc;

use crate::clean::Page;
use crate::clean::dedup::gpu::{Gpu, GpuSigner};
use crate::clean::dedup::{BandKey, Signer};
use crate::clean::steps::NearDedup;
use crate::error::Result;
use crate::operations::clean::corpus_steps::collector::{Collect, Collector};
use crate::shuffle::PartitionWriter;

struct OnGpu<'a> {
    step: &'a NearDedup,
    signer: GpuSigner,
    keys: Vec<BandKey>,
    written: Vec<BandKey>,
}

pub fn collect(step: &NearDedup) -> Collect<'_> {
    let gpu = Gpu::open().map(Arc::new).map_err(|error| format!("{error:#}"));
    if let Ok(gpu) = &gpu {
        eprintln!("Signatures are computed on {}.", gpu.name());
    }
    Box::new(move || {
        let signer = GpuSigner::new(gpu.clone(), step.shingler(), Signer::new(step.banding()));
        Box::new(OnGpu { step, signer, keys: Vec::new(), written: Vec::new() })
    })
}

impl OnGpu<'_> {
    fn write(&mut self, records: &mut PartitionWriter) -> Result<()> {
        self.keys.iter().try_for_each(|key| records.write_by_hash(key.key, key))?;
        self.written.append(&mut self.keys);
        Ok(())
    }
}

impl Collector for OnGpu<'_> {
    fn collect(
        &mut self,
        pages: &[Page],
        offset: u64,
        records: &mut PartitionWriter,
    ) -> Result<()> {
        for page in pages {
            self.signer.add(offset + page.position, self.step.compared(page.text), &mut self.keys);
        }
        self.write(records)
    }

    fn finish(&mut self, records: &mut PartitionWriter) -> Result<Option<String>> {
        self.signer.finish(&mut self.keys);
        self.write(records)?;
        Ok(self.signer.failure().map(|why| {
            format!("A worker's GPU failed ({why}), so `near_dedup` went on with the processor.")
        }))
    }

    fn take_keys(&mut self) -> Vec<BandKey> {
        std::mem::take(&mut self.written)
    }
}

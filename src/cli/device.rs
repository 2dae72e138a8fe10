//! Defines `--device`, and checks at the start that a GPU is there.

use anyhow::{Result, ensure};

use crate::models::Device;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum DeviceChoice {
    /// The processor, unless `--slurm-gpus` asks for GPUs.
    #[default]
    Auto,
    Cpu,
    /// It needs a build with the Cargo feature `gpu` or `cuda`.
    Gpu,
}

impl DeviceChoice {
    /// `auto` does not look for a GPU, since no measurement says on which ones it would be faster.
    pub fn device(self, has_slurm_gpus: bool) -> Result<Device> {
        ensure!(self != Self::Cpu || !has_slurm_gpus, "--slurm-gpus does not go with --device cpu");
        if self != Self::Gpu && !has_slurm_gpus {
            return Ok(Device::Cpu);
        }
        ensure!(
            cfg!(any(feature = "gpu", feature = "cuda")),
            "this build cannot use a GPU; build it with `--features gpu`, or with `gpu,cuda`"
        );
        Ok(Device::Gpu)
    }
}

/// Fails unless each back end of this build finds a GPU on this machine.
pub fn check_gpu() -> Result<()> {
    #[cfg(feature = "gpu")]
    crate::clean::dedup::gpu::Gpu::open()?;
    #[cfg(feature = "cuda")]
    candle_core::Device::new_cuda(0)?;
    Ok(())
}

//! Where the heavy arithmetic runs.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Device {
    #[default]
    Cpu,
    Gpu,
}

impl Device {
    /// Returns whether `near_dedup` computes its signatures on a GPU.
    pub fn signs_on_gpu(self) -> bool {
        self == Self::Gpu && cfg!(feature = "gpu")
    }

    pub fn runs_bert_on_gpu(self) -> bool {
        self == Self::Gpu && cfg!(feature = "cuda")
    }
}

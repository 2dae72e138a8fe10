//! MinHash signatures on a GPU, through Vulkan. They are the same as the processor's.

mod device;
mod signer;

pub use device::Gpu;
pub use signer::GpuSigner;

#[cfg(test)]
mod tests;

//! Adapts a pretrained model's tokenizer to other text, and maps one vocabulary onto another.

mod base;
mod extend;
mod marks;
mod prune;
mod resize;
mod transfer;

pub use base::Base;
pub use transfer::transfer_sources;

#[cfg(test)]
mod tests;

//! Moves a model folder, as `transformers` saves it, onto another tokenizer.

mod config;
mod read;
mod tokenizer;
mod transfer;
mod weights;

pub use read::read_tokenizer;
pub use transfer::{TransferReport, transfer};

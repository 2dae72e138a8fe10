//! Blends sources to a budget of tokens: what each must give, which of its documents, and in what
//! order.
//!
//! Each source has a pool of documents for each split. Every copy of a document has a seeded rank,
//! and a pool is drawn from its lowest ranks on, so only what may be needed is encoded.

mod fim;
mod order;
mod pool;
mod quotas;
mod select;
mod source_stats;

pub use fim::{Fim, FimEncoder};
pub use order::{assign_copies, in_blended_order, order_rows, spread_copies};
pub use pool::{Pool, PoolSize, Ranks, WHOLE};
pub use quotas::{Balance, Quotas, Supply};
pub use select::{Candidate, Draw, Selection};
pub use source_stats::SourceStats;

#[cfg(test)]
mod tests;

//! The small pieces that pages are made of.

mod difference;
mod figures;
mod numbers;
mod tables;
mod texts;

pub use difference::difference;
pub use figures::{Figures, every_figure, records, side_by_side};
pub use numbers::{count, decimal, figure, percent, share, size};
pub(crate) use tables::cells;
pub use tables::{bar, facts, table};
pub use texts::{heading, message, removal, removal_cause, text, word};

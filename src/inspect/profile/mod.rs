//! Describes a corpus's fields exactly. Tasks count each value, and the counts are sorted and read
//! once, so memory does not grow with the number of distinct values.

mod counter;
mod figures;
mod record;
mod summary;

pub use counter::{Counter, Scope};
pub use figures::{Distribution, FieldProfile, Profile, ValueCount};
pub use record::{Column, Item, Record};
pub use summary::{MAX_FIELDS, Summaries};

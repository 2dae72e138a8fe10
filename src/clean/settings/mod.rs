//! The types of the settings that several steps have.

mod against;
mod field_name;
mod options;
mod share;

pub use against::Against;
pub use field_name::FieldName;
pub use options::{StepOptions, WithOptions};
pub use share::Share;

//! SQL expressions over a document's `id`, `text` and fields. They give what DuckDB gives, except
//! that a value of the wrong type is NULL and is counted, where DuckDB would fail.

mod compile;
mod functions;
mod missing_fields;
mod node;
mod number;
mod operators;
mod parse;
mod pattern;
mod row;
mod source;
mod value;

pub use missing_fields::{MissingFields, wrong_type_warning};
pub use number::Number;
pub use pattern::ascii_classes;
pub use row::Row;
pub use source::{Expression, FieldExpression};
pub use value::Value;

#[cfg(test)]
mod tests;

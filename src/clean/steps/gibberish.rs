//! The step's settings are beside its classifiers.

pub use crate::clean::gibberish::Gibberish;

//! Recognizes text that is in no language, such as what was typed in a legacy font.
//!
//! Such text has words of ordinary length, so rules about words miss it. Two logistic regressions
//! tell it from real text: one on character n-grams, and one on a sentence transformer's embedding.

mod classifier;
pub mod logistic;
pub mod ngram;
mod projection;
mod weights;
pub mod windows;

pub use classifier::{Classifier, Method};
pub use projection::{Point, Specimens};
pub(super) use weights::SHIPPED;
pub use weights::Weights;

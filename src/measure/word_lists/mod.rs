//! Scores a tokenizer against lists of words that people have annotated.

mod cognitive;
mod morphology;
mod read;

pub use cognitive::{CognitiveScore, Stimulus, cognitive_score};
pub use morphology::{Alignment, GoldWord, alignment};
pub use read::{CognitiveSpec, MorphologySpec};

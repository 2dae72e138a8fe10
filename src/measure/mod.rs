//! Measures how well a tokenizer suits a corpus, and compares the tokenizers of a sweep.

mod groups;
mod metrics;
mod ranking_quality;
mod ratio;
mod summary;
pub mod sweep;
mod tally;
mod word_lists;
mod words;

pub use groups::{GroupTallies, MISSING_GROUP, group_documents};
pub use metrics::{Figures, Metrics};
pub use ranking_quality::{PrecisionRecall, auc_and_curve};
pub use ratio::ratio;
pub use summary::{Evaluation, Measured, Notes, Summary, Unused};
pub use tally::{Tallier, Tally};
pub use word_lists::{Alignment, CognitiveScore, CognitiveSpec, MorphologySpec};

//! Measures how well a tokenizer suits a corpus, and compares the tokenizers of a sweep.

mod digits;
mod groups;
mod metrics;
mod ranking_quality;
mod ratio;
mod summary;
pub mod sweep;
mod tally;
mod untrained;
mod word_lists;
mod words;

pub use digits::digit_consistency;
pub use groups::{GroupTallies, MISSING_GROUP, group_documents, group_of};
pub use metrics::{Figures, Metrics};
pub use ranking_quality::{PrecisionRecall, auc_and_curve};
pub use ratio::ratio;
pub use summary::{Evaluation, Measured, Notes, Summary, Unused};
pub use tally::{Tallier, Tally};
pub use untrained::{ListedToken, TokenList, Untrained};
pub use word_lists::{Alignment, CognitiveScore, CognitiveSpec, MorphologySpec};

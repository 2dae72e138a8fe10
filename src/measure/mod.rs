//! Measures how well a tokenizer suits a corpus, and compares the tokenizers of a sweep.

mod cognitive;
mod groups;
mod metrics;
mod morphology;
mod overlap;
mod pre_tokens;
mod ratio;
mod sizing;
mod tally;
mod words;

pub use cognitive::{CognitiveScore, Stimulus, cognitive_score};
pub use groups::{MISSING_GROUP, check_group_count, group_documents};
pub use metrics::{Figures, GroupMean, Metrics};
pub use morphology::{Alignment, GoldWord, alignment};
pub use overlap::{Overlap, TokenUse, saturation};
pub use pre_tokens::PreTokenTable;
pub use ratio::ratio;
pub use sizing::{ModelShape, REFERENCE_SIZES, SizeCost, Sizing};
pub use tally::{Tallier, Tally};

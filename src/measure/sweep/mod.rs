//! Measures the tokenizers of a sweep, and draws conclusions from the series that they form.

mod conclusions;
mod overlap;
mod point;
mod pre_tokens;
mod sizing;

pub use conclusions::{Recommendation, Saturation};
pub use overlap::{Overlap, TokenUse};
pub use point::{PointFigures, SweepPoint};
pub use pre_tokens::PreTokenTable;
pub use sizing::{ModelShape, REFERENCE_SIZES, SizeCost, Sizing};

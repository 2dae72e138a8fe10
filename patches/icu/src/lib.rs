//! Gives plsfix the one part of the `icu` crate that it imports.
//!
//! The real crate has no features to turn its calendars, collators and segmenters off. plsfix uses
//! only the normalizer, and the `repair` step tells it not to normalize.

pub use icu_normalizer as normalizer;

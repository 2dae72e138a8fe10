//! Scans of one text that the steps share. They know nothing of steps or their settings.

pub mod letters;
pub mod mojibake;
pub mod page;
pub mod script;
pub mod words;

//! Scans of one text that the steps share. They know nothing of steps or their settings.

pub mod citations;
pub mod code;
pub mod language;
pub mod language_code;
pub mod layout;
pub mod letters;
pub mod page;
pub mod script;
pub mod words;

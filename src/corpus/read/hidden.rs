//! Recognizes hidden files, such as `.env`, which hold settings and secrets rather than content.

pub const HIDDEN_REASON: &str = "it is hidden; set `hidden` to read such files";

/// Returns whether a file or folder with this name is hidden.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.') && name != "." && name != ".."
}

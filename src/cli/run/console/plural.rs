//! Puts a number before a noun.

use crate::pages::parts::count;

/// Returns `1 file` or `1,200 files`. The noun's plural must be formed with an `s`.
pub fn several(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

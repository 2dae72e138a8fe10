//! Recognizes the headings and code fences that rows of symbols mark.

use crate::clean::text::script;

/// Returns whether `rule` has about the length of `heading`.
fn fits(rule: &str, heading: &str) -> bool {
    let rule = rule.trim();
    let heading = heading.trim();
    // A Chinese character is two columns wide, and writers underline either way.
    let length = rule.chars().count();
    let narrow = heading.chars().count();
    let wide = narrow + script::count(heading, script::is_dense);
    let slack = 3.max(narrow / 4);
    !rule.contains(' ')
        && heading.contains(char::is_alphanumeric)
        && (narrow.saturating_sub(slack)..=wide + slack).contains(&length)
}

/// Returns whether the line at `index` underlines a heading, or overlines one that is underlined
/// alike.
pub fn marks_a_heading(lines: &[&str], index: usize) -> bool {
    let rule = lines[index];
    let overlines = matches!(
        lines[index..],
        [_, heading, below, ..] if below.trim() == rule.trim() && fits(rule, heading)
    );
    overlines || index.checked_sub(1).is_some_and(|before| fits(rule, lines[before]))
}

/// Returns the open code fence's character and length, once `line` has been read.
pub fn fence_after(
    line: &str,
    before: Option<&str>,
    open: Option<(char, usize)>,
) -> Option<(char, usize)> {
    let line = line.trim();
    let Some(mark) = line.chars().next().filter(|mark| matches!(mark, '`' | '~')) else {
        return open;
    };
    let info = line.trim_start_matches(mark);
    let length = line.len() - info.len();
    match open {
        Some((opened, min_length)) => {
            open.filter(|_| mark != opened || length < min_length || !info.is_empty())
        }
        // A long row of tildes is a rule, and a short one may underline a heading.
        None if mark == '~'
            && (length > 6
                || before.is_some_and(|heading| info.is_empty() && fits(line, heading))) =>
        {
            None
        }
        None => (length >= 3 && !info.contains(mark)).then_some((mark, length)),
    }
}

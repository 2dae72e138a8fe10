//! Finds private keys in PEM form: whole or cut short, in strings, comments or logs.
//!
//! Only a key's own lines are masked, never what stands between two markers. Lines become one
//! placeholder where nothing but quotation marks and comment markers separates them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::context::QUOTES;
use super::randomness::is_random;
use crate::clean::step::regex;

/// Caps what may stand between two lines of a key, such as the prefix of a log's line.
const MAX_GAP_BYTES: usize = 160;
/// A key's full lines have 64 or 70 characters, unless a program has wrapped them again.
const MIN_LINE_CHARS: usize = 32;

const MARKER: &str =
    r"-{4,5}\x20?(?:BEGIN|END)[\x20+A-Z0-9]{0,40}(?:PRIVATE|SECRET)[\x20+]+KEY[\x20+BLOCK]*-{4,5}";

/// Matches a marker, PuTTY's heading, or the base64 with which a private key begins: as PKCS #1,
/// PKCS #8, SEC 1, OpenSSH's format, or a whole PEM file.
static STARTS: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(
        r"(?x-u) {MARKER} | Private-Lines:\x20\d+
        | MII[\w+/]{{3}}IBAAK | MII[\w+/]{{3}}IBADANBgkqhkiG9w0BAQEFAAS
        | MHcCAQEE | MIGkAgEBBD | MIGHAgEAMBMGByqGSM49 | MC4CAQAwBQYDK2V | b3BlbnNzaC1rZXktdjE
        | LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFUR|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVEU)"
    ))
});
static PARTS: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?x)
        -{4,5}\x20?(?:BEGIN|END)[\x20+A-Z0-9]{1,60}-{4,5}
        | Proc-Type:\x20+4,+ENCRYPTED | DEK-Info:\x20+[A-Z0-9-]+,+[[:xdigit:]]+
        | (?:Version|Comment):\x20[^\n"']{0,80} | [+/]*[A-Za-z0-9][A-Za-z0-9+/]*=*"#,
    )
});
static ONLY_LAYOUT: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"^(?:[\s\\#/*>;%+,.&|=-]|<br ?/?>|[bru]?["'`])*$"#));

/// `decoded` is `text` with its escapes decoded in place.
pub fn find(text: &str, decoded: &str) -> Vec<Range<usize>> {
    let finder = Finder { text, decoded };
    let mut found = Vec::new();
    let mut searched = 0;
    while let Some(start) = STARTS.find_at(decoded, searched) {
        let parts = match start.as_str() {
            marker if marker.contains("END") && marker.starts_with('-') => {
                finder.parts_from(finder.first_line_before(searched..start.start()), None)
            }
            marker if marker.starts_with('-') => {
                finder.parts_from(start.end(), Some(start.range()))
            }
            heading if heading.contains(':') => finder.parts_from(start.end(), None),
            _ => finder.parts_from(start.start(), None),
        };
        searched = parts.last().map_or(0, |last| last.end).max(start.end());
        let groups = parts.chunk_by(|a, b| finder.is_layout(a.end..b.start));
        // A marker that stands by itself is no secret.
        let has_key = |group: &&[Range<usize>]| group.iter().any(|part| finder.is_base64(part));
        found
            .extend(groups.filter(has_key).map(|group| group[0].start..group[group.len() - 1].end));
    }
    found
}

struct Finder<'a> {
    text: &'a str,
    decoded: &'a str,
}

impl Finder<'_> {
    fn is_base64(&self, part: &Range<usize>) -> bool {
        !self.decoded[part.clone()].contains(['-', ':'])
    }

    /// Returns whether `gap` can go with the key and leave the string or comment around it whole.
    fn is_layout(&self, gap: Range<usize>) -> bool {
        let quotes: Vec<_> = self.text[gap.clone()].matches(QUOTES).collect();
        let is_balanced = matches!(quotes[..], [] | [_, _]) && quotes.first() == quotes.last();
        // After a comma comes another string, which may be the name of a field.
        let is_list = !quotes.is_empty() && self.text[gap.clone()].contains(',');
        is_balanced && !is_list && ONLY_LAYOUT.is_match(&self.decoded[gap])
    }

    /// Returns where the key begins that ends with `window`, and whose first marker is missing.
    fn first_line_before(&self, window: Range<usize>) -> usize {
        let mut chain: Option<Range<usize>> = None;
        for part in PARTS.find_iter(&self.decoded[window.clone()]) {
            let range = window.start + part.start()..window.start + part.end();
            if part.as_str().starts_with('-') {
                chain = None;
            } else if self.is_base64(&range) && is_line(part.as_str()) {
                let continued = chain.filter(|chain| range.start - chain.end <= MAX_GAP_BYTES);
                chain = Some(continued.map_or(range.start, |chain| chain.start)..range.end);
            }
        }
        chain
            .filter(|chain| window.end - chain.end <= MAX_GAP_BYTES)
            .map_or(window.end, |c| c.start)
    }

    /// Returns the markers, headers and lines of the key at `start`, or nothing if it has no line.
    fn parts_from(&self, start: usize, marker: Option<Range<usize>>) -> Vec<Range<usize>> {
        let mut parts = Vec::from_iter(marker);
        let mut has_line = false;
        // A short line is the last, and PGP has a checksum after it.
        let mut short_lines: Vec<Range<usize>> = Vec::new();
        let mut end = start;
        let mut searched = start;
        while let Some(part) = PARTS.find_at(self.decoded, searched)
            && part.start() - end <= MAX_GAP_BYTES
        {
            searched = part.end();
            let follows_directly = self.is_layout(end..part.start());
            let value = part.as_str();
            if value.starts_with('-') {
                if has_line && value.contains("END") {
                    parts.extend(short_lines.drain(..).chain([part.range()]));
                }
                break;
            } else if !self.is_base64(&part.range()) {
                if has_line || !follows_directly {
                    continue;
                }
                parts.push(part.range());
            } else if is_line(value) || (follows_directly && is_plain_line(value)) {
                has_line = true;
                short_lines.clear();
                parts.push(part.range());
            } else if has_line && self.is_short_line(part.range(), follows_directly) {
                if short_lines.len() == 2 {
                    break;
                }
                short_lines.push(part.range());
            } else {
                continue;
            }
            end = part.end();
        }
        // Without the last marker, a short line may as well be the first word of something else.
        let is_surely_key = |line: &Range<usize>| {
            let value = &self.decoded[line.clone()];
            is_random(value) || (value.ends_with('=') && value.len().is_multiple_of(4))
        };
        parts.extend(short_lines.into_iter().take(1).filter(is_surely_key));
        if has_line { parts } else { Vec::new() }
    }

    fn is_short_line(&self, part: Range<usize>, follows_directly: bool) -> bool {
        let before = self.decoded[..part.start].chars().next_back().unwrap_or('\n');
        let after = self.decoded[part.end..].chars().next().unwrap_or('\n');
        let value = &self.decoded[part];
        let ends_line =
            matches!(after, '\n' | '\r') || (QUOTES.contains(&after) && before == after);
        let is_padded = value.len().is_multiple_of(4) && (value.ends_with('=') || is_mixed(value));
        (follows_directly && !matches!(after, '(' | '_')) || (ends_line && is_padded)
    }
}

fn is_mixed(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_lowercase())
        && value.bytes().skip(1).any(|byte| byte.is_ascii_uppercase())
}

fn is_line(value: &str) -> bool {
    value.len() >= MIN_LINE_CHARS && is_mixed(value) && is_random(value)
}

/// Right after a marker or a line, a row of `A` is a line too. A row of `x` stands in for one.
fn is_plain_line(value: &str) -> bool {
    let is_stand_in = value.bytes().all(|byte| byte.eq_ignore_ascii_case(&b'x'));
    value.len() >= MIN_LINE_CHARS && value.contains(char::is_uppercase) && !is_stand_in
}

//! Repairs what Python's `json.dumps` writes and JSON forbids: `NaN`, `Infinity` and lone
//! surrogates.

use std::sync::LazyLock;

use regex::Regex;

const NOT_NUMBERS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

static SUSPECT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"NaN|Infinity|\\u[dD]").expect("the tests use it"));

/// Returns `json` with those numbers as `null` and those escapes as U+FFFD, or `None` if it has
/// none.
pub fn repair(json: &str) -> Option<String> {
    if !SUSPECT.is_match(json) {
        return None;
    }
    let bytes = json.as_bytes();
    let mut repaired = String::new();
    let mut copied = 0;
    let mut at = 0;
    let mut in_string = false;
    while at < bytes.len() {
        if in_string {
            let Some(plain) = memchr::memchr2(b'"', b'\\', &bytes[at..]) else { break };
            at += plain;
        }
        let rest = &bytes[at..];
        let (length, replacement) = match rest[0] {
            b'"' => {
                in_string = !in_string;
                (1, None)
            }
            b'\\' => match (code_unit(rest), rest.get(6..).and_then(code_unit)) {
                (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (12, None),
                (Some(0xd800..=0xdfff), _) => (6, Some("\\ufffd")),
                _ => (2, None),
            },
            _ => NOT_NUMBERS
                .iter()
                .find(|word| rest.starts_with(word.as_bytes()))
                .map_or((1, None), |word| (word.len(), Some("null"))),
        };
        if let Some(replacement) = replacement {
            repaired.extend([&json[copied..at], replacement]);
            copied = at + length;
        }
        at += length;
    }
    (copied > 0).then(|| repaired + &json[copied..])
}

/// Returns the value of the `\uXXXX` escape that `bytes` starts with.
fn code_unit(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(b"\\u")?.get(..4)?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

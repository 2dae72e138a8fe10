//! tiktoken and `tokenizers` 1.0 run their patterns on the fancy-regex crate. This spells such a
//! pattern for Oniguruma, which reads a few things differently.

use std::sync::LazyLock;

use regex::Regex;

use super::invalid;
use crate::error::Result;

/// Matches one element: an escape, the opening of a group, a counted repeat, or one character.
static ELEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?sx) \\[pPxu]\{[^}]*\} | \\[pP]\w | \\x\w\w | \\u\w{4} | \\.
        | \(\?P?<\w+> | \(\?[a-zA-Z-]*[:)] | \[:\^?\w+:\] | \[\^?\]? | \{\d+,?\d*\}\+? | .";
    Regex::new(pattern).expect("the tests use it")
});

const WORD_CHARS: &str = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200c}\x{200d}";

pub fn to_oniguruma(pattern: &str) -> Result<String> {
    let mut out = String::new();
    let mut class_depth = 0;
    // These hold where each open group and the last whole atom begin in `out`.
    let mut groups = Vec::new();
    let mut atom = 0;
    for element in ELEMENT.find_iter(pattern).map(|found| found.as_str()) {
        let start = out.len();
        let is_in_class = class_depth > 0;
        let element = match element.as_bytes() {
            [b'\\', kind @ (b'p' | b'P'), name] => {
                &format!(r"\{}{{{}}}", *kind as char, *name as char)
            }
            // These classes hold other characters in the two engines.
            br"\w" => &format!("[{WORD_CHARS}]"),
            br"\W" => &format!("[^{WORD_CHARS}]"),
            [b'[', b':', b'^', ..] => &format!("[{element}[:^ascii:]]"),
            [b'[', b':', ..] => &format!("[{element}&&[:ascii:]]"),
            _ => element,
        };
        match element.as_bytes() {
            [b'[', _, _, .., b']'] => {}
            [b'[', ..] => class_depth += 1,
            b"]" if is_in_class => class_depth -= 1,
            _ => {}
        }
        match element.as_bytes() {
            _ if is_in_class => out.push_str(element),
            b"^" => out.push_str(r"\A"),
            b"$" => out.push_str(r"\z"),
            // Oniguruma would take the `+` for another repeat, and not as possessive.
            [b'{', .., b'+'] => {
                out.insert_str(atom, "(?>");
                out.extend([&element[..element.len() - 1], ")"]);
            }
            [b'{', _, ..] => out.push_str(element),
            [b'(', b'?', flags @ .., end @ (b':' | b')')] => {
                if flags.iter().any(|flag| !b"is-".contains(flag)) {
                    return Err(invalid(format!(
                        "The pattern has the flags `{element}`, and only `i` and `s` can be \
                         converted."
                    )));
                }
                groups.extend((*end == b':').then_some(start));
                out.push_str(&element.replace('s', "m"));
            }
            [b'(', ..] => {
                groups.push(start);
                out.push_str(&element.replacen("?P", "?", 1));
            }
            b")" => {
                atom = groups.pop().unwrap_or(start);
                out.push(')');
            }
            _ => {
                atom = start;
                out.push_str(element);
            }
        }
    }
    Ok(out)
}

#[cfg(test)]
mod tests {
    use super::to_oniguruma;
    use crate::tokenizer::split::WELL_KNOWN;

    #[test]
    fn only_what_the_two_engines_read_differently_changes() {
        for pattern in WELL_KNOWN {
            assert_eq!(to_oniguruma(pattern).unwrap(), pattern);
        }
        for (fancy, oniguruma) in [
            (r"a|\p{N}{1,3}+|\s++$", r"a|(?>\p{N}{1,3})|\s++\z"),
            (r"^[^$\]\pL]{2}+(?s:.(b)){2}+", r"\A(?>[^$\]\p{L}]{2})(?>(?m:.(b)){2})"),
        ] {
            assert_eq!(to_oniguruma(fancy).unwrap(), oniguruma);
        }
        assert!(to_oniguruma("(?m)^a").is_err());
    }
}

//! Undoes the damage of wrong encodings and terminals, as ftfy does.

use std::borrow::Cow;
use std::sync::LazyLock;

use plsfix::TextFixerConfig;
use regex::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::step::regex;
use crate::clean::text::mojibake;
use crate::clean::{DocumentStep, Page, Verdict};

/// Longer lines are repaired in parts, since the library's time on one grows faster than its
/// length.
const MAX_PART_BYTES: usize = 16 << 10;

static TERMINAL_ESCAPES: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"));
/// Matches the control characters to delete. Tabs, form feeds and the joiners that Persian and
/// emoji need are not among them.
static CONTROLS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"[\x00-\x08\x0b\x0e-\x1f\x7f\u{206a}-\u{206f}\u{feff}\u{fff9}-\u{fffc}]+")
});
static LINE_ENDS: LazyLock<Regex> = LazyLock::new(|| regex(r"\r\n?|[\u{85}\u{2028}\u{2029}]"));

/// Fixes text that was damaged on its way here. What a writer may have meant is left alone by
/// default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Repair {
    /// `cafÃ©` becomes `café`.
    pub mojibake: bool,
    pub control_characters: bool,
    /// Delete colour codes and other terminal escape sequences.
    pub terminal_escapes: bool,
    /// CRLF, CR and Unicode's line separators become LF.
    pub line_ends: bool,
    /// `&amp;` becomes `&`.
    pub html_entities: bool,
    /// Curly quotation marks become straight.
    pub quotes: bool,
    /// `ﬁ` becomes `fi`.
    pub ligatures: bool,
    /// Full-width and half-width forms become the usual ones.
    pub widths: bool,
}

impl Default for Repair {
    fn default() -> Self {
        Self {
            mojibake: true,
            control_characters: true,
            terminal_escapes: true,
            line_ends: true,
            html_entities: false,
            quotes: false,
            ligatures: false,
            widths: false,
        }
    }
}

impl DocumentStep for Repair {
    fn apply(&self, page: &Page) -> Verdict {
        let mut text = Cow::from(page.text);
        if self.needs_library(&text) {
            text = parts(&text)
                .map(|part| {
                    if self.needs_library(part) {
                        self.repair(part).into()
                    } else {
                        Cow::from(part)
                    }
                })
                .collect::<String>()
                .into();
        }
        if may_have_controls(&text) {
            // The library's own pattern for terminal escapes matches none.
            let fixes = [
                (self.terminal_escapes, &TERMINAL_ESCAPES, ""),
                (self.control_characters, &CONTROLS, ""),
                (self.line_ends, &LINE_ENDS, "\n"),
            ];
            for (_, pattern, replacement) in fixes.into_iter().filter(|(wanted, ..)| *wanted) {
                if let Cow::Owned(fixed) = pattern.replace_all(&text, replacement) {
                    text = fixed.into();
                }
            }
        }
        Verdict::rewrite(page.text, text)
    }
}

impl Repair {
    fn needs_library(&self, text: &str) -> bool {
        let restyles = self.quotes || self.ligatures || self.widths;
        (self.html_entities && text.contains('&'))
            || (!text.is_ascii() && (restyles || (self.mojibake && mojibake::may_be_in(text))))
    }

    fn repair(&self, line: &str) -> String {
        let repaired = self.by_library(line);
        mojibake::undo_whole(&repaired)
            .filter(|_| self.mojibake)
            .map_or(repaired, |undone| self.by_library(&undone))
    }

    fn by_library(&self, line: &str) -> String {
        let config = TextFixerConfig {
            fix_encoding: self.mojibake && mojibake::may_be_in(line),
            fix_c1_controls: self.mojibake,
            uncurl_quotes: self.quotes,
            fix_latin_ligatures: self.ligatures,
            fix_character_width: self.widths,
            remove_terminal_escapes: false,
            remove_control_chars: false,
            fix_line_breaks: false,
            normalization: None,
            // The library would cut a longer line inside a character.
            max_decode_length: i32::MAX,
            ..TextFixerConfig::default()
        };
        if self.html_entities {
            return plsfix::fix_text(line, Some(&config));
        }
        // The library decodes entities whatever it is told, so a NUL after each ampersand hides
        // them.
        let hidden = line.replace('&', "&\0").replace('＆', "＆\0");
        plsfix::fix_text(&hidden, Some(&config)).replace("&\0", "&").replace("＆\0", "＆")
    }
}

/// Returns the lines of `text`. An overlong one is cut after an ASCII character that is not a
/// space, since no mojibake spans that.
fn parts(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let near = &bytes[..bytes.len().min(MAX_PART_BYTES)];
        let safe_cut =
            || near.windows(2).rposition(|pair| pair[0].is_ascii_graphic() && pair[1] == b' ');
        let end = match memchr::memchr(b'\n', near) {
            None if near.len() == bytes.len() => bytes.len(),
            line_end => line_end
                .or_else(safe_cut)
                .map_or_else(|| mojibake::boundary_before(text, MAX_PART_BYTES), |last| last + 1),
        };
        let (part, rest) = text.split_at(end);
        text = rest;
        (!part.is_empty()).then_some(part)
    })
}

/// Returns whether any of the three patterns could match, by a test on bytes that the compiler
/// vectorizes.
fn may_have_controls(text: &str) -> bool {
    let is_control = |byte: u8| (byte < 0x20 && byte != b'\n' && byte != b'\t') | (byte == 0x7f);
    let has_ascii_control = text
        .as_bytes()
        .chunks(256)
        .any(|chunk| chunk.iter().fold(false, |found, byte| found | is_control(*byte)));
    static OTHERS: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"[\u{85}\u{2028}\u{2029}\u{206a}-\u{206f}\u{feff}\u{fff9}-\u{fffc}]")
    });
    has_ascii_control || (!text.is_ascii() && OTHERS.is_match(text))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::clean::tests::{assert_gives, step};

    #[test]
    fn repair_undoes_mojibake_and_strips_what_terminals_left() {
        assert_gives(
            json!({"repair": {}}),
            &[
                ("cafÃ©, donâ€™t", "café, don’t"),
                ("cafÃƒÂ©", "café"),
                ("Õ€Õ¸Õ¤Õ¾Õ¡Õ® 1", "Հոդված 1"),
                ("voilÃ le travail &amp; ＆lt; cafÃ©", "voilà le travail &amp; ＆lt; café"),
                ("РџСЂРёРІРµС‚ РјРёСЂ", "Привет мир"),
                ("caf√© don‚Äôt", "café don’t"),
                ("é is fine\nbut Ã© is not", "é is fine\nbut é is not"),
                ("it\u{92}s", "it’s"),
                (
                    "\u{feff}a\0b \x1b[1;31mred\x1b[0m\x1b]0;title\x07\r\nc\rd\u{2028}e\x0c",
                    "ab red\nc\nd\ne\x0c",
                ),
            ],
        );
        let styled = "“ﬁne” &lt;ＡＢ&gt;";
        assert_gives(json!({"repair": {}}), &[(styled, styled)]);
        for (setting, expected) in [
            ("quotes", "\"ﬁne\" &lt;ＡＢ&gt;"),
            ("ligatures", "“fine” &lt;ＡＢ&gt;"),
            ("widths", "“ﬁne” &lt;AB&gt;"),
            ("html_entities", "“ﬁne” <ＡＢ>"),
        ] {
            assert_gives(json!({"repair": {setting: true}}), &[(styled, expected)]);
        }
        assert_gives(
            json!({"repair": {"mojibake": false, "line_ends": false}}),
            &[("Ã©\r\n\0", "Ã©\r\n")],
        );
    }

    #[test]
    fn a_line_of_megabytes_is_repaired_whole() {
        for (damaged, sound) in [("cafÃ© ", "café "), ("ä½\u{a0}å¥½", "你好")] {
            assert!(
                step(json!({"repair": {}}), &damaged.repeat(100_000)) == Ok(sound.repeat(100_000)),
                "{sound}"
            );
        }
    }
}

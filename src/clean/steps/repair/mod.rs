//! Undoes the damage of wrong encodings and terminals, as ftfy does.

mod controls;
mod library;
mod mojibake;
mod sequences;

use std::borrow::Cow;

use plsfix::TextFixerConfig;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::{DocumentStep, Page, Verdict};

/// Fixes text that was damaged on its way here. What a writer may have meant is left alone by
/// default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Repair {
    /// `cafÃ©` becomes `café`.
    pub mojibake: bool,
    /// Apply backspaces, and delete other control characters. One between two words becomes a space
    /// or a line end.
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
        if self.html_entities && text.contains('&') {
            text = by_line(&text, |line| line.contains('&'), library::decode_entities).into();
        }
        if self.mojibake {
            edit(&mut text, mojibake::repair);
        }
        if (self.quotes || self.ligatures || self.widths) && !text.is_ascii() {
            let config = TextFixerConfig {
                uncurl_quotes: self.quotes,
                fix_latin_ligatures: self.ligatures,
                fix_character_width: self.widths,
                ..library::no_fixes()
            };
            let restyle = |line: &str| library::fix(line, &config);
            text = by_line(&text, |line| !line.is_ascii(), restyle).into();
        }
        if controls::may_be_in(&text) {
            if self.terminal_escapes {
                edit(&mut text, controls::remove_terminal_escapes);
            }
            if self.control_characters {
                edit(&mut text, controls::apply_backspaces);
                edit(&mut text, controls::remove_controls);
            }
            if self.line_ends {
                edit(&mut text, controls::unify_line_ends);
            }
        }
        Verdict::rewrite(page.text, text)
    }
}

fn edit(text: &mut Cow<str>, fix: fn(&str) -> Cow<str>) {
    if let Cow::Owned(fixed) = fix(text) {
        *text = fixed.into();
    }
}

fn by_line(text: &str, needs_fix: fn(&str) -> bool, fix: impl Fn(&str) -> String) -> String {
    let fix = |line| if needs_fix(line) { fix(line).into() } else { Cow::from(line) };
    library::parts(text).map(fix).collect()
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
                ("â€œYes.â€ She left", "“Yes.” She left"),
                ("Mix – SmÃ¥ ting", "Mix – Små ting"),
                ("too many Ã’s, TÄ£ÄS", "too many Ã’s, TÄ£ÄS"),
                (
                    "\u{feff}a\0b \x1b[1;31mred\x1b[0m\x1b]0;title\x07\r\nc\rd\u{2028}e\x0c",
                    "a b red\nc\nd\ne\x0c",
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
    fn a_control_character_never_joins_two_words() {
        assert_gives(
            json!({"repair": {}}),
            &[
                ("one\0two\x1fthree.\x7fFour\x1efive \x01six\x01", "one two three. Four\nfive six"),
                ("U\0T\0F\0 \0t\0e\0x\0t\0", "UTF text"),
                ("zero\u{feff}width 日本\x01語", "zerowidth 日本語"),
                ("N\x08NA\x08A _\x08l_\x08s c\x08_ ab\x08 \x08c", "NA ls c ac"),
                ("\x08\x08one\n\x08two", "one\ntwo"),
            ],
        );
    }

    #[test]
    fn no_string_of_code_or_json_is_broken() {
        assert_gives(
            json!({"repair": {}}),
            &[
                ("{\"a\": \"b\u{2028}c\"}\r\n", "{\"a\": \"b\u{2028}c\"}\n"),
                ("a = 'b\x0bc\u{2029}'", "a = 'b c\u{2029}'"),
                ("erase = '\x08'", "erase = ''"),
                ("red = \"\x1b[\" + code + \"m\"", "red = \"[\" + code + \"m\""),
            ],
        );
    }

    #[test]
    fn the_rest_of_the_document_decides_what_could_be_real_text() {
        let sound = "A MAÇÃ…\nIRMÃ… disse ele, já cansado.\nДІЇ МОСКВІ";
        assert_gives(
            json!({"repair": {}}),
            &[
                (sound, sound),
                ("MALMÃ–\nKÃ¶ln", "MALMÖ\nKöln"),
                ("Déjà vu – Ãœber, Ã–sterreich, 10Â°", "Déjà vu – Über, Österreich, 10°"),
                ("Área: 3×½ Å²", "Área: 3×½ Å²"),
            ],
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

//! Detects a text's language.
//!
//! The library goes by the script that has the most characters. That is unfair to Chinese, Japanese
//! and Korean, which need few, and which write names in Latin letters.

use std::borrow::Cow;

use encoding_rs::{BIG5, EUC_JP, Encoding, GBK};
use whatlang::{Info, Lang, Script};

use super::script::{is_dense, may_be_asian};

/// Caps the text that the library gets. It is slow, and more would add little.
const MAX_SAMPLE_BYTES: usize = 1500;
/// Counting scripts is fast, so it gets more.
const MAX_SCRIPT_SAMPLE_BYTES: usize = 48_000;
/// One Chinese, Japanese or Korean character says about as much as this many letters.
const LETTERS_PER_DENSE_CHAR: usize = 3;
/// A word with a capital may be a name, which says little about the language around it.
const MAX_LETTERS_OF_NAME: usize = 2;

pub fn detect(text: &str) -> Option<Info> {
    let counts = ScriptCounts::of(&sample(text, MAX_SCRIPT_SAMPLE_BYTES));
    let dense = (counts.han.len() + counts.kana + counts.hangul) * LETTERS_PER_DENSE_CHAR;
    if dense <= counts.other_letters {
        return whatlang::detect(&sample(text, MAX_SAMPLE_BYTES));
    }
    let (script, language) = counts.dense_language();
    // The score falls from 1 to 0 as the other scripts come to weigh as much.
    let share = dense as f64 / (dense + counts.other_letters) as f64;
    Some(Info::new(script, language, (4.0 * (share - 0.5)).min(1.0)))
}

/// Returns the start, middle and end, since a page often begins with a menu in another language.
fn sample(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let third = max_bytes / 3;
    let part = |start: usize| {
        &text[text.floor_char_boundary(start)..text.floor_char_boundary(start + third)]
    };
    [0, (text.len() - third) / 2, text.len() - third].map(part).join(" ").into()
}

#[derive(Default)]
struct ScriptCounts {
    han: Vec<char>,
    kana: usize,
    hangul: usize,
    other_letters: usize,
}

impl ScriptCounts {
    fn of(text: &str) -> Self {
        let mut counts = Self::default();
        if !may_be_asian(text) {
            return counts;
        }
        for c in text.chars().filter(|c| is_dense(*c) && c.is_alphabetic()) {
            match c {
                '\u{3040}'..='\u{30ff}' => counts.kana += 1,
                '\u{ac00}'..='\u{d7af}' => counts.hangul += 1,
                _ => counts.han.push(c),
            }
        }
        if counts.han.len() + counts.kana + counts.hangul == 0 {
            return counts;
        }
        // The words of an address or a path are in no language.
        let chunks = text.split(|c: char| c.is_whitespace() || is_dense(c));
        let chunks = chunks.filter(|chunk| !chunk.contains(['/', '@', '_', '=']));
        for word in chunks.flat_map(|chunk| chunk.split(|c: char| !c.is_alphabetic())) {
            let is_name = word.contains(|c: char| c.is_ascii_uppercase());
            let max_letters = if is_name { MAX_LETTERS_OF_NAME } else { usize::MAX };
            counts.other_letters += word.chars().take(max_letters).count();
        }
        counts
    }

    fn dense_language(&self) -> (Script, Lang) {
        let han = self.han.len();
        // Korean may write its nouns in Han, and Chinese may quote a Japanese title.
        if self.hangul > self.kana && self.hangul * 3 >= han {
            (Script::Hangul, Lang::Kor)
        } else if self.kana * 3 >= han || (self.kana * 10 >= han && self.lean() >= 0) {
            (Script::Hiragana, Lang::Jpn)
        } else {
            (Script::Mandarin, if self.lean() > 0 { Lang::Jpn } else { Lang::Cmn })
        }
    }

    /// Returns how many more of the Han characters are only Japanese than only Chinese. Each
    /// country's own character set says which it uses.
    fn lean(&self) -> isize {
        const MAX_CHARS: usize = 200;
        let lean = |c: &char| {
            let has = |encoding: &'static Encoding, first: std::ops::RangeInclusive<u8>, second| {
                let text = c.to_string();
                matches!(*encoding.encode(&text).0, [a, b] if first.contains(&a) && b >= second)
            };
            // The ranges leave out the rare characters, and the extensions that hold everything.
            let is_chinese = has(GBK, 0xb0..=0xf7, 0xa1) || has(BIG5, 0xa4..=0xc6, 0x40);
            isize::from(has(EUC_JP, 0xb0..=0xcf, 0xa1)) - isize::from(is_chinese)
        };
        self.han.iter().take(MAX_CHARS).map(lean).sum()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn latin_names_do_not_decide_the_language() {
        for (text, code) in [
            ("Microsoft Visual Studio Code 설치 방법", "kor"),
            ("Amazon Prime Video で映画を見る https://example.org/a/long/path/to/the/film", "jpn"),
            ("如何在 Windows Server 上安裝 Docker Desktop", "cmn"),
            ("我们昨天看了电影《となりのトトロ》，大家都觉得这部动画片的画面和音乐非常好。", "cmn"),
            ("経済産業省発表", "jpn"),
            (
                "The word 寿司 is what people in Japan write when they mean this dish of rice.",
                "eng",
            ),
        ] {
            assert_eq!(super::detect(text).unwrap().lang().code(), code, "{text}");
        }
    }
}

//! What the filters must know of writing systems, so that they do not judge all of them as English.

use icu_properties::props::{GeneralCategory, GeneralCategoryGroup, SentenceTerminal};
use icu_properties::{CodePointMapData, CodePointSetData};

fn is_in(group: GeneralCategoryGroup, c: char) -> bool {
    group.contains(CodePointMapData::<GeneralCategory>::new().get(c))
}

/// Returns whether `c` is a punctuation mark or a symbol.
pub fn is_symbol(c: char) -> bool {
    if c.is_ascii() {
        c.is_ascii_punctuation()
    } else {
        is_in(GeneralCategoryGroup::Punctuation.union(GeneralCategoryGroup::Symbol), c)
    }
}

pub fn is_mark(c: char) -> bool {
    is_in(GeneralCategoryGroup::Mark, c)
}

/// Returns whether `c` is the combining stroke that turns `=` into `≠`.
pub fn is_negation(c: char) -> bool {
    matches!(c, '\u{337}' | '\u{338}')
}

/// Returns whether `c` ends a sentence in some script.
pub fn is_terminal(c: char) -> bool {
    // Unicode leaves Tibetan's marks out.
    if c.is_ascii() {
        matches!(c, '.' | '!' | '?')
    } else {
        CodePointSetData::new::<SentenceTerminal>().contains(c) || matches!(c, '།' | '༎')
    }
}

/// Returns whether `c` is a quotation mark that may follow a sentence's last mark.
pub fn is_closing_quote(c: char) -> bool {
    matches!(c, '"' | '\'' | '”' | '’' | '“' | '»' | '«' | '›' | '」' | '』')
}

/// Returns whether `c` is Chinese, Japanese or Korean, in which one character says about as much as
/// three letters.
pub fn is_dense(c: char) -> bool {
    matches!(
        c,
        '\u{3040}'..='\u{30ff}'
            | '\u{3400}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7af}'
            | '\u{20000}'..='\u{3ffff}'
    )
}

/// Returns whether `c` is Thai or Lao, in which a space ends a sentence, and no mark does.
pub fn has_no_full_stop(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}')
}

/// Returns whether `c` is in a script without spaces between words: Thai, Lao, Tibetan, Burmese,
/// Khmer, Chinese or Japanese.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
        || (is_dense(c) && !matches!(c, '\u{ac00}'..='\u{d7af}'))
}

/// Counts the characters of `text` that are of `kind`, which must be an Asian script.
pub fn count(text: &str, kind: impl Fn(char) -> bool) -> usize {
    if may_be_asian(text) { text.chars().filter(|c| kind(*c)).count() } else { 0 }
}

/// Returns whether `text` has a character from U+0800 on, other than the punctuation and symbols
/// from U+2000 to U+2FFF. It has no branches, so that it compiles to vector instructions.
pub fn may_be_asian(text: &str) -> bool {
    text.bytes().fold(false, |found, byte| found | ((byte >= 0xe0) & (byte != 0xe2)))
}

/// Estimates the words in scripts without spaces, at two characters a word.
pub fn hidden_words(text: &str) -> usize {
    count(text, is_unspaced) / 2
}

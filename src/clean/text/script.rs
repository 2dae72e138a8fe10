//! What the filters must know of writing systems, so that they do not judge all of them as English.

use icu_properties::props::{GeneralCategory, GeneralCategoryGroup, SentenceTerminal};
use icu_properties::{CodePointMapData, CodePointSetData};

fn is_in(group: GeneralCategoryGroup, c: char) -> bool {
    group.contains(CodePointMapData::<GeneralCategory>::new().get(c))
}

/// A punctuation mark or a symbol.
pub fn is_symbol(c: char) -> bool {
    if c.is_ascii() {
        c.is_ascii_punctuation()
    } else {
        is_in(GeneralCategoryGroup::Punctuation.union(GeneralCategoryGroup::Symbol), c)
    }
}

/// Ends a sentence in some script.
pub fn is_terminal(c: char) -> bool {
    // Unicode leaves Tibetan's marks out.
    if c.is_ascii() {
        matches!(c, '.' | '!' | '?')
    } else {
        CodePointSetData::new::<SentenceTerminal>().contains(c) || matches!(c, '།' | '༎')
    }
}

/// May stand after a sentence's last mark.
pub fn is_closing_quote(c: char) -> bool {
    matches!(c, '"' | '\'' | '”' | '’' | '“' | '»' | '«' | '›' | '」' | '』')
}

/// Chinese, Japanese or Korean, in which one character says about as much as three letters.
pub fn is_dense(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{3ffff}')
}

/// Thai or Lao, in which a space ends a sentence, and no mark does.
pub fn has_no_full_stop(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}')
}

/// In a script without spaces between words: those two, Tibetan, Burmese, Khmer, Chinese or Japanese.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
        || (is_dense(c) && !matches!(c, '\u{ac00}'..='\u{d7af}'))
}

/// How many of the characters of `text` are of a kind that no ASCII one is.
pub fn count(text: &str, kind: fn(char) -> bool) -> usize {
    if text.is_ascii() { 0 } else { text.chars().filter(|c| kind(*c)).count() }
}

/// The words that spaces do not show, at two characters a word.
pub fn hidden_words(text: &str) -> usize {
    count(text, is_unspaced) / 2
}

//! The characters that count when two texts are compared: letters, digits and marks, without case.

use std::sync::LazyLock;

use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};

use super::script::is_unspaced;

#[derive(Clone, Copy)]
pub enum Letter {
    /// A character that extends the word before it, if there is one.
    Joined(char),
    /// A character from a script without spaces, which counts as a word.
    Alone(char),
    /// A space, a punctuation mark or a symbol.
    Gap,
}

/// Maps each ASCII letter or digit to its lower case, and every other byte to zero.
pub const ASCII_LETTERS: [u8; 128] = {
    let mut table = [0; 128];
    let mut byte = 0u8;
    while byte < 128 {
        if byte.is_ascii_alphanumeric() {
            table[byte as usize] = byte.to_ascii_lowercase();
        }
        byte += 1;
    }
    table
};

const COUNTED: GeneralCategoryGroup = GeneralCategoryGroup::Letter
    .union(GeneralCategoryGroup::Number)
    .union(GeneralCategoryGroup::Mark);

/// Caches `classify` for the Basic Multilingual Plane.
static LETTERS: LazyLock<Vec<Letter>> = LazyLock::new(|| {
    (0..1 << 16).map(|code| char::from_u32(code).map_or(Letter::Gap, classify)).collect()
});

#[inline]
pub fn letter(c: char) -> Letter {
    LETTERS.get(c as usize).copied().unwrap_or_else(|| classify(c))
}

fn classify(c: char) -> Letter {
    match CodePointMapData::<GeneralCategory>::new().get(c) {
        GeneralCategory::UppercaseLetter | GeneralCategory::TitlecaseLetter => {
            Letter::Joined(c.to_lowercase().next().unwrap_or(c))
        }
        // A capital sigma does not tell which small one it stands for.
        _ if c == 'ς' => Letter::Joined('σ'),
        category if !COUNTED.contains(category) => Letter::Gap,
        _ if is_unspaced(c) => Letter::Alone(c),
        _ => Letter::Joined(c),
    }
}

//! Estimates the memory that work on one text takes.

/// The factors come from measuring the work on prose, on code, and on a table of digits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TextCost {
    pub per_byte: u64,
    /// Each character that may end a word or a token costs this much more.
    pub per_word: u64,
    /// Each `<` costs this much more, up to [`MAX_COUNTED_TAGS`].
    pub per_tag: u64,
}

/// The HTML parser's own limit on nodes allows no more blocks of text than this.
const MAX_COUNTED_TAGS: u64 = 250_000;

impl TextCost {
    pub const fn new(per_byte: u64, per_word: u64) -> Self {
        Self { per_byte, per_word, per_tag: 0 }
    }

    pub fn of(self, text: &str) -> u64 {
        // A leading byte of 0xe2 or more begins a symbol, or a character of a script such as
        // Chinese that has no spaces.
        let ends_word = |byte: &u8| (*byte < 0x80 && !byte.is_ascii_alphabetic()) || *byte >= 0xe2;
        let words = text.bytes().filter(ends_word).count() as u64;
        let tags = memchr::memchr_iter(b'<', text.as_bytes()).count() as u64;
        self.per_byte * text.len() as u64
            + self.per_word * words
            + self.per_tag * tags.min(MAX_COUNTED_TAGS)
    }

    /// Returns the most that any text of this length costs.
    pub fn at_most(self, bytes: u64) -> u64 {
        (self.per_byte + self.per_word) * bytes + self.per_tag * bytes.min(MAX_COUNTED_TAGS)
    }

    /// Returns a cost that covers this work and the `other`, one after the other.
    pub fn max(self, other: Self) -> Self {
        Self {
            per_byte: self.per_byte.max(other.per_byte),
            per_word: self.per_word.max(other.per_word),
            per_tag: self.per_tag.max(other.per_tag),
        }
    }
}

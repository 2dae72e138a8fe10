//! Counts the words of a text, and encodes a word as it would be encoded within a text.

use crate::error::Result;
use crate::simd::{mask_of, padded_block, vectorized};
use crate::tokenizer::{EncodeOptions, Encoder, Ids, Tokenizer, Vocabulary, WIDE_SPACES};

/// Counts the runs of characters that are not Unicode white space.
pub fn count_words(text: &str) -> u64 {
    let mut words = 0;
    let mut start = 0;
    if !text.is_ascii() {
        for space in WIDE_SPACES.find_iter(text) {
            words += count_between_ascii_spaces(&text[start..space.start()]);
            start = space.end();
        }
    }
    words + count_between_ascii_spaces(&text[start..])
}

fn count_between_ascii_spaces(text: &str) -> u64 {
    vectorized(
        #[inline(always)]
        || {
            let mut words = 0;
            let mut is_in_word = 0;
            let mut spare = [0; _];
            for part in text.as_bytes().chunks(64) {
                let is_visible = |byte: u8| (byte != b' ') & (byte.wrapping_sub(b'\t') >= 5);
                let visible = mask_of(padded_block(part, &mut spare), is_visible)
                    & u64::MAX >> (64 - part.len());
                words += u64::from((visible & !(visible << 1 | is_in_word)).count_ones());
                is_in_word = visible >> 63;
            }
            words
        },
    )
}

pub struct WordEncoder<'a> {
    encoder: Encoder<'a>,
    options: EncodeOptions,
    ids: Ids,
    pub vocabulary: &'a Vocabulary,
    /// Some tokenizers put a space of their own before any text, and then the word needs none.
    adds_space: bool,
}

impl<'a> WordEncoder<'a> {
    pub fn new(tokenizer: &'a Tokenizer, options: EncodeOptions) -> Result<Self> {
        let encoder = tokenizer.encoder(0)?;
        let ids = Ids::new(tokenizer.id_type());
        let mut words =
            Self { encoder, options, ids, vocabulary: tokenizer.vocabulary()?, adds_space: false };
        words.adds_space = words.tokens("a")?.concat().starts_with(b"  ");
        Ok(words)
    }

    /// Returns the bytes of each token of `word`, as it is encoded after a space.
    pub fn tokens(&mut self, word: &str) -> Result<Vec<&'a [u8]>> {
        self.ids.clear();
        let text = format!("{}{word}", if self.adds_space { "" } else { " " });
        self.encoder.encode(&text, self.options, &mut self.ids)?;
        Ok(self
            .ids
            .to_vec()
            .into_iter()
            .filter_map(|id| Some(&self.vocabulary.get(id)?.bytes[..]))
            .collect())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::testing::{seeded, tricky_text};

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn words_are_counted_as_the_standard_library_cuts_them(
            text in prop_oneof![tricky_text(200), "[a\x08-\x0e ]{0,400}"],
        ) {
            prop_assert_eq!(super::count_words(&text), text.split_whitespace().count() as u64);
        }
    }
}

//! Counts the words of a text, and encodes a word as it would be encoded within a text.

use crate::error::Result;
use crate::tokenizer::{EncodeOptions, Encoder, Ids, Tokenizer, Vocabulary, WIDE_SPACES};

/// Counts the runs of characters that are not Unicode white space.
pub fn count_words(text: &str) -> u64 {
    // This works on bytes and has no branches, so that it compiles to vector instructions.
    let is_space = |byte: u8| (byte == b' ') | (byte.wrapping_sub(b'\t') < 5);
    let between_ascii_spaces = |part: &str| {
        let Some((&first, rest)) = part.as_bytes().split_first() else { return 0 };
        let blocks = part.as_bytes().chunks(128).zip(rest.chunks(128));
        let starts = |(before, at): (&[u8], &[u8])| {
            u64::from(
                before
                    .iter()
                    .zip(at)
                    .fold(0u8, |sum, (a, b)| sum + u8::from(is_space(*a) & !is_space(*b))),
            )
        };
        u64::from(!is_space(first)) + blocks.map(starts).sum::<u64>()
    };
    let mut words = 0;
    let mut start = 0;
    if !text.is_ascii() {
        for space in WIDE_SPACES.find_iter(text) {
            words += between_ascii_spaces(&text[start..space.start()]);
            start = space.end();
        }
    }
    words + between_ascii_spaces(&text[start..])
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

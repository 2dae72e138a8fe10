//! Learns a WordPiece vocabulary.

use std::cmp::Reverse;

use hashbrown::HashMap;
use itertools::Itertools;

use super::bert::{BERT_LONGEST_WORD, BERT_PREFIX};
use super::model::{BYTE_LEVEL_PREFIX, LONGEST_WORD};
use crate::error::Result;
use crate::tokenizer::alphabet::{BYTES_IN_ID_ORDER, ID_OF_BYTE, spell};
use crate::tokenizer::bpe::{Pairs, learn_merges};
use crate::tokenizer::{Counts, Trainer};

/// The symbols that training starts from.
#[derive(PartialEq)]
pub enum Alphabet {
    /// Every byte, first and inner.
    Bytes,
    /// Whether each is inner, and its character, in order.
    Characters(Vec<(bool, char)>),
}

fn placed_characters(word: &[u8]) -> impl Iterator<Item = (bool, char)> {
    let word = str::from_utf8(word).ok().filter(|word| word.chars().count() <= BERT_LONGEST_WORD);
    word.unwrap_or_default().char_indices().map(|(at, c)| (at > 0, c))
}

impl Alphabet {
    /// The commonest characters, as far as they fill half of `size`. An inner one may also come first.
    pub fn of_characters(counts: &Counts, size: usize) -> Self {
        let mut seen = HashMap::<_, u64>::new();
        for (word, count) in counts.iter() {
            for (is_inner, c) in placed_characters(word) {
                *seen.entry((false, c)).or_default() += count;
                *seen.entry((is_inner, c)).or_default() += count * u64::from(is_inner);
            }
        }
        let commonest =
            seen.into_iter().sorted_by_key(|(symbol, count)| (Reverse(*count), *symbol));
        Self::Characters(commonest.take(size / 2).map(|(symbol, _)| symbol).sorted().collect())
    }
}

/// Up to `size` tokens as a file spells them. Any start of them that holds the alphabet is a smaller vocabulary.
pub fn train(
    trainer: &Trainer,
    alphabet: &Alphabet,
    counts: Counts,
    size: usize,
    progress: &dyn Fn(u64),
) -> Result<Vec<String>> {
    let (mut symbols, pairs): (Vec<(bool, Vec<u8>)>, _) = match alphabet {
        Alphabet::Bytes => {
            let symbols = [false, true]
                .into_iter()
                .cartesian_product(BYTES_IN_ID_ORDER.map(|byte| vec![byte]));
            let pairs = Pairs::new(counts.cut(LONGEST_WORD), 512, |bytes, word| {
                word.extend(
                    bytes.iter().map(|byte| 256 + u32::from(ID_OF_BYTE[usize::from(*byte)])),
                );
                word[0] -= 256;
            });
            (symbols.collect(), pairs?)
        }
        Alphabet::Characters(characters) => {
            let ids: HashMap<_, u32> = characters.iter().copied().zip(0..).collect();
            // A word with any other character will be `[UNK]`, and teaches nothing.
            let pairs = Pairs::new(counts, ids.len(), |bytes, word| {
                *word = placed_characters(bytes)
                    .map(|symbol| ids.get(&symbol))
                    .collect::<Option<Vec<_>>>()
                    .into_iter()
                    .flatten()
                    .copied()
                    .collect();
            });
            (
                characters.iter().map(|(is_inner, c)| (*is_inner, c.to_string().into())).collect(),
                pairs?,
            )
        }
    };
    let may_be_token = trainer.token_filter();
    learn_merges(pairs, size - symbols.len(), trainer.min_frequency, |left, right| {
        let token = (symbols[left].0, [&symbols[left].1[..], &symbols[right].1].concat());
        let is_taken = may_be_token(&token.1);
        if is_taken {
            symbols.push(token);
            progress(1);
        }
        is_taken
    });
    let spelled = symbols.into_iter().map(|(is_inner, bytes)| {
        let (prefix, text) = match alphabet {
            Alphabet::Bytes => (BYTE_LEVEL_PREFIX, spell(&bytes)),
            Alphabet::Characters(_) => (BERT_PREFIX, String::from_utf8_lossy(&bytes).into()),
        };
        if is_inner { format!("{prefix}{text}") } else { text }
    });
    Ok(spelled.collect())
}

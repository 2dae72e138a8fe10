//! Learns a WordPiece vocabulary.

use std::cmp::Reverse;

use hashbrown::HashMap;
use itertools::Itertools;

use super::bert::{BERT_PREFIX, MAX_BERT_WORD_CHARS};
use super::model::{BYTE_LEVEL_PREFIX, MAX_WORD_BYTES};
use crate::error::Result;
use crate::tokenizer::alphabet::{BYTES_IN_ID_ORDER, ID_OF_BYTE, spell};
use crate::tokenizer::bpe::{Pairs, learn_merges};
use crate::tokenizer::{Counts, Trainer};

/// Lists the symbols that training starts from.
#[derive(PartialEq)]
pub enum Alphabet {
    /// Every byte is both a first symbol and an inner symbol.
    Bytes,
    /// Each symbol is a character and whether it is inner. The list is sorted.
    Characters(Vec<(bool, char)>),
}

fn placed_characters(word: &[u8]) -> impl Iterator<Item = (bool, char)> {
    let word = str::from_utf8(word).ok().filter(|word| word.chars().count() <= MAX_BERT_WORD_CHARS);
    word.unwrap_or_default().char_indices().map(|(at, c)| (at > 0, c))
}

impl Alphabet {
    /// Takes the commonest characters, up to half of `size`. A character that is seen inside a word
    /// also counts as a first one.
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

/// Returns up to `size` tokens as a file spells them. Any prefix of the list that includes the
/// alphabet is the vocabulary of that smaller size.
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
            let pairs = Pairs::new(counts.cut(MAX_WORD_BYTES), 512, |bytes, word| {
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
        let is_accepted = may_be_token(&token.1);
        if is_accepted {
            symbols.push(token);
            progress(1);
        }
        is_accepted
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

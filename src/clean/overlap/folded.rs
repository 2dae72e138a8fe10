//! A text as its letters and digits alone. N-grams are compared without what lies between their
//! words, so `don't` is `dont`, and a word broken over two lines is whole.

use std::ops::Range;

use icu_normalizer::DecomposingNormalizerBorrowed;

use crate::clean::text::letters::{ASCII_LETTERS, Letter, letter};
use crate::clean::text::script::{is_dense, is_terminal};

pub struct Folded {
    pub letters: String,
    /// Where each word starts in `letters`, and where the last one ends.
    pub bounds: Vec<u32>,
    /// For an item, how many words there are up to each end of a line or sentence.
    stops: Vec<usize>,
}

impl Folded {
    /// Folds a document. In a script without spaces, a word may start at any character.
    pub fn document(text: &str) -> Self {
        Self::new(text, false)
    }

    /// Folds a benchmark's item. In a script without spaces, a word is as many characters as say
    /// about as much as an English word: two of Chinese, or four of Thai.
    pub fn item(text: &str) -> Self {
        Self::new(text, true)
    }

    fn new(text: &str, is_item: bool) -> Self {
        let mut folded =
            Self { letters: String::with_capacity(text.len()), bounds: vec![0], stops: vec![0] };
        // This counts the quarters of a word read so far, in a script without spaces.
        let mut quarters = 0;
        for c in DecomposingNormalizerBorrowed::new_nfkd().normalize(text).chars() {
            let kind = match ASCII_LETTERS.get(c as usize) {
                Some(0) => Letter::Gap,
                Some(&small) => Letter::Joined(small.into()),
                None => letter(c),
            };
            if quarters >= 4 || (quarters > 0) != matches!(kind, Letter::Alone(_)) {
                folded.end_word();
                quarters = 0;
            }
            match kind {
                // Capitals lose these distinctions.
                Letter::Joined('ß') => folded.letters.push_str("ss"),
                Letter::Joined('ı') => folded.letters.push('i'),
                Letter::Joined('\u{307}') if folded.letters.ends_with('i') => {}
                Letter::Joined(c) => folded.letters.push(c),
                Letter::Alone(c) => {
                    folded.letters.push(c);
                    quarters += if !is_item {
                        4
                    } else if is_dense(c) {
                        2
                    } else {
                        1
                    };
                }
                Letter::Gap => {
                    folded.end_word();
                    if is_item && (matches!(c, '\n' | ':') || is_terminal(c)) {
                        folded.stops.push(folded.words());
                    }
                }
            }
        }
        folded.end_word();
        folded.stops.push(folded.words());
        folded
    }

    fn end_word(&mut self) {
        let end = self.letters.len() as u32;
        if self.bounds.last() != Some(&end) {
            self.bounds.push(end);
        }
    }

    pub fn sentences(&self) -> impl Iterator<Item = Range<usize>> {
        self.stops.windows(2).map(|ends| ends[0]..ends[1]).filter(|words| !words.is_empty())
    }

    pub fn words(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn span(&self, words: Range<usize>) -> &[u8] {
        &self.letters.as_bytes()[self.bounds[words.start] as usize..self.bounds[words.end] as usize]
    }
}

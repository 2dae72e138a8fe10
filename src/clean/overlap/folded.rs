//! A text as its letters and digits alone. N-grams are compared without what lies between their
//! words, so `don't` is `dont`, and a word broken over two lines is whole.

use std::ops::Range;

use icu_normalizer::DecomposingNormalizerBorrowed;

use crate::clean::letters::{ASCII_LETTERS, Letter, letter};

pub struct Folded {
    pub letters: String,
    /// Where each word starts in `letters`, and where the last one ends.
    pub bounds: Vec<u32>,
}

impl Folded {
    pub fn new(text: &str) -> Self {
        let mut folded = Self { letters: String::with_capacity(text.len()), bounds: vec![0] };
        for c in DecomposingNormalizerBorrowed::new_nfkd().normalize(text).chars() {
            let kind = match ASCII_LETTERS.get(c as usize) {
                Some(0) => Letter::Gap,
                Some(&small) => Letter::Joined(small.into()),
                None => letter(c),
            };
            match kind {
                Letter::Joined(c) => folded.letters.push(c),
                Letter::Gap => folded.end_word(),
                Letter::Alone(c) => {
                    folded.end_word();
                    folded.letters.push(c);
                    folded.end_word();
                }
            }
        }
        folded.end_word();
        folded
    }

    fn end_word(&mut self) {
        let end = self.letters.len() as u32;
        if self.bounds.last() != Some(&end) {
            self.bounds.push(end);
        }
    }

    pub fn words(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn span(&self, words: Range<usize>) -> &[u8] {
        &self.letters.as_bytes()[self.bounds[words.start] as usize..self.bounds[words.end] as usize]
    }
}

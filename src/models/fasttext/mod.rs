//! fastText's supervised models: the mean of a text's rows in one matrix, times another.
//!
//! The rows are added in the order and the precision that fastText uses. A sum of a million rows
//! would otherwise differ from its own, and one of its losses rounds the result to a table's step.

mod dictionary;
mod file;
mod loss;
mod matrix;
#[cfg(test)]
mod tests;
pub mod training;

use std::path::Path;

use anyhow::{Result, ensure};
use dictionary::{Dictionary, SubwordCache};
pub use file::has_magic;
use file::{Cursor, Header};
use loss::Output;
use matrix::Matrix;
use memmap2::Mmap;

/// A long text's rows are added this many at a time, so that their list stays small.
const ROWS_PER_ROUND: usize = 4096;

pub struct FastText {
    file: Mmap,
    dictionary: Dictionary,
    input: Matrix,
    output: Output,
}

/// What one thread keeps from text to text.
#[derive(Default)]
pub struct Scratch {
    subwords: SubwordCache,
    rows: Vec<u32>,
    hashes: Vec<u32>,
}

impl FastText {
    /// Maps the file, so that all processes on a machine share one copy of its matrix.
    pub fn open(path: &Path) -> Result<Self> {
        let file = super::map(path)?;
        let mut cursor = Cursor::new(&file);
        let header = Header::read(&mut cursor)?;
        let dictionary = Dictionary::read(&mut cursor, &header)?;
        let is_quantized = cursor.flag()?;
        let input = Matrix::read(&mut cursor, is_quantized, header.dimensions)?;
        ensure!(dictionary.row_count() <= input.rows, "its matrix has too few rows");
        let has_quantized_output = cursor.flag()? && is_quantized;
        let output = Matrix::read(&mut cursor, has_quantized_output, header.dimensions)?;
        ensure!(output.rows == dictionary.labels.len(), "it lacks a row for each label");
        let output = Output::new(header.loss, output.expand(&file), &dictionary.label_counts);
        Ok(Self { input: input.expanded_if_small(&file), file, dictionary, output })
    }

    /// Returns the labels, without fastText's prefix.
    pub fn labels(&self) -> &[String] {
        &self.dictionary.labels
    }

    /// Returns each label's probability. Line ends count as spaces.
    pub fn probabilities(&self, text: &str, scratch: &mut Scratch) -> Vec<f32> {
        let Scratch { subwords, rows, hashes } = scratch;
        let mut sum = vec![0.0; self.input.columns];
        let mut count = 0;
        let mut add = |rows: &mut Vec<u32>, at_least: usize| {
            if rows.len() >= at_least {
                self.input.add_rows(&self.file, rows, &mut sum);
                count += rows.len();
                rows.clear();
            }
        };
        hashes.clear();
        for word in dictionary::words(text) {
            hashes.extend(self.dictionary.push_word(word, subwords, rows));
            add(rows, ROWS_PER_ROUND);
        }
        self.dictionary.ngrams.for_each_bucket(hashes, |bucket| {
            self.dictionary.push_bucket(bucket, rows);
            add(rows, ROWS_PER_ROUND);
        });
        add(rows, 0);
        let scale = (1.0 / count.max(1) as f64) as f32;
        sum.iter_mut().for_each(|value| *value *= scale);
        self.output.probabilities(&sum)
    }
}

//! The figures that describe a packing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Piece;

/// What packing made of a set of documents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PackStats {
    pub documents: u64,
    /// The number of tokens, including EOS and BOS but not padding.
    pub tokens: u64,
    pub sequences: u64,
    pub padding_tokens: u64,
    /// How many times a document was cut.
    pub cuts: u64,
    pub concatenation: Concatenation,
}

/// What plain concatenation makes of the same documents, for comparison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Concatenation {
    pub sequences: u64,
    pub cuts: u64,
}

impl std::iter::Sum for PackStats {
    fn sum<I: Iterator<Item = Self>>(splits: I) -> Self {
        splits.fold(Self::default(), |a, b| Self {
            documents: a.documents + b.documents,
            tokens: a.tokens + b.tokens,
            sequences: a.sequences + b.sequences,
            padding_tokens: a.padding_tokens + b.padding_tokens,
            cuts: a.cuts + b.cuts,
            concatenation: Concatenation {
                sequences: a.concatenation.sequences + b.concatenation.sequences,
                cuts: a.concatenation.cuts + b.concatenation.cuts,
            },
        })
    }
}

/// The documents that have at most `max_tokens` tokens, and more than half that many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LengthBin {
    pub max_tokens: u64,
    pub documents: u64,
    /// How many times each strategy cuts them.
    pub best_fit_cuts: u64,
    pub concatenation_cuts: u64,
}

/// Counts one split's documents and rows as they come.
pub struct SplitTally {
    row_length: u64,
    tokens: u64,
    rows: u64,
    pieces: u64,
    bins: BTreeMap<u64, LengthBin>,
}

impl SplitTally {
    pub fn new(row_length: u32) -> Self {
        Self { row_length: row_length.into(), tokens: 0, rows: 0, pieces: 0, bins: BTreeMap::new() }
    }

    /// `documents` must be in the order in which they would be concatenated.
    pub fn add_documents(&mut self, documents: &[Piece]) {
        let row = self.row_length;
        for length in documents.iter().map(|document| u64::from(document.length)) {
            let bin = self.bins.entry(length.next_power_of_two()).or_default();
            bin.documents += 1;
            bin.best_fit_cuts += (length - 1) / row;
            bin.concatenation_cuts += (self.tokens % row + length - 1) / row;
            self.tokens += length;
        }
    }

    pub fn add_row(&mut self, row: &[Piece]) {
        self.rows += 1;
        self.pieces += row.len() as u64;
    }

    pub fn stats(&self, pad: bool) -> PackStats {
        let documents = self.bins.values().map(|bin| bin.documents).sum();
        PackStats {
            documents,
            tokens: self.tokens,
            sequences: self.rows,
            padding_tokens: if pad { self.rows * self.row_length - self.tokens } else { 0 },
            cuts: self.pieces - documents,
            concatenation: Concatenation {
                sequences: self.tokens.div_ceil(self.row_length),
                cuts: self.bins.values().map(|bin| bin.concatenation_cuts).sum(),
            },
        }
    }

    /// Returns the lengths of the documents of all `splits`.
    pub fn length_bins(splits: &[Self]) -> Vec<LengthBin> {
        let mut sums = BTreeMap::new();
        for (&max_tokens, bin) in splits.iter().flat_map(|split| &split.bins) {
            let sum =
                sums.entry(max_tokens).or_insert(LengthBin { max_tokens, ..Default::default() });
            sum.documents += bin.documents;
            sum.best_fit_cuts += bin.best_fit_cuts;
            sum.concatenation_cuts += bin.concatenation_cuts;
        }
        sums.into_values().collect()
    }
}

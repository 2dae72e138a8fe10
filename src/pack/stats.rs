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

#[derive(Default)]
pub struct DocumentLengths(BTreeMap<u64, LengthBin>);

impl DocumentLengths {
    /// Counts one split.
    pub fn add(&mut self, documents: &[Piece], row_length: u32) {
        let row = u64::from(row_length);
        let mut filled = 0;
        for length in documents.iter().map(|document| u64::from(document.length)) {
            let max_tokens = length.next_power_of_two();
            let bin = self
                .0
                .entry(max_tokens)
                .or_insert(LengthBin { max_tokens, ..LengthBin::default() });
            bin.documents += 1;
            bin.best_fit_cuts += (length - 1) / row;
            bin.concatenation_cuts += (filled + length - 1) / row;
            filled = (filled + length) % row;
        }
    }

    pub fn bins(self) -> Vec<LengthBin> {
        self.0.into_values().collect()
    }
}

//! Decides which tokens go in which row, from the documents' lengths alone.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::piece::{scatter, sizes_to_starts};
use super::{Piece, best_fit};
use crate::pack::blend::order_rows;

/// How documents are fitted into rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// Cut only documents that are longer than a row, and put each piece in the fullest row that
    /// holds it.
    #[default]
    BestFit,
    /// Join the documents in order, and cut wherever a row ends.
    Concatenate,
}

/// Holds rows of pieces.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    pieces: Vec<Piece>,
    /// Where each row ends in `pieces`.
    row_ends: Vec<usize>,
}

impl Layout {
    /// Lays out `documents`, none of them empty, and shuffles the rows by `seed`.
    pub fn new(documents: &[Piece], row_length: u32, strategy: Strategy, seed: u64) -> Self {
        let (pieces, rows): (Vec<_>, Vec<_>) = match strategy {
            Strategy::BestFit => best_fit::place(documents, row_length),
            Strategy::Concatenate => concatenate(documents, row_length).unzip(),
        };
        // Neighbouring pieces go in neighbouring rows, so tables are kept in the order before the
        // shuffle.
        let mut sizes = vec![0; rows.iter().max().map_or(0, |last| last + 1)];
        rows.iter().for_each(|row| sizes[*row] += 1);
        let mut shuffled: Vec<usize> = (0..sizes.len()).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut shuffled);
        let mut bounds = vec![0; sizes.len() + 1];
        shuffled.iter().zip(sizes).for_each(|(place, size)| bounds[*place] = size);
        let total = sizes_to_starts(&mut bounds);
        let starts = shuffled.into_iter().map(|place| bounds[place]).collect();
        bounds.remove(0);
        Self { pieces: scatter(rows.into_iter().zip(pieces), starts, total), row_ends: bounds }
    }

    /// Lays out each of the `parts` by itself, and orders all rows so that the sources are evenly
    /// spread.
    pub fn blended(parts: &[Vec<Piece>], row_length: u32, strategy: Strategy, seed: u64) -> Self {
        let lay_out = |documents: &Vec<Piece>| Self::new(documents, row_length, strategy, seed);
        let layouts = parts.iter().map(lay_out).collect_vec();
        let rows =
            layouts.iter().flat_map(|layout| (0..layout.row_count()).map(|row| layout.row(row)));
        let rows = rows.collect_vec();
        let mut blended = Self::default();
        order_rows(&rows).into_iter().for_each(|index| blended.push(rows[index]));
        blended
    }

    /// Lays out the documents in order, cut wherever a row ends.
    pub fn stream(documents: &[Piece], row_length: u32) -> Self {
        let mut layout = Self::default();
        for (piece, row) in concatenate(documents, row_length) {
            layout.pieces.push(piece);
            layout.row_ends.resize(row + 1, 0);
            layout.row_ends[row] = layout.pieces.len();
        }
        layout
    }

    /// Gives each document a row of its own, however long it is.
    pub fn whole(documents: &[Piece]) -> Self {
        Self { pieces: documents.to_vec(), row_ends: (1..=documents.len()).collect() }
    }

    pub fn row_count(&self) -> usize {
        self.row_ends.len()
    }

    pub fn row(&self, row: usize) -> &[Piece] {
        &self.pieces
            [row.checked_sub(1).map_or(0, |before| self.row_ends[before])..self.row_ends[row]]
    }

    pub fn push(&mut self, row: &[Piece]) {
        self.pieces.extend(row);
        self.row_ends.push(self.pieces.len());
    }

    /// Returns the row with the fewest tokens, and their number.
    pub fn emptiest_row(&self) -> Option<(usize, u64)> {
        let tokens = |row| self.row(row).iter().map(|piece| u64::from(piece.length)).sum();
        (0..self.row_count()).map(|row| (row, tokens(row))).min_by_key(|(_, tokens)| *tokens)
    }
}

/// Returns each piece and its row, when rows are filled in order.
fn concatenate(documents: &[Piece], row_length: u32) -> impl Iterator<Item = (Piece, usize)> {
    let mut documents = documents.iter();
    let mut rest = Piece::default();
    let mut filled = 0u64;
    std::iter::from_fn(move || {
        if rest.length == 0 {
            rest = *documents.next()?;
        }
        let row = filled / u64::from(row_length);
        let used = filled % u64::from(row_length);
        let piece = Piece { length: rest.length.min(row_length - used as u32), ..rest };
        rest = Piece {
            start: rest.start + u64::from(piece.length),
            length: rest.length - piece.length,
            ..rest
        };
        filled += u64::from(piece.length);
        Some((piece, row as usize))
    })
}

//! Best-fit-decreasing packing (Ding et al. 2024), in time linear in the number of pieces.

use super::Piece;
use super::piece::{scatter, sizes_to_starts};

/// Returns the pieces, longest first, and the row of each.
pub fn place(documents: &[Piece], row_length: u32) -> (Vec<Piece>, Vec<usize>) {
    let cut = move |document: &Piece| {
        let Piece { start, length, source } = *document;
        let piece = move |offset: u32| Piece {
            start: start + u64::from(offset),
            length: row_length.min(length - offset),
            source,
        };
        (0..length).step_by(row_length as usize).map(piece)
    };
    let pieces = documents.iter().flat_map(cut);
    let slack = |piece: &Piece| (row_length - piece.length) as usize;
    let mut sizes = vec![0; row_length as usize];
    pieces.clone().for_each(|piece| sizes[slack(&piece)] += 1);
    let total = sizes_to_starts(&mut sizes);
    let pieces = scatter(pieces.map(|piece| (slack(&piece), piece)), sizes, total);

    let mut open = OpenRows::new(row_length as usize);
    let mut rows = 0;
    let place = |piece: &Piece| {
        let length = piece.length as usize;
        let (row, space) = open.take_tightest(length).unwrap_or_else(|| {
            rows += 1;
            (rows - 1, row_length as usize)
        });
        if space > length {
            open.put(row, space - length);
        }
        row
    };
    let rows = pieces.iter().map(place).collect();
    (pieces, rows)
}

/// Rows by their free space. Rows with equal space are interchangeable, so only spaces are
/// searched.
struct OpenRows {
    rows: Vec<Vec<usize>>,
    /// A bit for each space that some row has, and a bit for each word of those that is not zero.
    spaces: Vec<u64>,
    words: Vec<u64>,
}

impl OpenRows {
    fn new(row_length: usize) -> Self {
        Self {
            rows: vec![Vec::new(); row_length],
            spaces: vec![0; row_length / 64 + 1],
            words: vec![0; row_length / 4096 + 1],
        }
    }

    fn put(&mut self, row: usize, space: usize) {
        self.rows[space].push(row);
        self.spaces[space / 64] |= 1 << (space % 64);
        self.words[space / 4096] |= 1 << (space / 64 % 64);
    }

    /// Takes out a row with the least space that is at least `length`, and gives that space.
    fn take_tightest(&mut self, length: usize) -> Option<(usize, usize)> {
        let word = length / 64;
        let space = next_bit(&self.spaces[..=word], length)
            .or_else(|| next_bit(&self.spaces, next_bit(&self.words, word + 1)? * 64))?;
        let row = self.rows[space].pop().expect("its bit is set");
        if self.rows[space].is_empty() {
            self.spaces[space / 64] ^= 1 << (space % 64);
            self.words[space / 4096] ^=
                u64::from(self.spaces[space / 64] == 0) << (space / 64 % 64);
        }
        Some((row, space))
    }
}

/// Returns the first set bit at or after `from`.
fn next_bit(bits: &[u64], from: usize) -> Option<usize> {
    let mut words = bits.iter().enumerate().skip(from / 64);
    words.find_map(|(index, word)| {
        let word = word & (u64::MAX << from.saturating_sub(index * 64));
        (word != 0).then(|| index * 64 + word.trailing_zeros() as usize)
    })
}

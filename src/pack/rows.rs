//! Fills rows with their tokens.

use arrow_buffer::MutableBuffer;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Checksum, Layout, Piece, TokenFiles};
use crate::error::Result;
use crate::tokenizer::IdType;

/// The integer type of the ids in a dataset's files.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StoredType {
    Uint16,
    Uint32,
    Int32,
}

impl StoredType {
    /// Ids never reach 2³¹, so the two wide types have the same bytes.
    pub fn width(self) -> IdType {
        if self == Self::Uint16 { IdType::Uint16 } else { IdType::Uint32 }
    }
}

/// What all rows of a dataset share.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RowShape {
    pub length: u32,
    /// The type of the ids as they are encoded. They are written as `stored_type`.
    pub id_type: IdType,
    pub stored_type: StoredType,
    /// The id that fills a row up to `length`, if rows are padded.
    pub pad_id: Option<u32>,
    pub attention_mask: bool,
    pub position_ids: bool,
    pub labels: bool,
}

impl RowShape {
    /// Returns how many ids a row of `pieces` has, and how many of those are not padding.
    fn width(&self, pieces: &[Piece]) -> (usize, usize) {
        let used = pieces.iter().map(|piece| piece.length as usize).sum();
        (self.pad_id.map_or(used, |_| self.length as usize), used)
    }

    /// Estimates the uncompressed bytes that a row of `pieces` takes in a file.
    pub fn bytes(&self, pieces: &[Piece]) -> u64 {
        let columns = [
            (true, 8 * self.stored_type.width().bytes()),
            (self.attention_mask, 1),
            (self.position_ids, 32),
            (self.labels, 32),
        ];
        // Arrow's writer adds a bit for each value, to say that it is not null.
        let bits: usize =
            columns.iter().filter(|(is_there, _)| *is_there).map(|(_, bits)| bits + 1).sum();
        (self.width(pieces).0 * bits / 8 + 4 * pieces.len() + 24) as u64
    }
}

/// Rows in columns, as every output format wants them.
#[derive(Default)]
pub struct RowBatch {
    /// The ids of all rows, padding included.
    pub ids: MutableBuffer,
    /// How many ids each row has, and how many of those are not padding.
    pub widths: Vec<(usize, usize)>,
    /// The lengths of each row's pieces.
    pub seq_lengths: Vec<Vec<i32>>,
    /// It covers the ids without the padding.
    pub checksum: Checksum,
}

impl RowBatch {
    pub fn gather(tokens: &TokenFiles, layout: &Layout, shape: RowShape) -> Result<Self> {
        let size = shape.id_type.bytes();
        let rows = (0..layout.row_count()).map(|row| layout.row(row));
        let widths: Vec<_> = rows.clone().map(|pieces| shape.width(pieces)).collect();
        let mut ids =
            MutableBuffer::from_len_zeroed(widths.iter().map(|(all, _)| all * size).sum());

        let mut rest = ids.as_slice_mut();
        let mut checksum = Checksum::default();
        let pad = shape.pad_id.unwrap_or(0).to_le_bytes();
        for (pieces, (all, _)) in rows.clone().zip(&widths) {
            let mut row = rest.split_off_mut(..all * size).expect("sized for every row");
            for piece in pieces {
                let part = row
                    .split_off_mut(..piece.length as usize * size)
                    .expect("pieces fit their row");
                checksum += tokens.read(piece.start, part)?;
            }
            row.chunks_exact_mut(size).for_each(|id| id.copy_from_slice(&pad[..size]));
        }
        let seq_lengths =
            rows.map(|pieces| pieces.iter().map(|piece| piece.length as i32).collect()).collect();
        Ok(Self { ids, widths, seq_lengths, checksum })
    }
}

//! A matrix in a model's file, as floats or as the codes of a product quantizer.

use std::ops::Range;

use anyhow::{Result, ensure};
use pulp::{Arch, Simd, WithSimd};

use super::file::Cursor;
use crate::memory::prefetch;

const CENTROIDS: usize = 256;
/// A quantized matrix is turned into floats if they take no more than this.
const MAX_EXPANDED_BYTES: usize = 64 << 20;
/// A row is prefetched this many rows before it is added, which hides the wait for memory.
const PREFETCH_ROWS: usize = 12;
const CACHE_LINE_BYTES: usize = 64;

pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    values: Values,
}

enum Values {
    InFile(Range<usize>),
    Expanded(Vec<f32>),
    /// A row may have been divided by its norm, which is then quantized by itself.
    Quantized {
        directions: Codes,
        norms: Option<Codes>,
    },
}

/// Each row is cut into parts of `part_size` columns, and each part is one of 256 centroids.
struct Codes {
    codes: Range<usize>,
    parts: usize,
    part_size: usize,
    centroids: Vec<f32>,
}

impl Codes {
    fn read(cursor: &mut Cursor, codes: Range<usize>, rows: usize, columns: usize) -> Result<Self> {
        let [dimensions, parts, part_size, _] = [(); 4].map(|()| cursor.count32());
        let parts = parts?;
        let part_size = part_size?;
        ensure!(
            dimensions? == columns
                && part_size > 0
                && parts == columns.div_ceil(part_size)
                && Some(codes.len()) == rows.checked_mul(parts),
            "its quantizer does not fit its matrix"
        );
        let centroids =
            bytemuck::pod_collect_to_vec(&cursor.file[cursor.skip(columns * CENTROIDS, 4)?]);
        Ok(Self { codes, parts, part_size, centroids })
    }

    fn add_row(&self, file: &[u8], row: usize, scale: f32, sum: &mut [f32]) {
        let codes = &file[self.codes.start + row * self.parts..][..self.parts];
        for (part, (sum, code)) in sum.chunks_mut(self.part_size).zip(codes).enumerate() {
            let start = part * CENTROIDS * self.part_size + usize::from(*code) * sum.len();
            sum.iter_mut()
                .zip(&self.centroids[start..])
                .for_each(|(sum, value)| *sum += scale * value);
        }
    }
}

impl Matrix {
    pub fn read(cursor: &mut Cursor, is_quantized: bool, columns: usize) -> Result<Self> {
        let has_norms = is_quantized && cursor.flag()?;
        let rows = cursor.count64()?;
        ensure!(cursor.count64()? == columns, "a matrix has the wrong width");
        if !is_quantized {
            return Ok(Self {
                rows,
                columns,
                values: Values::InFile(cursor.skip(rows, 4 * columns)?),
            });
        }
        let code_count = cursor.count32()?;
        let codes = cursor.skip(code_count, 1)?;
        let directions = Codes::read(cursor, codes, rows, columns)?;
        let read_norms =
            || cursor.skip(rows, 1).and_then(|codes| Codes::read(cursor, codes, rows, 1));
        let norms = has_norms.then(read_norms).transpose()?;
        Ok(Self { rows, columns, values: Values::Quantized { directions, norms } })
    }

    /// Returns all values, row after row.
    pub fn expand(&self, file: &[u8]) -> Vec<f32> {
        let mut values = vec![0.0; self.rows * self.columns];
        for (row, values) in (0..).zip(values.chunks_mut(self.columns)) {
            self.add_rows(file, &[row], values);
        }
        values
    }

    pub fn expanded_if_small(self, file: &[u8]) -> Self {
        match self.values {
            Values::Quantized { .. } if 4 * self.rows * self.columns <= MAX_EXPANDED_BYTES => {
                Self { values: Values::Expanded(self.expand(file)), ..self }
            }
            _ => self,
        }
    }

    pub fn add_rows(&self, file: &[u8], rows: &[u32], sum: &mut [f32]) {
        let floats = match &self.values {
            Values::InFile(range) => &file[range.clone()],
            Values::Expanded(values) => bytemuck::cast_slice(values),
            Values::Quantized { directions, norms } => {
                for row in rows {
                    let mut norm = [f32::from(norms.is_none())];
                    norms
                        .iter()
                        .for_each(|norms| norms.add_row(file, *row as usize, 1.0, &mut norm));
                    directions.add_row(file, *row as usize, norm[0], sum);
                }
                return;
            }
        };
        Arch::new().dispatch(AddRows { floats, rows, sum });
    }
}

/// The floats are bytes, because the file does not align them.
struct AddRows<'a> {
    floats: &'a [u8],
    rows: &'a [u32],
    sum: &'a mut [f32],
}

impl AddRows<'_> {
    #[inline(always)]
    fn add_to(floats: &[u8], rows: &[u32], sum: &mut [f32]) {
        let row_bytes = 4 * sum.len();
        let bytes_of = |row: u32| &floats[row as usize * row_bytes..][..row_bytes];
        for (index, row) in rows.iter().enumerate() {
            if let Some(later) = rows.get(index + PREFETCH_ROWS) {
                let bytes = bytes_of(*later);
                bytes.iter().step_by(CACHE_LINE_BYTES).chain(bytes.last()).for_each(prefetch);
            }
            for (sum, bytes) in sum.iter_mut().zip(bytes_of(*row).as_chunks().0) {
                *sum += f32::from_le_bytes(*bytes);
            }
        }
    }

    /// With a width that the compiler knows, the sum stays in registers.
    #[inline(always)]
    fn add_with_width<const N: usize>(self) {
        let mut sum = [0.0; N];
        sum.copy_from_slice(self.sum);
        Self::add_to(self.floats, self.rows, &mut sum);
        self.sum.copy_from_slice(&sum);
    }
}

impl WithSimd for AddRows<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        // These are the widths of our own models, of lid.176, and of fastText's default.
        match self.sum.len() {
            2 => self.add_with_width::<2>(),
            16 => self.add_with_width::<16>(),
            100 => self.add_with_width::<100>(),
            _ => Self::add_to(self.floats, self.rows, self.sum),
        }
    }
}

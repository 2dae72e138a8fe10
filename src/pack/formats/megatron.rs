//! Megatron's `IndexedDataset`. Its loader cuts by itself, so each document is one sequence.
//!
//! The index is little-endian and unaligned: the magic, a u64 version, a u8 type, the u64 counts of
//! sequences and of documents + 1, then i32 lengths, i64 byte offsets, and the i64 end of each
//! document after a 0.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::bin::read_ids;
use crate::error::Result;
use crate::pack::format::{Batches, Format, Out, Row, Rows, numbered};
use crate::pack::{Manifest, RowShape, Split, StoredType};

const MAGIC_AND_VERSION: &[u8] = b"MMIDIDX\0\0\x01\0\0\0\0\0\0\0";
const HEAD_BYTES: u64 = 34;
/// Documents have any length, so a read ends early once it has this many tokens.
const MAX_READ_TOKENS: u64 = 1 << 20;

pub struct Megatron;

impl Format for Megatron {
    fn rows(&self) -> Rows {
        Rows::Documents
    }

    fn stored_type(&self, id_limit: usize) -> StoredType {
        if id_limit < 65_500 { StoredType::Uint16 } else { StoredType::Int32 }
    }

    fn paths(&self, split: Split, index: usize, count: usize) -> Vec<String> {
        ["bin", "idx"]
            .map(|extension| format!("{}.{extension}", numbered(split.as_str(), index, count)))
            .into()
    }

    fn write(&self, shape: RowShape, batches: Batches, files: &mut [Out]) -> Result<()> {
        let width = shape.stored_type.width();
        let mut lengths = Vec::new();
        for rows in batches {
            let rows = rows?;
            let mut widened = Vec::new();
            if width != shape.id_type {
                shape.id_type.for_each(&rows.ids, |id| widened.extend(id.to_le_bytes()));
            }
            files[0].write_all(if width == shape.id_type { &rows.ids } else { &widened })?;
            lengths.extend(rows.seq_lengths.concat());
        }
        let mut index = BufWriter::new(&mut files[1]);
        let count = lengths.len() as u64;
        let code = if shape.stored_type == StoredType::Uint16 { 8 } else { 4 };
        index.write_all(
            &[MAGIC_AND_VERSION, &[code], &count.to_le_bytes(), &(count + 1).to_le_bytes()]
                .concat(),
        )?;
        lengths.iter().try_for_each(|length| index.write_all(&length.to_le_bytes()))?;
        let offsets = lengths.iter().scan(0, |end, length| {
            Some(std::mem::replace(end, *end + *length as u64 * width.bytes() as u64))
        });
        offsets.chain(0..=count).try_for_each(|number| index.write_all(&number.to_le_bytes()))?;
        Ok(index.flush()?)
    }

    fn read(&self, manifest: &Manifest, files: Vec<File>, rows: Range<usize>) -> Result<Vec<Row>> {
        let number = |at: u64, size: usize| -> Result<u64> {
            let mut bytes = [0; 8];
            files[1].read_exact_at(&mut bytes[..size], at)?;
            Ok(u64::from_le_bytes(bytes))
        };
        let count = number(HEAD_BYTES - 16, 8)?;
        let width = manifest.id_type.width();
        let mut found = Vec::new();
        let mut tokens = 0;
        for row in rows.map(|row| row as u64) {
            let length = number(HEAD_BYTES + 4 * row, 4)?;
            let start = number(HEAD_BYTES + 4 * count + 8 * row, 8)?;
            let input_ids =
                read_ids(&files[0], width, start..start + length * width.bytes() as u64)?;
            found.push(Row { input_ids, seq_lengths: vec![length as u32] });
            tokens += length;
            if tokens > MAX_READ_TOKENS {
                break;
            }
        }
        Ok(found)
    }

    fn loader(&self, manifest: &Manifest) -> String {
        format!(
            "from megatron.core.datasets.indexed_dataset import IndexedDataset; data = \
             IndexedDataset({:?})",
            manifest.first_path().trim_end_matches(".bin")
        )
    }
}

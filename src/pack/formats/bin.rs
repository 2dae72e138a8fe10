//! nanoGPT's files of bare ids.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use crate::error::Result;
use crate::pack::format::{Batches, Format, Out, Row, Rows, numbered};
use crate::pack::{Manifest, RowShape, Split};
use crate::tokenizer::IdType;

pub struct Bin;

impl Format for Bin {
    fn rows(&self) -> Rows {
        Rows::Stream
    }

    fn paths(&self, split: Split, index: usize, count: usize) -> Vec<String> {
        vec![format!(
            "{}.bin",
            numbered(if split == Split::Train { "train" } else { "val" }, index, count)
        )]
    }

    fn write(&self, _: RowShape, batches: Batches, files: &mut [Out]) -> Result<()> {
        for rows in batches {
            files[0].write_all(&rows?.ids)?;
        }
        Ok(())
    }

    fn read(&self, manifest: &Manifest, files: Vec<File>, rows: Range<usize>) -> Result<Vec<Row>> {
        let width = manifest.id_type.width();
        let end = files[0].metadata()?.len();
        let start =
            |row: usize| end.min((row * manifest.sequence_length as usize * width.bytes()) as u64);
        let read = |row| {
            let input_ids = read_ids(&files[0], width, start(row)..start(row + 1))?;
            let seq_lengths = input_ids
                .split_inclusive(|id| *id == manifest.eos_token_id)
                .map(|piece| piece.len() as u32)
                .collect();
            Ok(Row { input_ids, seq_lengths })
        };
        rows.map(read).collect()
    }

    fn loader(&self, manifest: &Manifest) -> String {
        format!(
            "import numpy; data = numpy.memmap({:?}, dtype={}, mode=\"r\")",
            manifest.first_path(),
            serde_json::json!(manifest.id_type)
        )
    }
}

pub fn read_ids(file: &File, width: IdType, range: Range<u64>) -> Result<Vec<u32>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    let mut ids = Vec::new();
    file.read_exact_at(&mut bytes, range.start)?;
    width.for_each(&bytes, |id| ids.push(id));
    Ok(ids)
}

//! The second stage of `pack`.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::PackSpec;
use super::encode::{BATCH_BYTES, Length};
use crate::error::{Code, Error, Result};
use crate::pack::{
    DocumentLengths, Layout, LengthBin, PackStats, Part, Piece, RowShape, Rows, Split,
};
use crate::shuffle::FrameReader;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};

/// A document, and its piece before and after each of two sorts.
const PIECE_BYTES: u64 = 64;
const MAX_DATA_FILES: usize = 99_999;

/// Lays out each split as a whole, and deals its rows out to data files.
#[derive(Serialize, Deserialize)]
pub struct Arrange {
    pub spec: PackSpec,
    pub shape: RowShape,
    pub lengths: Vec<Blob>,
    pub documents: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Arrangement {
    pub splits: BTreeMap<Split, PackStats>,
    pub lengths: Vec<LengthBin>,
    pub parts: Vec<PartPlan>,
}

#[derive(Serialize, Deserialize)]
pub struct PartPlan {
    pub split: Split,
    pub part: Part,
    /// A [`Layout`] for each batch of rows.
    pub layouts: Blob,
}

impl Stage for Arrange {
    const NAME: &'static str = "arrange";
    const UNIT: &'static str = "documents";
    type Output = Arrangement;

    fn sizes(&self) -> Vec<u64> {
        vec![self.documents]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Arrangement> + Sync> {
        Ok(|task: &mut Task| {
            let PackSpec { sequence_length, strategy, seed, pad, .. } = self.spec;
            let (mut splits, mut lengths, mut parts) =
                (BTreeMap::new(), DocumentLengths::default(), Vec::new());
            for (split, documents) in self.documents(store)? {
                self.check_room(task, &documents)?;
                let layout = match self.spec.format.get().rows() {
                    Rows::Packed => Layout::new(&documents, sequence_length, strategy, seed),
                    Rows::Stream => Layout::stream(&documents, sequence_length),
                    Rows::Documents => Layout::whole(&documents),
                };
                splits.insert(split, layout.stats(&documents, sequence_length, pad));
                lengths.add(&documents, sequence_length);
                parts.extend(self.write(task, split, &layout)?);
                task.advance(documents.len() as u64);
            }
            Ok(Arrangement { splits, lengths: lengths.bins(), parts })
        })
    }
}

impl Arrange {
    fn documents(&self, store: &Store) -> Result<BTreeMap<Split, Vec<Piece>>> {
        let mut splits = BTreeMap::from([(Split::Train, Vec::new())]);
        splits
            .extend((self.spec.validation_fraction > 0.0).then(|| (Split::Validation, Vec::new())));
        let mut start = 0;
        for blob in &self.lengths {
            for frame in FrameReader::<Vec<Length>>::open(store, blob)? {
                for (length, split) in frame? {
                    splits.entry(split).or_default().push(Piece { start, length });
                    start += u64::from(length);
                }
            }
        }
        Ok(splits)
    }

    /// Says why, where the kernel would only kill the task.
    fn check_room(&self, task: &Task, documents: &[Piece]) -> Result<()> {
        let pieces: u64 = documents
            .iter()
            .map(|document| u64::from(document.length.div_ceil(self.spec.sequence_length)))
            .sum();
        let needed = pieces * PIECE_BYTES;
        if needed <= (2 * task.budget.bytes as u64).max(100 << 20) {
            return Ok(());
        }
        Err(Code::TooLarge.error(format!(
            "Arranging {pieces} pieces takes about {}, which is more than a job's share of `--memory-limit` or `--slurm-memory`. Raise that and retry, or pack the corpus in parts.",
            bytesize::ByteSize(needed)
        )))
    }

    fn deal(&self, task: &mut Task, split: Split, layout: &Layout) -> Result<Vec<PartPlan>> {
        let (format, all) = (self.spec.format.get(), 0..layout.row_count());
        let bytes = |row| self.shape.bytes(layout.row(row));
        let most = match self.spec.max_file_bytes {
            // A file's schema and its batches' headers take the rest.
            Some(most) => most - most / 256 - 2048,
            // About sixteen, so that several cores write them.
            None if format.rows() == Rows::Packed => {
                (all.clone().map(bytes).sum::<u64>() / 16 + (1 << 20)).clamp(8 << 20, 510 << 20)
            }
            None => u64::MAX,
        };
        let mut parts = runs(all, most, bytes);
        parts.extend((parts.is_empty() && format.has_empty_files()).then_some(0..0));
        if parts.len() > MAX_DATA_FILES {
            return Err(Error::invalid(
                "/pack/max_file_bytes",
                format!("A split may have {MAX_DATA_FILES} data files. Raise `max_file_bytes`."),
            ));
        }
        let plan = |(index, rows): (usize, &Range<usize>)| {
            let mut layouts = task.create_frames("layouts")?;
            runs(rows.clone(), BATCH_BYTES as u64, bytes)
                .into_iter()
                .try_for_each(|batch| layouts.write(&layout.slice(batch)))?;
            let part =
                Part { paths: format.paths(split, index, parts.len()), rows: rows.len() as u64 };
            Ok(PartPlan { split, part, layouts: layouts.finish()? })
        };
        parts.iter().enumerate().map(plan).collect()
    }
}

/// Cuts `rows` into runs of at most `most` bytes, or of one row.
fn runs(rows: Range<usize>, most: u64, bytes: impl Fn(usize) -> u64) -> Vec<Range<usize>> {
    let (mut runs, mut filled) = (Vec::<Range<usize>>::new(), 0);
    for (row, bytes) in rows.map(|row| (row, bytes(row))) {
        match runs.last_mut().filter(|_| filled + bytes <= most) {
            Some(run) => (run.end, filled) = (row + 1, filled + bytes),
            None => {
                runs.push(row..row + 1);
                filled = bytes;
            }
        }
    }
    runs
}

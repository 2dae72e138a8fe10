//! The second stage of `pack`.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::encode::Length;
use super::spec::PackSpec;
use crate::error::{Code, Error, Result};
use crate::pack::{
    DocumentLengths, Layout, LengthBin, PackStats, Part, Piece, RowShape, Rows, Split,
};
use crate::shuffle::FrameReader;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};

/// These bytes hold a document, and its piece before and after each of two sorts.
const MEMORY_PER_PIECE: u64 = 64;
const MAX_DATA_FILES: usize = 99_999;

/// Lays out each split as a whole, and assigns its rows to data files.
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
    /// Holds a [`Layout`] for each batch of rows.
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
            let PackSpec { sequence_length, strategy, seed, .. } = self.spec;
            let mut splits = BTreeMap::new();
            let mut lengths = DocumentLengths::default();
            let mut parts = Vec::new();
            for (split, documents) in self.documents(store)? {
                self.check_memory(task, &documents)?;
                let layout = match self.spec.format().get().rows() {
                    Rows::Packed => Layout::new(&documents, sequence_length, strategy, seed),
                    Rows::Stream => Layout::stream(&documents, sequence_length),
                    Rows::Documents => Layout::whole(&documents),
                };
                splits.insert(split, layout.stats(&documents, sequence_length, self.spec.pads()));
                lengths.add(&documents, sequence_length);
                parts.extend(self.plan_files(task, split, &layout)?);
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

    /// Refuses a layout that will not fit, since the kernel would kill the task without a reason.
    fn check_memory(&self, task: &Task, documents: &[Piece]) -> Result<()> {
        let pieces: u64 = documents
            .iter()
            .map(|document| u64::from(document.length.div_ceil(self.spec.sequence_length)))
            .sum();
        let needed = pieces * MEMORY_PER_PIECE;
        if needed <= (2 * task.budget.bytes as u64).max(100 << 20) {
            return Ok(());
        }
        Err(Code::TooLarge.error(format!(
            "Arranging {pieces} pieces takes about {}, which is more than a job's share of \
             `--memory-limit` or `--slurm-memory`. Raise that and retry, or pack the corpus in \
             parts.",
            bytesize::ByteSize(needed)
        )))
    }

    fn plan_files(&self, task: &mut Task, split: Split, layout: &Layout) -> Result<Vec<PartPlan>> {
        let format = self.spec.format();
        let files = layout.cut_into_files(self.shape, format, self.spec.max_file_bytes);
        if files.len() > MAX_DATA_FILES {
            return Err(Error::invalid(
                "/pack/max_file_bytes",
                format!("A split may have {MAX_DATA_FILES} data files. Raise `max_file_bytes`."),
            ));
        }
        let plan = |(index, rows): (usize, &Range<usize>)| {
            let mut layouts = task.create_frames("layouts")?;
            layout.batches(rows.clone(), self.shape).try_for_each(|batch| layouts.write(&batch))?;
            let paths = format.get().paths(split, index, files.len());
            let part = Part { paths, rows: rows.len() as u64 };
            Ok(PartPlan { split, part, layouts: layouts.finish()? })
        };
        files.iter().enumerate().map(plan).collect()
    }
}

//! Lays out one split, a partition at a time, and plans its data files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};
use crate::operations::pack::spec::PackSpec;
use crate::pack::blend::{in_blended_order, spread_copies};
use crate::pack::{
    FilePlan, FilePlanner, GroupSet, Layout, Part, Piece, RowShape, Rows, RowsFile, RowsWriter,
    Split, SplitTally, Strategy, max_row_bytes,
};
use crate::stages::Task;

/// These bytes hold a document, and its piece before and after each of two sorts.
const MEMORY_PER_PIECE: u64 = 64;
/// A blend also holds each candidate, and puts its pieces in order.
const MEMORY_PER_BLENDED_PIECE: u64 = 160;
const MAX_DATA_FILES: usize = 99_999;
/// Among this many rows, one that is left half empty adds under 0.005%. A partition with fewer
/// hands its emptiest row on to the next, which keeps its ids on the disk for longer.
const AMPLE_ROWS: u64 = 20_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct PartPlan {
    pub split: Split,
    /// It is empty for the dataset's own splits, and otherwise is that of one source's validation.
    pub folder: String,
    pub part: Part,
    pub file: FilePlan,
}

/// Refuses a layout that will not fit, since the kernel would kill the task without a reason.
pub fn check_memory(task: &Task, spec: &PackSpec, pieces: u64) -> Result<()> {
    let needed = pieces * if spec.is_blend() { MEMORY_PER_BLENDED_PIECE } else { MEMORY_PER_PIECE };
    if needed <= (2 * task.budget.bytes as u64).max(100 << 20) {
        return Ok(());
    }
    Err(Code::TooLarge.error(format!(
        "Arranging {pieces} pieces at a time takes about {}, which is more than a job's share of \
         `--memory-limit` or `--slurm-memory`. Raise that, and retry the job.",
        bytesize::ByteSize(needed)
    )))
}

pub struct SplitPlanner<'a> {
    spec: &'a PackSpec,
    shape: RowShape,
    split: Split,
    folder: String,
    /// Holds the documents that have yet to be laid out, with their numbers of copies.
    waiting: Vec<(Piece, u32)>,
    waiting_groups: GroupSet,
    /// Holds the pieces of a row that the last layout has left to the next, with their groups.
    carried: Vec<(Piece, GroupSet)>,
    layouts: u64,
    max_row_bytes: Option<u64>,
    files: Vec<FilePlan>,
    open_file: Option<FilePlanner>,
    /// Only the dataset's own splits are traced.
    trace: Option<RowsWriter>,
    tally: SplitTally,
}

pub struct PlannedSplit {
    pub parts: Vec<PartPlan>,
    pub trace: Option<RowsFile>,
    pub tally: SplitTally,
}

impl<'a> SplitPlanner<'a> {
    pub fn new(
        task: &mut Task,
        spec: &'a PackSpec,
        shape: RowShape,
        split: Split,
        folder: String,
    ) -> Result<Self> {
        let begin_trace = || RowsWriter::new(task.create("row_ends")?, task.create("pieces")?);
        Ok(Self {
            spec,
            shape,
            split,
            trace: (folder.is_empty() && !spec.dry_run).then(begin_trace).transpose()?,
            folder,
            waiting: Vec::new(),
            waiting_groups: 0,
            carried: Vec::new(),
            layouts: 0,
            max_row_bytes: None,
            files: Vec::new(),
            open_file: None,
            tally: SplitTally::new(spec.sequence_length),
        })
    }

    /// Takes documents whose ids are in `groups`.
    pub fn add(&mut self, copies: Vec<(Piece, u32)>, groups: GroupSet) {
        self.waiting_groups |= if copies.is_empty() { 0 } else { groups };
        if self.waiting.is_empty() { self.waiting = copies } else { self.waiting.extend(copies) }
    }

    /// Counts the pieces of the documents that wait.
    pub fn waiting_pieces(&self) -> u64 {
        let cut = |(piece, count): &(Piece, u32)| {
            u64::from(piece.length.div_ceil(self.spec.sequence_length)) * u64::from(*count)
        };
        self.waiting.iter().map(cut).sum()
    }

    /// Lays out the documents that wait. So far the planner has been given this `share` of the
    /// split, and at 1 all of it.
    pub fn flush(&mut self, task: &mut Task, share: f64) -> Result<()> {
        if self.waiting.is_empty() && (share < 1.0 || self.carried.is_empty()) {
            return Ok(());
        }
        check_memory(task, self.spec, self.waiting_pieces())?;
        let layout = self.lay_out();
        let rows = || (0..layout.row_count()).map(|row| layout.row(row));
        let max_bytes = *self.max_row_bytes.get_or_insert_with(|| {
            let bytes: u64 = rows().map(|row| self.shape.bytes(row)).sum();
            max_row_bytes(
                self.spec.format(),
                self.spec.max_file_bytes,
                (bytes as f64 / share) as u64,
            )
        });

        let own_groups = std::mem::take(&mut self.waiting_groups);
        let old = std::mem::take(&mut self.carried).into_iter();
        let old: BTreeMap<_, _> = old.map(|(piece, groups)| (piece.start, groups)).collect();
        let groups_of = |piece: &Piece| own_groups | old.get(&piece.start).unwrap_or(&0);
        let left_over = self.row_to_carry(&layout).filter(|_| share < 1.0);
        for (index, row) in rows().enumerate() {
            if left_over == Some(index) {
                self.carried = row.iter().map(|piece| (*piece, groups_of(piece))).collect();
            } else {
                let groups = row.iter().map(groups_of).fold(0, |all, own| all | own);
                self.emit(task, row, groups, max_bytes)?;
            }
        }
        Ok(())
    }

    fn row_to_carry(&self, layout: &Layout) -> Option<usize> {
        let (row, tokens) = layout.emptiest_row()?;
        let is_wanted = match self.spec.format().get().rows() {
            Rows::Documents => false,
            // The file does not mark its rows, so all but the last must be full.
            Rows::Stream => true,
            Rows::Packed => (layout.row_count() as u64) < AMPLE_ROWS,
        };
        (is_wanted && tokens < u64::from(self.spec.sequence_length)).then_some(row)
    }

    /// Lays out the carried pieces, and then every copy of the documents that wait.
    fn lay_out(&mut self) -> Layout {
        let PackSpec { sequence_length, strategy, seed, .. } = *self.spec;
        // The first layout has the seed itself, and the others must not repeat its shuffle.
        let seed = seed ^ self.layouts.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.layouts += 1;
        let copies = std::mem::take(&mut self.waiting);
        let is_blend = self.spec.is_blend();
        let parts = (is_blend && strategy == Strategy::BestFit)
            .then(|| spread_copies(&copies, sequence_length, seed));
        let mut pieces = match is_blend {
            true => in_blended_order(&copies, seed),
            false => copies.into_iter().map(|(document, _)| document).collect(),
        };
        self.tally.add_documents(&pieces);
        let carried = self.carried.iter().map(|(piece, _)| *piece);
        pieces.splice(..0, carried.clone());
        match (self.spec.format().get().rows(), parts) {
            (Rows::Stream, _) => Layout::stream(&pieces, sequence_length),
            (Rows::Documents, _) => Layout::whole(&pieces),
            (Rows::Packed, _) if !is_blend => Layout::new(&pieces, sequence_length, strategy, seed),
            (Rows::Packed, Some(mut parts)) => {
                parts[0].splice(..0, carried);
                Layout::blended(&parts, sequence_length, strategy, seed)
            }
            (Rows::Packed, None) => Layout::blended(&[pieces], sequence_length, strategy, seed),
        }
    }

    fn emit(
        &mut self,
        task: &mut Task,
        row: &[Piece],
        groups: GroupSet,
        max_bytes: u64,
    ) -> Result<()> {
        self.tally.add_row(row);
        if self.spec.dry_run {
            return Ok(());
        }
        self.trace.as_mut().map_or(Ok(()), |trace| trace.add(row))?;
        let bytes = self.shape.bytes(row);
        if let Some(full) = self.open_file.take_if(|file| file.bytes + bytes > max_bytes) {
            self.files.push(full.finish()?);
        }
        let shape = self.shape;
        self.file(task)?.push(row, shape, groups)
    }

    /// Returns the file that is open, or begins the next.
    fn file(&mut self, task: &mut Task) -> Result<&mut FilePlanner> {
        match &mut self.open_file {
            Some(file) => Ok(file),
            None if self.files.len() == MAX_DATA_FILES => Err(Error::invalid(
                "/pack/max_file_bytes",
                format!("A split may have {MAX_DATA_FILES} data files. Raise `max_file_bytes`."),
            )),
            closed => Ok(closed.insert(FilePlanner::new(task.create_frames("layouts")?))),
        }
    }

    pub fn finish(mut self, task: &mut Task) -> Result<PlannedSplit> {
        self.flush(task, 1.0)?;
        let format = self.spec.format().get();
        if format.has_empty_files() && !self.spec.dry_run {
            self.file(task)?;
        }
        let Self { split, folder, mut files, open_file, trace, tally, .. } = self;
        files.extend(open_file.map(FilePlanner::finish).transpose()?);
        let count = files.len();
        let plan = |(index, file): (usize, FilePlan)| {
            let paths = format.paths(split, index, count);
            let paths = paths.iter().map(|path| format!("{folder}{path}")).collect();
            PartPlan { split, folder: folder.clone(), part: Part { paths, rows: file.rows }, file }
        };
        let parts = files.into_iter().enumerate().map(plan).collect();
        Ok(PlannedSplit { parts, trace: trace.map(RowsWriter::finish).transpose()?, tally })
    }
}

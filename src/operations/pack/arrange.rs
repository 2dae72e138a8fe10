//! The stage of `pack` that decides which ids go in which row of which file.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::choose::{Chosen, Located};
use super::encode::EncodedDocument;
use super::sources::Plan;
use super::spec::PackSpec;
use crate::error::{Code, Error, Result};
use crate::pack::blend::{Ranks, SourceStats, in_blended_order, spread_copies};
use crate::pack::{
    Checksum, DocumentLengths, Layout, LengthBin, PackStats, Part, Piece, RowShape, Rows, RowsFile,
    Split, Strategy,
};
use crate::shuffle::FrameReader;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};

/// These bytes hold a document, and its piece before and after each of two sorts.
const MEMORY_PER_PIECE: u64 = 64;
/// A blend also holds each candidate, and puts its pieces in order.
const MEMORY_PER_BLENDED_PIECE: u64 = 160;
const MAX_DATA_FILES: usize = 99_999;
const MAX_FOLDER_CHARS: usize = 100;

/// Lays out each split as a whole, and assigns its rows to data files.
#[derive(Serialize, Deserialize)]
pub struct Arrange {
    pub spec: PackSpec,
    pub shape: RowShape,
    /// These files hold frames of [`EncodedDocument`]s.
    pub documents: Vec<Blob>,
    pub document_count: u64,
    /// Holds each source's name, and the ranks of its documents.
    pub sources: Vec<(String, Ranks)>,
    /// Without one, every document is taken once.
    pub plan: Option<Plan>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Arrangement {
    pub splits: BTreeMap<Split, PackStats>,
    pub lengths: Vec<LengthBin>,
    pub sources: Vec<SourceStats>,
    /// Counts the documents that were too long for `fim`.
    pub too_long: u64,
    pub parts: Vec<PartPlan>,
    pub rows: BTreeMap<Split, RowsFile>,
    /// Covers the ids of all parts.
    pub checksum: Checksum,
}

#[derive(Serialize, Deserialize)]
pub struct PartPlan {
    pub split: Split,
    /// It is empty for the dataset's own splits, and otherwise is that of one source's validation.
    pub folder: String,
    pub part: Part,
    /// Holds a [`Layout`] for each batch of rows.
    pub layouts: Blob,
}

impl Stage for Arrange {
    const NAME: &'static str = "arrange";
    const UNIT: &'static str = "documents";
    type Output = Arrangement;

    fn sizes(&self) -> Vec<u64> {
        vec![self.document_count]
    }

    fn prepare(&self, _: &Store) -> Result<impl Fn(&mut Task) -> Result<Arrangement> + Sync> {
        Ok(|task: &mut Task| self.arrange(task))
    }
}

impl Arrange {
    fn arrange(&self, task: &mut Task) -> Result<Arrangement> {
        let Chosen { pieces, extra_examples, checksums, sources, too_long } = self.choose(task)?;
        let row_length = self.spec.sequence_length;
        let mut arranged = Arrangement { sources, too_long, ..Arrangement::default() };
        let mut lengths = DocumentLengths::default();
        let splits = [Split::Train, Split::Validation].into_iter().zip(pieces).zip(checksums);
        for ((split, copies), checksum) in
            splits.take(1 + usize::from(self.spec.validation_fraction > 0.0))
        {
            let cut = |(piece, count): &(Piece, u32)| {
                u64::from(piece.length.div_ceil(row_length)) * u64::from(*count)
            };
            self.check_memory(task, copies.iter().map(cut).sum())?;
            let has_folders = self.plan.is_some() && self.sources.len() > 1;
            if split == Split::Validation && has_folders && !self.spec.dry_run {
                self.add_source_folders(task, &copies, &mut arranged)?;
                arranged.checksum += checksum;
            }
            let (documents, layout) = self.lay_out(copies);
            let mut stats = layout.stats(&documents, row_length, self.spec.pads());
            if split == Split::Train {
                stats.documents -= extra_examples;
                stats.cuts += extra_examples;
                stats.concatenation.cuts += extra_examples;
            }
            arranged.splits.insert(split, stats);
            arranged.checksum += checksum;
            lengths.add(&documents, row_length);
            if !self.spec.dry_run {
                arranged.parts.extend(self.plan_files(task, split, "", &layout)?);
                arranged.rows.insert(split, RowsFile::write(task.create("rows")?, &layout)?);
            }
        }
        Ok(Arrangement { lengths: lengths.bins(), ..arranged })
    }

    fn choose(&self, task: &Task) -> Result<Chosen> {
        let mut chosen = Chosen::new(self.sources.iter().map(|(name, _)| name.clone()));
        self.check_memory(task, self.document_count)?;
        let mut candidates = Vec::<Located>::new();
        let mut start = 0;
        for blob in &self.documents {
            for frame in FrameReader::<Vec<EncodedDocument>>::open(task.store, blob)? {
                for document in frame? {
                    let located = (start, document);
                    start += u64::from(located.1.length);
                    if self.plan.is_some() {
                        candidates.push(located)
                    } else {
                        chosen.add(&located, 1)
                    }
                }
            }
        }
        if let Some(plan) = &self.plan {
            let ranks = self.sources.iter().map(|(_, ranks)| *ranks).collect_vec();
            chosen.add_blend(&candidates, plan, &ranks, |count| self.check_memory(task, count))?;
        }
        chosen.finish_sources(self.plan.as_ref());
        Ok(chosen)
    }

    /// Returns every copy of the documents in the order in which they would be concatenated, and
    /// their layout.
    fn lay_out(&self, copies: Vec<(Piece, u32)>) -> (Vec<Piece>, Layout) {
        let PackSpec { sequence_length, strategy, seed, .. } = self.spec;
        let is_blend = self.plan.is_some();
        let rows = self.spec.format().get().rows();
        let parts = (is_blend && strategy == Strategy::BestFit)
            .then(|| spread_copies(&copies, sequence_length, seed));
        let documents = match is_blend {
            true => in_blended_order(&copies, seed),
            false => copies.into_iter().map(|(document, _)| document).collect(),
        };
        let layout = match (rows, parts) {
            (Rows::Stream, _) => Layout::stream(&documents, sequence_length),
            (Rows::Documents, _) => Layout::whole(&documents),
            (Rows::Packed, _) if !is_blend => {
                Layout::new(&documents, sequence_length, strategy, seed)
            }
            (Rows::Packed, Some(parts)) => Layout::blended(&parts, sequence_length, strategy, seed),
            (Rows::Packed, None) => {
                Layout::blended(std::slice::from_ref(&documents), sequence_length, strategy, seed)
            }
        };
        (documents, layout)
    }

    /// Lays out each source's validation documents once more, in a folder of their own.
    fn add_source_folders(
        &self,
        task: &mut Task,
        validation: &[(Piece, u32)],
        arranged: &mut Arrangement,
    ) -> Result<()> {
        let by_source =
            validation.iter().copied().into_group_map_by(|(piece, _)| piece.source as usize);
        let names = folder_names(&arranged.sources);
        for (source, copies) in by_source.into_iter().sorted_by_key(|(source, _)| *source) {
            let folder = format!("sources/{}", names[source]);
            let (_, layout) = self.lay_out(copies);
            arranged.parts.extend(self.plan_files(
                task,
                Split::Validation,
                &format!("{folder}/"),
                &layout,
            )?);
            arranged.sources[source].validation.folder = Some(folder);
        }
        Ok(())
    }

    /// Refuses a layout that will not fit, since the kernel would kill the task without a reason.
    fn check_memory(&self, task: &Task, pieces: u64) -> Result<()> {
        let needed =
            pieces * if self.plan.is_some() { MEMORY_PER_BLENDED_PIECE } else { MEMORY_PER_PIECE };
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

    fn plan_files(
        &self,
        task: &mut Task,
        split: Split,
        folder: &str,
        layout: &Layout,
    ) -> Result<Vec<PartPlan>> {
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
            let paths = paths.iter().map(|path| format!("{folder}{path}")).collect();
            let part = Part { paths, rows: rows.len() as u64 };
            Ok(PartPlan { split, folder: folder.into(), part, layouts: layouts.finish()? })
        };
        files.iter().enumerate().map(plan).collect()
    }
}

/// Returns a folder's name for each source. A source's own name may be any text, so one that is not
/// safe on every file system gets its index after a dot, which no other name has.
fn folder_names(sources: &[SourceStats]) -> Vec<String> {
    let counts = sources.iter().counts_by(|source| source.name.to_lowercase());
    let name = |(index, SourceStats { name, .. }): (usize, &SourceStats)| {
        let is_safe = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        let safe: String =
            name.chars().map(|c| if is_safe(c) { c } else { '_' }).take(MAX_FOLDER_CHARS).collect();
        let is_own = !name.is_empty() && safe == *name && counts[&name.to_lowercase()] == 1;
        if is_own { safe } else { format!("{safe}.{index}") }
    };
    sources.iter().enumerate().map(name).collect()
}

//! The stage of `pack` that decides which ids go in which row of which file.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::choose::{Chooser, Copies};
use super::encode::EncodedDocument;
use super::sources::Plan;
use super::spec::PackSpec;
use super::split_planner::{PartPlan, PlannedSplit, SplitPlanner, check_memory};
use crate::error::Result;
use crate::pack::blend::{Ranks, SourceStats, deal_copies};
use crate::pack::{
    Checksum, GROUPS, GroupSet, LengthBin, PackStats, Partitions, Piece, RowShape, RowsFile, Split,
    SplitTally, partitions_for,
};
use crate::shuffle::PartitionedFile;
use crate::stages::{Stage, Task};
use crate::store::Store;

const MAX_FOLDER_CHARS: usize = 100;
/// The validation split waits for this share of a partition, since best fit wastes more in less.
const VALIDATION_SHARE_DIVISOR: u64 = 4;

/// Lays out each split, and assigns its rows to data files.
#[derive(Serialize, Deserialize)]
pub struct Arrange {
    pub spec: PackSpec,
    pub shape: RowShape,
    pub partitions: Partitions,
    /// Holds each task's file of [`EncodedDocument`]s, and where its ids of each group begin among
    /// all ids.
    pub documents: Vec<(PartitionedFile, [u64; GROUPS])>,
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
        let count = self.partitions.count;
        check_memory(task, &self.spec, self.document_count / count as u64)?;
        let mut chooser =
            Chooser::new(&self.sources, self.plan.as_ref(), self.spec.sequence_length);
        for partition in (0..count).filter(|_| self.plan.is_some()) {
            self.read(task.store, partition, |document| chooser.count(&document))?;
        }
        let mut train = self.planner(task, Split::Train, String::new())?;
        let mut validation = Validation::new(self, task, &chooser.sources)?;
        // A document's copies must lie far apart, so they cannot all stay in its partition.
        let stretches = chooser.repeated_pieces().map(partitions_for).filter(|n| n * count > 1);
        let mut dealt = stretches.map(|n| task.create_partitioned("copies", n)).transpose()?;

        for partition in 0..count {
            let [for_train, for_validation] = self.choose(task, partition, &mut chooser)?;
            let groups = 1 << self.partitions.group(partition);
            let share = (partition + 1) as f64 / count as f64;
            if let Some((file, stretches)) = dealt.as_mut().zip(stretches) {
                deal_copies(&for_train, stretches, !self.spec.seed ^ partition as u64)
                    .try_for_each(|(stretch, piece)| file.write(stretch, &piece))?;
            } else {
                train.add(for_train, groups);
                train.flush(task, share)?;
            }
            validation.add(task, for_validation, groups, share)?;
            task.advance(self.document_count / count as u64);
        }
        if let Some((file, stretches)) = dealt.zip(stretches) {
            let files = Vec::from_iter(file.finish()?);
            for stretch in 0..stretches {
                train.add(read_copies(task.store, &files, stretch)?, GroupSet::MAX);
                train.flush(task, (stretch + 1) as f64 / stretches as f64)?;
            }
        }
        self.conclude(task, chooser, train, validation)
    }

    fn planner(&self, task: &mut Task, split: Split, folder: String) -> Result<SplitPlanner<'_>> {
        SplitPlanner::new(task, &self.spec, self.shape, split, folder)
    }

    /// Calls `visit` with each document of a partition, in no fixed order.
    fn read(
        &self,
        store: &Store,
        partition: usize,
        mut visit: impl FnMut(EncodedDocument),
    ) -> Result<()> {
        for (file, starts) in &self.documents {
            let files = std::slice::from_ref(file);
            PartitionedFile::read(store, files, partition, |document: EncodedDocument, _| {
                let start = starts[self.partitions.group(partition)] + document.start;
                visit(EncodedDocument { start, ..document });
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Returns what each split gets of a partition, in the order in which it was encoded.
    fn choose(&self, task: &Task, partition: usize, chooser: &mut Chooser) -> Result<[Copies; 2]> {
        let mut candidates = Vec::new();
        self.read(task.store, partition, |document| match self.plan {
            Some(_) => candidates.push(document),
            None => chooser.take(&document, 1),
        })?;
        if self.plan.is_some() {
            let copies = candidates.iter().map(|document| u64::from(document.copies)).sum();
            check_memory(task, &self.spec, copies)?;
            candidates.sort_unstable_by_key(|document| document.start);
            chooser.draw(&candidates);
        }
        Ok(chooser.hand_over())
    }

    fn conclude(
        &self,
        task: &mut Task,
        mut chooser: Chooser,
        train: SplitPlanner,
        validation: Validation,
    ) -> Result<Arrangement> {
        chooser.finish_sources();
        let Chooser { extra_examples, checksums, sources, too_long, .. } = chooser;
        let mut arranged = Arrangement { sources, too_long, ..Arrangement::default() };
        for (source, planner) in validation.by_source {
            arranged.parts.extend(planner.finish(task)?.parts);
            arranged.sources[source].validation.folder = Some(validation.folders[source].clone());
        }
        if !arranged.parts.is_empty() {
            arranged.checksum += checksums[Split::Validation as usize];
        }
        let mut tallies = Vec::new();
        for (split, planner) in [(Split::Train, Some(train)), (Split::Validation, validation.whole)]
        {
            let Some(planner) = planner else { continue };
            let PlannedSplit { parts, trace, tally } = planner.finish(task)?;
            let mut stats = tally.stats(self.spec.pads());
            if split == Split::Train {
                stats.documents -= extra_examples;
                stats.cuts += extra_examples;
                stats.concatenation.cuts += extra_examples;
            }
            arranged.splits.insert(split, stats);
            arranged.checksum += checksums[split as usize];
            arranged.parts.extend(parts);
            arranged.rows.extend(trace.map(|trace| (split, trace)));
            tallies.push(tally);
        }
        Ok(Arrangement { lengths: SplitTally::length_bins(&tallies), ..arranged })
    }
}

/// Returns the documents that were dealt to one stretch of the split, with their copies in it.
fn read_copies(store: &Store, files: &[PartitionedFile], stretch: usize) -> Result<Copies> {
    let mut pieces = Vec::new();
    PartitionedFile::read(store, files, stretch, |piece: Piece, _| {
        pieces.push(piece);
        Ok(())
    })?;
    pieces.sort_unstable_by_key(|piece| piece.start);
    Ok(pieces.into_iter().dedup_with_count().map(|(count, piece)| (piece, count as u32)).collect())
}

/// Plans the validation split, and in a blend each source's part of it once more, in its own folder.
struct Validation<'a> {
    stage: &'a Arrange,
    whole: Option<SplitPlanner<'a>>,
    by_source: BTreeMap<usize, SplitPlanner<'a>>,
    /// It is empty if the sources have no folders.
    folders: Vec<String>,
}

impl<'a> Validation<'a> {
    fn new(stage: &'a Arrange, task: &mut Task, sources: &[SourceStats]) -> Result<Self> {
        let begin = || stage.planner(task, Split::Validation, String::new());
        let has_folders = stage.plan.is_some() && sources.len() > 1 && !stage.spec.dry_run;
        let names = if has_folders { folder_names(sources) } else { Vec::new() };
        Ok(Self {
            stage,
            whole: (stage.spec.validation_fraction > 0.0).then(begin).transpose()?,
            by_source: BTreeMap::new(),
            folders: names.iter().map(|name| format!("sources/{name}")).collect(),
        })
    }

    /// Takes a partition's documents, with which this `share` of the split has come.
    fn add(&mut self, task: &mut Task, copies: Copies, groups: GroupSet, share: f64) -> Result<()> {
        let Some(whole) = &mut self.whole else { return Ok(()) };
        let in_folders = copies.iter().copied().filter(|_| !self.folders.is_empty());
        let by_source = in_folders.into_group_map_by(|(piece, _)| piece.source as usize);
        for (source, copies) in by_source.into_iter().sorted_by_key(|(source, _)| *source) {
            let planner = match self.by_source.entry(source) {
                Entry::Occupied(planner) => planner.into_mut(),
                Entry::Vacant(place) => {
                    let folder = format!("{}/", self.folders[source]);
                    place.insert(self.stage.planner(task, Split::Validation, folder)?)
                }
            };
            planner.add(copies, groups);
        }
        whole.add(copies, groups);
        if partitions_for(whole.waiting_pieces() * VALIDATION_SHARE_DIVISOR) == 1 {
            return Ok(());
        }
        self.by_source
            .values_mut()
            .chain([whole])
            .try_for_each(|planner| planner.flush(task, share))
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

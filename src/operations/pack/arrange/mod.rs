//! The stage of `pack` that decides which ids go in which row of which file.

mod choose;
mod split_planner;
mod validation;

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use self::choose::{Chooser, Copies};
pub use self::split_planner::PartPlan;
use self::split_planner::{PlannedSplit, SplitPlanner, check_memory};
use self::validation::Validation;
use super::encode::EncodedDocument;
use super::sources::Plan;
use super::spec::PackSpec;
use crate::error::Result;
use crate::pack::blend::{Ranks, SourceStats, assign_copies};
use crate::pack::{
    Checksum, GROUPS, GroupSet, LengthBin, PackStats, Partitions, Piece, RowShape, RowsFile, Split,
    SplitTally, partitions_for,
};
use crate::shuffle::PartitionedFile;
use crate::stages::{Stage, Task};
use crate::store::Store;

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
        let mut assigned = stretches.map(|n| task.create_partitioned("copies", n)).transpose()?;

        for partition in 0..count {
            let [for_train, for_validation] = self.choose(task, partition, &mut chooser)?;
            let groups = 1 << self.partitions.group(partition);
            let share = (partition + 1) as f64 / count as f64;
            if let Some((file, stretches)) = assigned.as_mut().zip(stretches) {
                assign_copies(&for_train, stretches, !self.spec.seed ^ partition as u64)
                    .try_for_each(|(stretch, piece)| file.write(stretch, &piece))?;
            } else {
                train.add(for_train, groups);
                train.flush(task, share)?;
            }
            validation.add(task, for_validation, groups, share)?;
            task.advance(self.document_count / count as u64);
        }
        if let Some((file, stretches)) = assigned.zip(stretches) {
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
        Ok(chooser.take_chosen())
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

/// Returns the documents that were assigned to one stretch of the split, with their copies in it.
fn read_copies(store: &Store, files: &[PartitionedFile], stretch: usize) -> Result<Copies> {
    let mut pieces = Vec::new();
    PartitionedFile::read(store, files, stretch, |piece: Piece, _| {
        pieces.push(piece);
        Ok(())
    })?;
    pieces.sort_unstable_by_key(|piece| piece.start);
    Ok(pieces.into_iter().dedup_with_count().map(|(count, piece)| (piece, count as u32)).collect())
}

//! Plans the validation split, and in a blend each source's part of it once more, in its own folder.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use itertools::Itertools;

use super::Arrange;
use super::choose::Copies;
use super::split_planner::SplitPlanner;
use crate::error::Result;
use crate::pack::blend::SourceStats;
use crate::pack::{GroupSet, Split, partitions_for};
use crate::stages::Task;

const MAX_FOLDER_CHARS: usize = 100;
/// The validation split is laid out once it has a partition's pieces divided by this, since best fit
/// wastes more rows among fewer pieces.
const VALIDATION_SHARE_DIVISOR: u64 = 4;

pub struct Validation<'a> {
    stage: &'a Arrange,
    pub whole: Option<SplitPlanner<'a>>,
    pub by_source: BTreeMap<usize, SplitPlanner<'a>>,
    /// It is empty if the sources have no folders.
    pub folders: Vec<String>,
}

impl<'a> Validation<'a> {
    pub fn new(stage: &'a Arrange, task: &mut Task, sources: &[SourceStats]) -> Result<Self> {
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
    pub fn add(
        &mut self,
        task: &mut Task,
        copies: Copies,
        groups: GroupSet,
        share: f64,
    ) -> Result<()> {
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

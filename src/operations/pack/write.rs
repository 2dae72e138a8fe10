//! The last stage of `pack`.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::arrange::PartPlan;
use super::encode::IdFile;
use crate::error::{Code, Result};
use crate::pack::{
    Checksum, DatasetFormat, GROUPS, Layout, Out, RowBatch, RowShape, Rows, TokenFile, TokenFiles,
};
use crate::shuffle::FrameReader;
use crate::stages::{Coordinator, Stage, Task};
use crate::store::{Blob, BlobWriter, Digesting, FileEntry, Store};

/// Writes each data file in a task of its own.
#[derive(Serialize, Deserialize)]
pub struct WriteRows {
    rows: RowSettings,
    tokens: Vec<TokenFile>,
    parts: Vec<PartPlan>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RowSettings {
    pub format: DatasetFormat,
    pub shape: RowShape,
    pub longest_document: u32,
}

impl WriteRows {
    /// Writes the `parts` in a wave for each group of `ids`, which are in order, and deletes each
    /// group after its wave. Returns `None` if the ids are no longer those that were encoded.
    pub fn run(
        stages: &mut Coordinator,
        rows: RowSettings,
        parts: &[PartPlan],
        ids: &[&IdFile],
        checksum: Checksum,
    ) -> Result<Option<Vec<Written>>> {
        let wave_of = |plan: &PartPlan| plan.file.groups.trailing_zeros() as usize % GROUPS;
        let last_wave = parts.iter().map(wave_of).max().unwrap_or(0);
        let mut written = BTreeMap::new();
        for wave in 0..=last_wave {
            let indexes = parts.iter().positions(|plan| wave_of(plan) == wave).collect_vec();
            let parts = indexes.iter().map(|index| parts[*index].clone()).collect_vec();
            let groups = parts.iter().fold(0, |groups, plan| groups | plan.file.groups);
            let mut end = 0;
            let tokens = ids.iter().filter_map(|file| {
                end += file.ids;
                let ids = end - file.ids..end;
                (groups >> file.group & 1 == 1).then(|| TokenFile { path: file.path.clone(), ids })
            });
            match stages.run(&Self { rows, tokens: tokens.collect(), parts }) {
                Err(error) if error.code == Code::DamagedData => return Ok(None),
                outputs => written.extend(indexes.into_iter().zip(outputs?)),
            }
            for file in ids.iter().filter(|file| file.group == wave && wave < last_wave) {
                // What cannot be removed now goes with the job's folder.
                let _ = std::fs::remove_file(stages.store.path(&file.path));
            }
        }
        let mut sum = Checksum::default();
        written.values().for_each(|file: &Written| sum += file.checksum);
        Ok((sum == checksum).then(|| written.into_values().collect()))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Written {
    pub files: Vec<(Blob, FileEntry)>,
    pub checksum: Checksum,
}

impl Stage for WriteRows {
    const NAME: &'static str = "write";
    const UNIT: &'static str = "sequences";
    type Output = Written;

    fn sizes(&self) -> Vec<u64> {
        self.parts.iter().map(|plan| plan.part.rows).collect()
    }

    fn memory(&self) -> u64 {
        // A format may take a whole document as one row, which it then holds in two widths.
        let row = 8 * u64::from(self.rows.longest_document);
        // Megatron's index needs the length of each of a file's documents twice, so they are held.
        let documents = match self.rows.format.get().rows() {
            Rows::Documents => self.sizes().into_iter().max().unwrap_or(0),
            _ => 0,
        };
        row + 4 * documents
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Written> + Sync> {
        let RowSettings { format, shape, .. } = self.rows;
        let tokens = TokenFiles::open(store, &self.tokens, shape.id_type)?;
        Ok(move |task: &mut Task| {
            let PartPlan { part, file, .. } = &self.parts[task.index];
            let mut checksum = Checksum::default();
            let mut files: Vec<_> = part
                .paths
                .iter()
                .map(|_| task.create("data").map(Digesting::new))
                .collect::<Result<_>>()?;
            let mut batches = FrameReader::<Layout>::open(store, &file.layouts)?.map(|layout| {
                let rows = RowBatch::gather(&tokens, &layout?, shape)?;
                checksum += rows.checksum;
                task.advance(rows.widths.len() as u64);
                Ok(rows)
            });
            format.get().write(
                shape,
                &mut batches,
                &mut files.iter_mut().map(|file| file as Out).collect::<Vec<_>>(),
            )?;
            let finish = |(file, path): (Digesting<BlobWriter>, &String)| {
                let (file, entry) = file.finish(path);
                Ok((file.finish()?, entry))
            };
            Ok(Written {
                files: files.into_iter().zip(&part.paths).map(finish).collect::<Result<_>>()?,
                checksum,
            })
        })
    }
}

//! The last stage of `pack`.

use serde::{Deserialize, Serialize};

use super::arrange::PartPlan;
use crate::error::Result;
use crate::pack::{Checksum, DatasetFormat, Layout, Out, RowBatch, RowShape, TokenFiles};
use crate::shuffle::FrameReader;
use crate::stages::{Stage, Task};
use crate::store::{Blob, BlobWriter, Digesting, FileEntry, Store};

/// Writes each data file in a task of its own.
#[derive(Serialize, Deserialize)]
pub struct WriteRows {
    pub format: DatasetFormat,
    pub shape: RowShape,
    pub tokens: Vec<Blob>,
    pub parts: Vec<PartPlan>,
    pub longest_document: u32,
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
        8 * u64::from(self.longest_document)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Written> + Sync> {
        let tokens = TokenFiles::open(store, &self.tokens)?;
        Ok(move |task: &mut Task| {
            let PartPlan { part, layouts, .. } = &self.parts[task.index];
            let mut checksum = Checksum::default();
            let mut files: Vec<_> = part
                .paths
                .iter()
                .map(|_| task.create("data").map(Digesting::new))
                .collect::<Result<_>>()?;
            let mut batches = FrameReader::<Layout>::open(store, layouts)?.map(|layout| {
                let rows = RowBatch::gather(&tokens, &layout?, self.shape)?;
                checksum += rows.checksum;
                task.advance(rows.widths.len() as u64);
                Ok(rows)
            });
            self.format.get().write(
                self.shape,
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

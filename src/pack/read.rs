//! Reads rows back from a dataset's files.

use super::{Manifest, Row, SplitFiles};
use crate::error::Result;
use crate::store::{ObjectId, Store};

impl Manifest {
    /// Returns up to `limit` rows of one of the dataset's splits, after the first `skip`.
    pub fn read_rows(
        &self,
        store: &Store,
        object: &ObjectId,
        split: &SplitFiles,
        mut skip: u64,
        limit: usize,
    ) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for part in &split.parts {
            let wanted = skip as usize
                ..(part.rows as usize).min((skip as usize).saturating_add(limit - rows.len()));
            if !wanted.is_empty() {
                let files = part
                    .paths
                    .iter()
                    .map(|path| store.open_file(&object.path(path)))
                    .collect::<Result<_>>()?;
                let read = self.format.get().read(self, files, wanted.clone())?;
                let ended_early = read.len() < wanted.len();
                rows.extend(read);
                if ended_early {
                    break;
                }
            }
            skip = skip.saturating_sub(part.rows);
        }
        Ok(rows)
    }
}

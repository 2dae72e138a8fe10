//! The stage of `import` that finds the files.

use serde::{Deserialize, Serialize};

use super::origin::Origin;
use super::spec::ImportSpec;
use crate::corpus::Found;
use crate::error::Result;
use crate::stages::{Stage, Task};
use crate::store::Store;

/// Fixes the list of files, so that a resumed job reads the same ones.
#[derive(Serialize, Deserialize)]
pub struct ListFiles {
    pub spec: ImportSpec,
    pub origin: Origin,
}

impl Stage for ListFiles {
    const NAME: &'static str = "list";
    const UNIT: &'static str = "tasks";
    type Output = Vec<Found>;

    fn sizes(&self) -> Vec<u64> {
        vec![1]
    }

    fn prepare(&self, _: &Store) -> Result<impl Fn(&mut Task) -> Result<Vec<Found>> + Sync> {
        Ok(|_: &mut Task| {
            let found = self.origin.find(self.spec.options.hidden);
            let found = found.map_err(|error| error.at("/import/uri"))?;
            for file in &found {
                file.bytes.as_ref().err().map_or(Ok(()), |skip| skip.check(&file.name))?;
            }
            if found.is_empty() { Err(self.spec.no_match()) } else { Ok(found) }
        })
    }
}

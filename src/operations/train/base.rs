//! Names the tokenizer that a stage adapts.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::store::Store;
use crate::tokenizer::Base;

#[derive(Clone, Serialize, Deserialize)]
pub struct BaseFile {
    pub path: String,
    pub keeps_marks: bool,
}

impl BaseFile {
    /// An error's pointer names the setting that is at fault.
    pub fn open(&self, store: &Store) -> Result<Base> {
        let base = Base::open(store.read(&self.path)?).map_err(|error| error.at("/train/base"))?;
        match self.keeps_marks {
            true => base.keeping_marks().map_err(|error| error.at("/train/keep_marks")),
            false => Ok(base),
        }
    }
}

//! The stage that turns the table of counts into a tokenizer.

use serde::{Deserialize, Serialize};

use super::table::{Table, TableFacts};
use crate::error::Result;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};
use crate::tokenizer::Trainer;

/// Each step depends on the last, so this is one task.
#[derive(Serialize, Deserialize)]
pub struct Learn {
    pub trainer: Trainer,
    pub vocab_size: usize,
    pub table: Table,
}

#[derive(Serialize, Deserialize)]
pub struct Learned {
    /// The `tokenizer.json`.
    pub file: Blob,
    pub vocab_size: usize,
    pub table: TableFacts,
}

impl Stage for Learn {
    const NAME: &'static str = "learn";
    const UNIT: &'static str = "tokens";
    type Output = Learned;

    fn sizes(&self) -> Vec<u64> {
        vec![self.vocab_size as u64]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Learned> + Sync> {
        Ok(|task: &mut Task| {
            let ((counts, table), mut learned) = (self.table.read(store)?, None);
            self.trainer.train(counts, &[self.vocab_size], task.progress, |_, trained| {
                let file = task.write_bytes("json", &trained.json)?;
                learned = Some(Learned { file, vocab_size: trained.vocab_size, table });
                Ok(())
            })?;
            Ok(learned.expect("there is one for each size"))
        })
    }
}

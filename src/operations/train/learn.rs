//! The stage that turns the table of counts into a tokenizer.

use serde::{Deserialize, Serialize};

use super::base::BaseFile;
use crate::error::Result;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};
use crate::tokenizer::{Method, TableStats, Trained, Trainer};

/// Each step depends on the last, so this is one task.
#[derive(Serialize, Deserialize)]
pub struct Learn {
    pub trainer: Trainer,
    /// Holds the path of the tokenizer to start from.
    pub base: Option<BaseFile>,
    pub vocab_size: usize,
    pub method: Method,
}

#[derive(Serialize, Deserialize)]
pub struct Learned {
    /// Holds the `tokenizer.json`.
    pub file: Blob,
    pub vocab_size: usize,
    pub table: TableStats,
    /// It is the share of pre-tokens that a base cut off their word at a mark.
    pub cut_at_marks: f64,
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
            let mut trained = None;
            let mut cut_at_marks = 0.0;
            let table = match (&self.base, &self.method) {
                (Some(file), Method::Plain(table)) => {
                    let (counts, table) = table.read(store)?;
                    let base = file.open(store)?;
                    cut_at_marks = base.share_cut_at_marks(&counts)?;
                    trained =
                        Some(base.adapt(&self.trainer, counts, self.vocab_size, task.progress)?);
                    table
                }
                (_, method) => method.train(
                    &self.trainer,
                    store,
                    &[self.vocab_size],
                    task.progress,
                    |_, only| {
                        trained = Some(only);
                        Ok(())
                    },
                )?,
            };
            let Trained { json, vocab_size } = trained.expect("there is one for each size");
            Ok(Learned { file: task.write_bytes("json", &json)?, vocab_size, table, cut_at_marks })
        })
    }
}

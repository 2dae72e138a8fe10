//! Writes kept documents to new shards, and what was removed or changed to the ledger.

use std::io::Write;

use serde::{Deserialize, Serialize};

use crate::clean::{Batch, LedgerFile, Recorder};
use crate::corpus::{SHARD_BYTES, Shard, ShardBuilder};
use crate::error::Result;
use crate::stages::Task;
use crate::store::BlobWriter;

#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    pub shards: Vec<Shard>,
    pub removed: Vec<LedgerFile>,
    pub changed: Vec<LedgerFile>,
}

impl Written {
    pub fn add(&mut self, later: Self) {
        self.shards.extend(later.shards);
        self.removed.extend(later.removed);
        self.changed.extend(later.changed);
    }
}

#[derive(Default)]
pub struct CleanedWriter {
    builder: ShardBuilder,
    shards: Vec<Shard>,
    removed: LedgerWriter,
    changed: LedgerWriter,
}

impl CleanedWriter {
    pub fn write(&mut self, task: &mut Task, batch: &Batch, recorder: &Recorder) -> Result<()> {
        for ((index, outcome), position) in batch.outcomes.iter().enumerate().zip(batch.start..) {
            if let Some(kept) = batch.current(index) {
                self.builder.push(kept);
            }
            if let Some(line) = &outcome.removal {
                self.removed.write(task, position, line)?;
            }
            if let Some(change) = recorder.change(batch, index) {
                self.changed.write(task, position, &serde_json::to_string(&change)?)?;
            }
            if self.builder.bytes() >= SHARD_BYTES {
                self.close_shard(task)?;
            }
        }
        Ok(())
    }

    fn close_shard(&mut self, task: &mut Task) -> Result<()> {
        self.shards.push(self.builder.close(task.create("shard")?)?);
        Ok(())
    }

    pub fn finish(mut self, task: &mut Task) -> Result<Written> {
        if self.builder.totals().documents > 0 {
            self.close_shard(task)?;
        }
        Ok(Written {
            shards: self.shards,
            removed: self.removed.finish()?,
            changed: self.changed.finish()?,
        })
    }
}

/// Holds a ledger's file and the last position in it, once there is an entry.
#[derive(Default)]
struct LedgerWriter(Option<(BlobWriter, u64)>);

impl LedgerWriter {
    fn write(&mut self, task: &mut Task, position: u64, line: &str) -> Result<()> {
        let mut file = self.0.take().map_or_else(|| task.create("jsonl"), |(file, _)| Ok(file))?;
        writeln!(file, "{line}")?;
        self.0 = Some((file, position));
        Ok(())
    }

    fn finish(self) -> Result<Vec<LedgerFile>> {
        let finish = |(file, last_position): (BlobWriter, u64)| {
            Ok(LedgerFile { blob: file.finish()?, last_position })
        };
        self.0.into_iter().map(finish).collect()
    }
}

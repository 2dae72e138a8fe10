//! Writes kept documents to new shards, and removed ones to the ledger.

use std::io::Write;

use crate::clean::{LedgerFile, Outcome};
use crate::corpus::{Document, SHARD_BYTES, Shard, ShardBuilder};
use crate::error::Result;
use crate::stages::Task;
use crate::store::BlobWriter;

#[derive(Default)]
pub struct CleanedWriter {
    builder: ShardBuilder,
    shards: Vec<Shard>,
    /// Holds the ledger's file, and the last position in it.
    ledger: Option<(BlobWriter, u64)>,
}

impl CleanedWriter {
    pub fn write(&mut self, task: &mut Task, document: Document, outcome: &Outcome) -> Result<()> {
        if let Some(kept) = outcome.of(document) {
            self.builder.push(kept);
        }
        if let Some(removal) = &outcome.removal {
            let mut file =
                self.ledger.take().map_or_else(|| task.create("jsonl"), |(file, _)| Ok(file))?;
            writeln!(file, "{}", serde_json::to_string(removal)?)?;
            self.ledger = Some((file, removal.position));
        }
        if self.builder.bytes() >= SHARD_BYTES { self.close_shard(task) } else { Ok(()) }
    }

    fn close_shard(&mut self, task: &mut Task) -> Result<()> {
        self.shards.push(self.builder.close(task.create("shard")?)?);
        Ok(())
    }

    pub fn finish(mut self, task: &mut Task) -> Result<(Vec<Shard>, Vec<LedgerFile>)> {
        if self.builder.totals().documents > 0 {
            self.close_shard(task)?;
        }
        let ledger = self.ledger.map(|(file, last_position)| {
            file.finish().map(|blob| LedgerFile { blob, last_position })
        });
        Ok((self.shards, ledger.into_iter().collect::<Result<_>>()?))
    }
}

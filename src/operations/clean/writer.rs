//! Writes kept documents to new shards, and what was removed or changed to the ledger.

use std::io::Write;

use serde::{Deserialize, Serialize};

use super::signatures::ShardSignatures;
use crate::clean::{Batch, LedgerFile, Outcome, Recorder};
use crate::corpus::{SHARD_BYTES, Shard, ShardBuilder, SignatureFiles};
use crate::error::Result;
use crate::stages::Task;
use crate::store::BlobWriter;

#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    pub shards: Vec<Shard>,
    /// Holds the paths of each shard's signatures.
    pub signatures: Vec<Vec<(SignatureFiles, String)>>,
    pub removed: Vec<LedgerFile>,
    pub changed: Vec<LedgerFile>,
}

impl Written {
    pub fn add(&mut self, later: Self) {
        self.shards.extend(later.shards);
        self.signatures.extend(later.signatures);
        self.removed.extend(later.removed);
        self.changed.extend(later.changed);
    }
}

pub struct CleanedWriter<'a> {
    builder: ShardBuilder,
    signatures: Vec<ShardSignatures<'a>>,
    shards: Vec<Shard>,
    signature_files: Vec<Vec<(SignatureFiles, String)>>,
    removed: LedgerWriter,
    changed: LedgerWriter,
}

impl<'a> CleanedWriter<'a> {
    pub fn new(signatures: Vec<ShardSignatures<'a>>) -> Self {
        Self {
            builder: ShardBuilder::default(),
            signatures,
            shards: Vec::new(),
            signature_files: Vec::new(),
            removed: LedgerWriter::default(),
            changed: LedgerWriter::default(),
        }
    }

    pub fn write(&mut self, task: &mut Task, batch: &Batch, recorder: &Recorder) -> Result<()> {
        let mut frames = batch.frames.iter().peekable();
        let mut copied_end = 0;
        for ((index, outcome), position) in batch.outcomes.iter().enumerate().zip(batch.start..) {
            if let Some((_, frame)) = frames.next_if(|(first, _)| *first == index) {
                let indexes = index..index + frame.documents().len();
                // A shard ends at the same document whether or not frames are copied.
                let fits =
                    indexes.len() == 1 || self.builder.bytes() + frame.plain_bytes() < SHARD_BYTES;
                if fits && batch.outcomes[indexes.clone()].iter().all(Outcome::is_untouched) {
                    copied_end = indexes.end;
                    self.builder.push_frame(*frame, &batch.originals[indexes]);
                }
            }
            if let Some(kept) = batch.current(index).filter(|_| index >= copied_end) {
                self.builder.push(kept);
            }
            self.signatures.iter_mut().try_for_each(|keys| keys.push(task, batch, index))?;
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
        let shard = self.builder.close(task.create("shard")?)?;
        let mut files = Vec::new();
        for signatures in &mut self.signatures {
            if let Some(path) = signatures.close(shard.totals)? {
                files.push((signatures.files.clone(), path));
            }
        }
        self.shards.push(shard);
        self.signature_files.push(files);
        Ok(())
    }

    pub fn finish(mut self, task: &mut Task) -> Result<Written> {
        if self.builder.totals().documents > 0 {
            self.close_shard(task)?;
        }
        self.signatures.into_iter().try_for_each(ShardSignatures::finish)?;
        Ok(Written {
            shards: self.shards,
            signatures: self.signature_files,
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

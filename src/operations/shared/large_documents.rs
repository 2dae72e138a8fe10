//! Has a task wait for the memory that its largest document needs.

use bytesize::ByteSize;

use crate::corpus::{Corpus, ShardBuffer};
use crate::error::{Result, excerpt};
use crate::memory::TextCost;
use crate::stages::Task;

/// Covers a document that is removed before any step works on it.
pub const READING: TextCost = TextCost::new(2, 0);
/// Covers a stage that only reads a document and copies it.
pub const COPYING: TextCost = TextCost::new(4, 0);

/// Reserves the memory for work that costs the same on every text.
pub fn reserve_for_documents<'a>(
    task: &mut Task,
    slices: impl Iterator<Item = &'a Corpus> + Clone,
    cost: TextCost,
) -> Result<()> {
    reserve_by_text(task, slices, cost, |_| cost)
}

/// Reserves the memory for the costliest document in the task's own one of the stage's `slices`, or
/// fails if the worker has too little. `cost_of` never gives more than `worst`.
pub fn reserve_by_text<'a>(
    task: &mut Task,
    slices: impl Iterator<Item = &'a Corpus> + Clone,
    worst: TextCost,
    cost_of: impl Fn(&str) -> TextCost,
) -> Result<()> {
    let mut costliest =
        Costliest { worst, cost_of, bytes: 0, text_bytes: 0, description: String::new() };
    costliest.search(task, slices.clone().nth(task.index).expect("each task has a slice"))?;
    // A refusal must ask for a limit that is enough for the other tasks too.
    if costliest.bytes > task.max_memory() {
        slices.into_iter().try_for_each(|slice| costliest.search(task, slice))?;
    }
    let can_be_removed = READING.at_most(costliest.text_bytes) <= task.max_memory();
    task.reserve(costliest.bytes, &costliest.description).map_err(|error| match can_be_removed {
        true => error.code.error(format!(
            "{error} Or remove such documents first, with `max_chars` in a `length` step that \
             comes before all others."
        )),
        false => error,
    })
}

/// The document that needs the most memory so far.
struct Costliest<F> {
    worst: TextCost,
    cost_of: F,
    bytes: u64,
    text_bytes: u64,
    description: String,
}

impl<F: Fn(&str) -> TextCost> Costliest<F> {
    fn search(&mut self, task: &mut Task, slice: &Corpus) -> Result<()> {
        let allowance = task.document_allowance();
        for (start, shard) in slice.shards() {
            // With the usual budgets no shard can matter, and so none is read twice.
            if self.worst.at_most(shard.plain_bytes()) <= allowance.max(self.bytes) {
                continue;
            }
            task.reserve(shard.plain_bytes().min(task.max_memory()), "Reading a shard")?;
            let mut buffer = ShardBuffer::default();
            for (document, position) in shard.read(task.store, &mut buffer)?.iter().zip(start..) {
                let text = document.text;
                let other_bytes = (document.id.len() + document.meta.len()) as u64;
                if self.worst.at_most(text.len() as u64 + other_bytes) <= allowance.max(self.bytes)
                {
                    continue;
                }
                let bytes = (self.cost_of)(text).of(text) + COPYING.at_most(other_bytes);
                if bytes > self.bytes {
                    self.bytes = bytes;
                    self.text_bytes = text.len() as u64;
                    self.description = format!(
                        "The document `{}` at position {position}, with {} of text,",
                        excerpt(document.id, 200),
                        ByteSize(text.len() as u64)
                    );
                }
            }
        }
        Ok(())
    }
}

//! Has a task wait for the memory that its largest document needs.

use bytesize::ByteSize;

use crate::corpus::{Corpus, Shard};
use crate::error::{Result, excerpt};
use crate::memory::TextCost;
use crate::stages::Task;

/// Covers a stage that only reads a document and copies it.
pub const COPYING: TextCost = TextCost::new(4, 0);

/// Reserves the memory for work that costs the same on every text.
pub fn reserve_for_documents(task: &mut Task, slice: &Corpus, cost: TextCost) -> Result<()> {
    reserve_by_text(task, slice, cost, |_| cost)
}

/// Reserves the memory for the costliest document of `slice`, or fails if the worker has too
/// little. `cost_of` never gives more than `worst`.
pub fn reserve_by_text(
    task: &mut Task,
    slice: &Corpus,
    worst: TextCost,
    cost_of: impl Fn(&str) -> TextCost,
) -> Result<()> {
    // With the usual budgets no shard can matter, and so none is read twice.
    let allowance = task.document_allowance();
    let may_matter = |(_, shard): &(u64, &Shard)| worst.at_most(shard.blob.bytes) > allowance;
    let mut needed = 0;
    let mut purpose = String::new();
    for (start, shard) in slice.shards().filter(may_matter) {
        task.reserve(shard.blob.bytes.min(task.max_memory()), "Reading a shard")?;
        let mut buffer = Vec::new();
        for (document, position) in shard.read(task.store, &mut buffer)?.iter().zip(start..) {
            let other_bytes = (document.id.len() + document.meta.len()) as u64;
            if worst.at_most(document.text.len() as u64 + other_bytes) <= allowance.max(needed) {
                continue;
            }
            let cost = cost_of(document.text).of(document.text) + COPYING.at_most(other_bytes);
            if cost > needed {
                needed = cost;
                purpose = format!(
                    "The document `{}` at position {position}, with {} of text,",
                    excerpt(document.id, 200),
                    ByteSize(document.text.len() as u64)
                );
            }
        }
    }
    task.reserve(needed, &purpose).map_err(|error| {
        error.code.error(format!(
            "{error} Or remove such documents first, with `max_chars` in a `length` step that \
             comes before all others."
        ))
    })
}

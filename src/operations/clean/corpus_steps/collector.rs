//! The first phase of a step that needs the whole corpus.

use std::sync::Arc;

use crate::clean::Page;
use crate::clean::dedup::BandKey;
use crate::error::Result;
use crate::shuffle::PartitionWriter;

/// Writes the records of one task's documents.
pub trait Collector {
    /// Takes a batch. A document's number is its position plus `offset`.
    fn collect(&mut self, pages: &[Page], offset: u64, records: &mut PartitionWriter)
    -> Result<()>;

    /// Writes the records that it has held back, and may return a warning.
    fn finish(&mut self, _: &mut PartitionWriter) -> Result<Option<String>> {
        Ok(None)
    }

    /// Gives up the keys of the documents that have been signed since the last call. Each
    /// document's keys are together. Only a step whose signatures are kept has any.
    fn take_keys(&mut self) -> Vec<BandKey> {
        Vec::new()
    }
}

/// Makes the collector of each task.
pub type Collect<'a> = Box<dyn Fn() -> Box<dyn Collector + 'a> + Sync + 'a>;

/// Collects with a function that keeps nothing from one batch to the next.
pub fn each_batch<'a>(
    collect: impl Fn(&[Page], u64, &mut PartitionWriter) -> Result<()> + Send + Sync + 'a,
) -> Collect<'a> {
    let collect = Arc::new(collect);
    Box::new(move || Box::new(collect.clone()))
}

impl<F: Fn(&[Page], u64, &mut PartitionWriter) -> Result<()>> Collector for Arc<F> {
    fn collect(
        &mut self,
        pages: &[Page],
        offset: u64,
        records: &mut PartitionWriter,
    ) -> Result<()> {
        self(pages, offset, records)
    }
}

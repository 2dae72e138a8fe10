//! The stages of `profile`.

use serde::{Deserialize, Serialize};

use crate::clean::Redactor;
use crate::corpus::Corpus;
use crate::error::Result;
use crate::expression::{FieldExpression, MissingFields, Row};
use crate::inspect::profile::{Counter, Record, Scope, Summaries};
use crate::operations::shared::{COPYING, reserve_for_documents, text_bytes};
use crate::shuffle::PartitionedFile;
use crate::stages::{Stage, Task};
use crate::store::Store;

#[derive(Serialize, Deserialize)]
pub struct CountValues {
    pub slices: Vec<Corpus>,
    pub scope: Scope,
    pub url_field: FieldExpression,
    pub redactor: Redactor,
    pub missing_fields: MissingFields,
}

impl CountValues {
    pub fn partitions(&self) -> usize {
        self.slices.len().div_ceil(4)
    }
}

impl Stage for CountValues {
    const NAME: &'static str = "count_values";
    const UNIT: &'static str = "bytes";
    type Output = (Option<PartitionedFile>, MissingFields);

    fn sizes(&self) -> Vec<u64> {
        text_bytes(&self.slices)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            reserve_for_documents(task, self.slices.iter(), COPYING)?;
            let mut file = task.create_partitioned("counts", self.partitions())?;
            let mut write = |record: Record| file.write_by_hash(record.key, &record);
            let redact = |text: &str| self.redactor.redact(text).into_owned();
            let mut counter = Counter::new(&self.scope, &self.url_field, &redact);
            let mut missing = self.missing_fields.clone();
            self.slices[task.index].scan(store, |_, documents| {
                for row in documents.iter().map(Row::new) {
                    missing.observe(&row);
                    counter.add(&row);
                    if counter.is_full() {
                        counter.flush(&mut write)?;
                    }
                }
                task.advance(documents.text_bytes());
                Ok(())
            })?;
            counter.flush(write)?;
            Ok((file.finish()?, missing))
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct DescribeFields {
    pub counts: Vec<PartitionedFile>,
    pub partitions: usize,
}

impl Stage for DescribeFields {
    const NAME: &'static str = "describe_fields";
    const UNIT: &'static str = "tasks";
    type Output = Summaries;

    fn sizes(&self) -> Vec<u64> {
        vec![1; self.partitions]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Summaries> + Sync> {
        Ok(|task: &mut Task| {
            let budget = task.budget.for_long_sort();
            Summaries::read(PartitionedFile::sorted(
                store,
                &self.counts,
                task.index,
                budget,
                Record::clone,
            )?)
        })
    }
}

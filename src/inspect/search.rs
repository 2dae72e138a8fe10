//! Finds the documents that a request selects, in a scan that stops when its time is up.

use std::collections::{BTreeMap, BinaryHeap};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use regex::Regex;

use crate::corpus::{Corpus, Document, DocumentReader, Permutation, ShardBuffer};
use crate::error::Result;
use crate::expression::{Expression, MissingFields, Number, Row, wrong_type_warning};
use crate::store::Store;

/// The clock is read after this many documents, and after each shard.
const DOCUMENTS_PER_CHECK: u64 = 64;

/// A document is selected if it meets every condition that is given.
#[derive(Default)]
pub struct Selection {
    pub condition: Option<Expression>,
    pub id: Option<String>,
    pub text: Option<Regex>,
}

#[derive(Clone, Copy)]
pub enum SampleSize {
    Fraction(f64),
    Documents(u64),
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.condition.is_none() && self.id.is_none() && self.text.is_none()
    }

    fn has(&self, row: &Row) -> bool {
        self.id.as_ref().is_none_or(|id| id == row.document.id)
            && self.condition.as_ref().is_none_or(|condition| condition.holds(row))
            && self.text.as_ref().is_none_or(|text| text.is_match(row.document.text))
    }
}

pub struct Search<'a> {
    store: &'a Store,
    corpus: &'a Corpus,
    selection: &'a Selection,
    /// Each scan may take this long.
    time: Duration,
    shuffle: Permutation,
    /// If it is set, only the documents before this place in the shuffle are selected.
    pub sample_end: Option<u64>,
    missing_fields: MissingFields,
    wrong_types: BTreeMap<String, u64>,
    is_sample_estimated: bool,
}

impl<'a> Search<'a> {
    pub fn new(
        store: &'a Store,
        corpus: &'a Corpus,
        selection: &'a Selection,
        seed: u64,
        time: Duration,
    ) -> Self {
        Self {
            store,
            corpus,
            selection,
            time,
            // This is the shuffle of a job's `sample` step, so both pick the same documents.
            shuffle: Permutation::new(corpus.end(), seed, "sample"),
            sample_end: None,
            missing_fields: MissingFields::new(
                selection.condition.iter().flat_map(Expression::fields),
            ),
            wrong_types: BTreeMap::new(),
            is_sample_estimated: false,
        }
    }

    /// Narrows the search to a sample of what is selected.
    pub fn sample(&mut self, size: SampleSize) -> Result<()> {
        self.sample_end = Some(match size {
            SampleSize::Fraction(fraction) => Number::share_of(fraction, self.corpus.end()),
            SampleSize::Documents(count) if self.selection.is_everything() => count,
            SampleSize::Documents(count) => self.end_of_first(count)?,
        });
        Ok(())
    }

    /// Returns the place in the shuffle before which `count` documents are selected. If the scan
    /// ends early, the part that it read stands for the whole.
    fn end_of_first(&mut self, count: u64) -> Result<u64> {
        let shuffle = self.shuffle;
        let mut ranks = BinaryHeap::new();
        let read = self.scan(0, |position, _| {
            ranks.push(shuffle.rank(position));
            if ranks.len() as u64 > count {
                ranks.pop();
            }
            Ok(ControlFlow::Continue(()))
        })?;
        self.wrong_types.clear();
        let documents = self.corpus.end();
        self.is_sample_estimated = read < documents;
        let wanted = (count * read).div_ceil(documents.max(1)).max(1) as usize;
        Ok(ranks.into_sorted_vec().get(wanted - 1).map_or(documents, |rank| rank + 1))
    }

    /// Calls `visit` with each selected document from position `from` on, until it breaks or the
    /// time is up. Returns the position at which to go on.
    pub fn scan(
        &mut self,
        from: u64,
        mut visit: impl FnMut(u64, Document) -> Result<ControlFlow<()>>,
    ) -> Result<u64> {
        let started = Instant::now();
        let shuffle = self.shuffle;
        let sample_end = self.sample_end;
        let is_sampled =
            |position: &u64| sample_end.is_none_or(|end| shuffle.rank(*position) < end);
        let mut reader = DocumentReader::new(self.store, self.corpus);
        for (start, shard) in self.corpus.shards() {
            let end = start + shard.totals.documents;
            for (position, read) in (from.max(start)..end).filter(is_sampled).zip(1u64..) {
                let document = reader.get(position)?;
                let is_full = self.selects(document) && visit(position, document)?.is_break();
                if is_full || (read % DOCUMENTS_PER_CHECK == 0 && started.elapsed() > self.time) {
                    return Ok(position + 1);
                }
            }
            if end > from && started.elapsed() > self.time {
                return Ok(end);
            }
        }
        Ok(self.corpus.end())
    }

    /// Reads until each of the condition's fields has been seen, or the time is up.
    pub fn look_for_fields(&mut self) -> Result<()> {
        let started = Instant::now();
        let mut buffer = ShardBuffer::default();
        for (_, shard) in self.corpus.shards() {
            for row in shard.read(self.store, &mut buffer)?.iter().map(Row::new) {
                self.missing_fields.observe(&row);
            }
            if self.missing_fields.is_empty() || started.elapsed() > self.time {
                break;
            }
        }
        Ok(())
    }

    fn selects(&mut self, document: Document) -> bool {
        let row = Row::new(document);
        if !self.missing_fields.is_empty() {
            self.missing_fields.observe(&row);
        }
        let is_selected = self.selection.has(&row);
        row.count_wrong_types(&mut self.wrong_types);
        is_selected
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.missing_fields.warnings("where", "no document that was read");
        warnings.extend(wrong_type_warning("where", &self.wrong_types));
        warnings.extend(self.is_sample_estimated.then(|| {
            "The corpus is too large to read in one request, so the sample has only about the size \
             that was asked for. A job's `sample` step is exact."
                .into()
        }));
        warnings
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::corpus::ShardBuilder;
    use crate::store::BlobWriter;

    #[test]
    fn scans_that_run_out_of_time_go_on_where_they_stopped() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let mut builder = ShardBuilder::default();
        for n in 0..1000 {
            let meta = &format!(r#"{{"n":{n}}}"#);
            builder.push(Document { id: "d", text: "t", meta, has_cells: false });
        }
        let file = BlobWriter::create(&store, "shard".into()).unwrap();
        let corpus = Corpus::of(builder.close(file).unwrap());
        let condition = Expression::parse("n % 300 = 299".into()).ok();
        let selection = Selection { condition, ..Selection::default() };

        let mut search = Search::new(&store, &corpus, &selection, 0, Duration::ZERO);
        let mut found = Vec::new();
        let mut scans = 0;
        let mut next = 0;
        while next < 1000 {
            let note = |position, _: Document| {
                found.push(position);
                Ok(ControlFlow::Continue(()))
            };
            next = search.scan(next, note).unwrap();
            scans += 1;
        }
        assert_eq!((found, scans), (vec![299, 599, 899], 16));

        search.sample(SampleSize::Documents(2)).unwrap();
        assert!(search.warnings()[0].contains("only about the size"));
    }
}

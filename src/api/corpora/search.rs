//! The query of the list of documents, and the page that answers it.

use std::ops::ControlFlow;
use std::str::FromStr;
use std::time::Duration;

use regex::RegexBuilder;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use crate::api::http::paging::{MAX_PAGE_BYTES, Paging, cursor_for};
use crate::corpus::Corpus;
use crate::error::{Code, Result};
use crate::expression::Expression;
use crate::inspect::{SampleSize, Search, Selection};
use crate::store::Store;

/// A scan for documents stops after this long, and its cursor goes on from there.
pub const SCAN_TIME: Duration = Duration::from_secs(2);
const MAX_SAMPLE_DOCUMENTS: f64 = 1e6;
const MAX_SEARCH_CHARS: usize = 1000;

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DocumentsQuery {
    /// Only the documents for which this SQL expression is true.
    #[serde(rename = "where")]
    #[param(value_type = Option<String>)]
    pub condition: Option<String>,
    /// Only the documents with this id.
    pub id: Option<String>,
    /// Only the documents whose text holds this, in any letter case.
    pub search: Option<String>,
    /// A random sample of what the other parameters select: a number of documents, or a fraction
    /// under 1.
    pub sample: Option<f64>,
    /// Picks another sample.
    pub seed: Option<u64>,
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Document {
    /// Its index in the corpus, from 0.
    pub position: u64,
    /// The file's own id as a string, or else `file:line`. Ids may repeat.
    pub id: String,
    pub text: String,
    /// The record's other fields.
    #[schema(value_type = Object)]
    pub meta: Box<RawValue>,
}

#[derive(Serialize, ToSchema)]
pub struct DocumentPage {
    pub items: Vec<Document>,
    /// Pass it as `cursor`, with the same query, for the next page. Null on the last.
    pub next_cursor: Option<String>,
    /// Names the fields of `where` that were missing, or had values of the wrong type.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The share of the corpus that lies before the next page.
    #[serde(skip)]
    pub progress: f64,
}

/// Holds the last position that was read, and where the sample ends, which may have taken a scan.
struct Cursor {
    last: u64,
    sample_end: Option<u64>,
}

impl FromStr for Cursor {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text.split_once(':') {
            Some((last, end)) => Self { last: last.parse()?, sample_end: Some(end.parse()?) },
            None => Self { last: text.parse()?, sample_end: None },
        })
    }
}

/// Compiles the query's `where`.
pub fn condition(source: Option<String>) -> Result<Option<Expression>> {
    let invalid =
        |why| Code::InvalidRequest.error(format!("The query's `where` is invalid: {why}."));
    source.map(Expression::parse).transpose().map_err(invalid)
}

/// A checked [`DocumentsQuery`].
pub struct PageRequest {
    selection: Selection,
    sample: Option<SampleSize>,
    seed: u64,
    limit: usize,
    first: u64,
    sample_end: Option<u64>,
    /// Each scan may take this long. A sample of a selection needs two.
    pub scan_time: Duration,
}

impl TryFrom<DocumentsQuery> for PageRequest {
    type Error = crate::error::Error;

    fn try_from(query: DocumentsQuery) -> Result<Self> {
        let DocumentsQuery { condition: source, id, search, sample, seed, limit, cursor } = query;
        let literal = |text: String| {
            let regex = RegexBuilder::new(&regex::escape(&text)).case_insensitive(true).build();
            regex.ok().filter(|_| text.chars().count() <= MAX_SEARCH_CHARS).ok_or_else(|| {
                Code::InvalidRequest
                    .error(format!("`search` has over {MAX_SEARCH_CHARS} characters."))
            })
        };
        let size = |size: f64| match size {
            _ if size > 0.0 && size < 1.0 => Ok(SampleSize::Fraction(size)),
            1.0..=MAX_SAMPLE_DOCUMENTS if size.fract() == 0.0 => {
                Ok(SampleSize::Documents(size as u64))
            }
            _ => Err(Code::InvalidRequest.error(format!(
                "`sample` is {size}, but must be a fraction between 0 and 1, or a whole number of \
                 documents up to {MAX_SAMPLE_DOCUMENTS}."
            ))),
        };
        let paging = Paging { limit, cursor };
        let cursor = paging.after::<Cursor>()?;
        Ok(Self {
            selection: Selection {
                condition: condition(source)?,
                id,
                text: search.map(literal).transpose()?,
            },
            sample: sample.map(size).transpose()?,
            seed: seed.unwrap_or(0),
            limit: paging.limit()?,
            first: cursor.as_ref().map_or(0, |cursor| cursor.last.saturating_add(1)),
            sample_end: cursor.and_then(|cursor| cursor.sample_end).filter(|_| sample.is_some()),
            scan_time: SCAN_TIME,
        })
    }
}

impl PageRequest {
    /// Returns whether documents may be passed over, so that the whole corpus may be read.
    pub fn is_scan(&self) -> bool {
        !self.selection.is_everything() || self.sample.is_some()
    }

    /// Estimates the page's memory from the shards that it may hold. Each is held as a shard, as
    /// items and as JSON.
    pub fn memory(&self, corpus: &Corpus) -> u64 {
        let mut shards = corpus
            .shards()
            .skip_while(|(start, shard)| start + shard.totals.documents <= self.first);
        if self.is_scan() {
            let all: u64 = shards.map(|(_, shard)| shard.plain_bytes()).sum();
            return 4 * all.min(MAX_PAGE_BYTES as u64 + corpus.largest_shard_bytes());
        }
        let mut bytes = 0;
        while let Some((start, shard)) = shards.next()
            && start < self.first.saturating_add(self.limit as u64)
            && bytes <= 2 * MAX_PAGE_BYTES as u64
        {
            bytes += shard.plain_bytes();
        }
        4 * bytes
    }

    pub fn read(&self, store: &Store, corpus: &Corpus) -> Result<DocumentPage> {
        let time = if self.is_scan() { self.scan_time } else { Duration::MAX };
        let mut search = Search::new(store, corpus, &self.selection, self.seed, time);
        search.sample_end = self.sample_end;
        if let Some(size) = self.sample.filter(|_| self.sample_end.is_none()) {
            search.sample(size)?;
        }
        let mut items = Vec::new();
        let mut bytes = 0;
        let next = search.scan(self.first, |position, document| {
            let meta = RawValue::from_string(document.meta.into())?;
            items.push(Document {
                position,
                id: document.id.into(),
                text: document.text.into(),
                meta,
            });
            bytes += document.id.len() + document.text.len() + document.meta.len();
            let is_full = items.len() == self.limit || bytes >= MAX_PAGE_BYTES;
            Ok(if is_full { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        let next_cursor = (next < corpus.end()).then(|| match search.sample_end {
            Some(end) => cursor_for(format!("{}:{end}", next - 1)),
            None => cursor_for(next - 1),
        });
        let progress = next as f64 / corpus.end().max(1) as f64;
        Ok(DocumentPage { items, next_cursor, warnings: search.warnings(), progress })
    }
}

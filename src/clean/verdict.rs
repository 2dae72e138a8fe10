//! What a step decides about a document.

use serde::{Deserialize, Serialize};

use super::{DocumentRef, Page};
use crate::corpus::{Fields, MAX_DOCUMENT_BYTES};
use crate::error::{Code, Error, excerpt};

const MAX_GROWTH_FACTOR: usize = 32;
/// Even the shortest document may grow to this size.
const MIN_GROWTH_LIMIT_BYTES: usize = 64 << 10;

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Keep,
    /// Keeps the document with a new text, new metadata or both. What is given differs from the
    /// old.
    Edit {
        text: Option<String>,
        meta: Option<String>,
    },
    Remove(Rejection),
}

impl Verdict {
    /// Keeps the document with a text that differs from the old one.
    pub fn change(text: String) -> Self {
        Self::Edit { text: Some(text), meta: None }
    }

    /// Keeps the document with the text `new`, which may be the `old` one.
    pub fn rewrite(old: &str, new: impl AsRef<str> + Into<String>) -> Self {
        if new.as_ref() == old { Self::Keep } else { Self::change(new.into()) }
    }

    /// Keeps the document with its fields as `edit` leaves them.
    pub fn annotate(page: &Page, edit: impl FnOnce(&mut Fields)) -> Self {
        Self::Edit { text: None, meta: page.edited_meta(edit) }
    }
}

/// Turns the result of a filter's rules into a verdict. The first rule that fails gives the reason.
impl From<Result<(), Rejection>> for Verdict {
    fn from(rules: Result<(), Rejection>) -> Self {
        rules.map_or_else(Self::Remove, |()| Self::Keep)
    }
}

/// The reason that a document is removed.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    pub reason: String,
    /// The value that was measured against `limit`.
    pub value: Option<f64>,
    pub limit: Option<f64>,
    /// Holds the document that it duplicates, and their similarity.
    pub duplicate_of: Option<Box<(DocumentRef, f64)>>,
    /// The entry of a list that the document matched.
    pub matched: Option<Box<str>>,
}

impl Rejection {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }

    pub fn measured(reason: impl Into<String>, value: f64, limit: f64) -> Self {
        Self { value: Some(value), limit: Some(limit), ..Self::new(reason) }
    }

    pub fn matched(reason: &str, entry: &str) -> Self {
        Self { matched: Some(entry.into()), ..Self::new(reason) }
    }

    pub fn duplicate(reason: &str, of: DocumentRef, similarity: f64) -> Self {
        Self { duplicate_of: Some(Box::new((of, similarity))), ..Self::new(reason) }
    }
}

/// Returns the size to which steps may make a document's text, or its metadata, grow.
pub fn growth_limit(document_bytes: usize) -> usize {
    let limit = (MAX_GROWTH_FACTOR * document_bytes).max(MIN_GROWTH_LIMIT_BYTES);
    limit.min(MAX_DOCUMENT_BYTES.max(2 * document_bytes))
}

/// Makes the error for a step that passes the [`growth_limit`].
pub fn grew_too_much(step: &str, id: &str) -> Error {
    Code::TooLarge.error(format!(
        "`{step}` makes the document `{}` too large. Steps may make one {MAX_GROWTH_FACTOR} times \
         as large, and up to 64 MiB.",
        excerpt(id, 200)
    ))
}

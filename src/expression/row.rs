//! A document as expressions see it.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use super::Value;
use crate::corpus::{Document, Fields};

pub struct Row<'a> {
    pub document: Document<'a>,
    fields: OnceCell<Fields<'a>>,
    /// Names the fields whose values an expression could not use.
    wrong_types: RefCell<BTreeSet<String>>,
}

impl<'a> Row<'a> {
    pub fn new(document: Document<'a>) -> Self {
        Self { document, fields: OnceCell::new(), wrong_types: RefCell::default() }
    }

    /// Returns the metadata, which is parsed on first use.
    pub fn fields(&self) -> &Fields<'a> {
        self.fields.get_or_init(|| Fields::parse(self.document.meta).unwrap_or_default())
    }

    /// Returns the value of `id`, `text` or a field.
    pub fn get(&self, path: &str) -> Option<Value<'a>> {
        match self.own(path) {
            Some(text) => Some(Value::Text(Cow::Borrowed(text))),
            None => Value::from_json(self.fields().get(path)?, self.document.has_cells),
        }
    }

    /// Returns whether the document has this field, even if it is null.
    pub(super) fn has(&self, path: &str) -> bool {
        self.own(path).is_some() || self.fields().has(path)
    }

    /// Returns the id or the text, if that is what `path` names.
    pub(super) fn own(&self, path: &str) -> Option<&'a str> {
        let own = [("id", self.document.id), ("text", self.document.text)];
        own.into_iter().find(|(name, _)| path.eq_ignore_ascii_case(name)).map(|(_, text)| text)
    }

    pub(super) fn note_wrong_type(&self, field: &str) {
        self.wrong_types.borrow_mut().insert(field.into());
    }

    /// Counts this document under each field whose value has been of the wrong type.
    pub fn count_wrong_types(&self, counts: &mut BTreeMap<String, u64>) {
        for field in self.wrong_types.take() {
            *counts.entry(field).or_default() += 1;
        }
    }
}

//! Notices the fields that expressions name and no document has.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Row;
use crate::error::excerpt;

/// Names are gathered from this many documents of each task, since that parses them in full.
const MAX_SURVEYED_DOCUMENTS: u64 = 1000;
const MAX_NAMES: usize = 300;
const MAX_NAME_CHARS: usize = 100;
const MAX_WARNINGS: usize = 10;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct MissingFields {
    missing: BTreeSet<String>,
    /// Holds the names that documents do have. Only the first [`MAX_NAMES`] in byte order are kept.
    names: BTreeSet<String>,
    documents: u64,
}

impl MissingFields {
    pub fn new<'a>(fields: impl IntoIterator<Item = &'a str>) -> Self {
        Self { missing: fields.into_iter().map(String::from).collect(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.missing.is_empty()
    }

    pub fn observe(&mut self, row: &Row) {
        self.missing.retain(|field| !row.has(field));
        self.documents += 1;
        if !self.is_empty() && self.documents <= MAX_SURVEYED_DOCUMENTS {
            row.fields().for_each_leaf(&mut |path, _| self.add_name(path));
        }
    }

    fn add_name(&mut self, name: &str) {
        if !self.names.contains(name) {
            self.names.insert(excerpt(name, MAX_NAME_CHARS));
            if self.names.len() > MAX_NAMES {
                self.names.pop_last();
            }
        }
    }

    /// Adds what was observed of other documents for the same fields.
    pub fn merge(&mut self, other: &Self) {
        self.missing.retain(|field| other.missing.contains(field));
        self.documents += other.documents;
        other.names.iter().for_each(|name| self.add_name(name));
    }

    /// `reader` names what holds the expressions, and `documents` what was observed, as in
    /// "no document".
    pub fn warnings(&self, reader: &str, documents: &str) -> Vec<String> {
        let warning = |field: &String| {
            let field = excerpt(field, MAX_NAME_CHARS);
            format!(
                "`{reader}` names the field `{field}`, which {documents} has. The nearest is `{}`. \
                 In an expression, text goes in single quotes.",
                self.nearest(&field)
            )
        };
        let missing = self.missing.iter().filter(|_| self.documents > 0);
        missing.take(MAX_WARNINGS).map(warning).collect()
    }

    /// The last parts of two paths are also compared, since the nesting is often what is wrong.
    fn nearest(&self, field: &str) -> &str {
        // A reader takes these fields for the text.
        if ["content", "contents"].contains(&field) {
            return "text";
        }
        let last_part = |path: &str| path.rsplit('.').next().unwrap_or(path).to_lowercase();
        let likeness = |name: &&str| {
            let of_paths = strsim::jaro_winkler(&field.to_lowercase(), &name.to_lowercase());
            let has_word =
                |whole: &str, word: &str| whole.split(['_', '-', '.']).any(|part| part == word);
            let shares_word = has_word(name, field) || has_word(field, name);
            of_paths
                .max(if shares_word { 0.9 } else { 0.0 })
                .max(0.95 * strsim::jaro_winkler(&last_part(field), &last_part(name)))
        };
        let names = ["id", "text"].into_iter().chain(self.names.iter().map(String::as_str));
        names.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).expect("there are at least two")
    }
}

/// Describes the `counts` of documents by the field whose value `reader` could not use.
pub fn wrong_type_warning(reader: &str, counts: &BTreeMap<String, u64>) -> Option<String> {
    let fields: Vec<_> = counts
        .iter()
        .take(MAX_WARNINGS)
        .map(|(field, count)| format!("`{}` ({count})", excerpt(field, MAX_NAME_CHARS)))
        .collect();
    (!fields.is_empty()).then(|| {
        format!(
            "`{reader}` met values of the wrong type, such as a word or a list where it needs a \
             number, or a date that is not ISO 8601. They counted as NULL. Documents by field: {}. \
             `profile` shows each field's types.",
            fields.join(", ")
        )
    })
}

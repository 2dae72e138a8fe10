//! Exports a corpus as JSON Lines.

use std::borrow::Cow;
use std::io::Write;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::fields::metadata;
use crate::corpus::meta::quoted;
use crate::corpus::{Corpus, Document};
use crate::error::Result;
use crate::store::Store;

/// Estimates the memory of an export: a shard, and the copies that one of its lines is made from.
pub fn jsonl_export_memory(corpus: &Corpus) -> u64 {
    5 * corpus.largest_shard_bytes()
}

/// Escapes the characters that JSON allows in a string, but at which many readers split lines.
pub fn escape_line_separators(json: &str) -> Cow<'_, str> {
    static SEPARATORS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\u{85}\u{2028}\u{2029}]").expect("the tests use it"));
    SEPARATORS.replace_all(json, |found: &Captures| {
        found[0].chars().map(|c| format!("\\u{:04x}", c as u32)).collect::<String>()
    })
}

/// Writes one line for each document that is wanted.
pub fn export_jsonl(
    store: &Store,
    corpus: &Corpus,
    is_wanted: &dyn Fn(Document) -> bool,
    out: &mut impl Write,
) -> Result<()> {
    corpus.scan(store, |_, documents| {
        documents.iter().filter(|document| is_wanted(*document)).try_for_each(|document| {
            let mut fields = metadata(document)?;
            let own = [("id", document.id), ("text", document.text)];
            fields.0.splice(..0, own.map(|(key, value)| (key.into(), quoted(value).into())));
            Ok(writeln!(out, "{}", escape_line_separators(&fields.to_json()))?)
        })
    })
}

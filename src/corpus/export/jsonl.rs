//! Exports a corpus as JSON Lines.

use std::io::Write;

use super::fields::metadata;
use crate::corpus::Corpus;
use crate::corpus::meta::quoted;
use crate::error::Result;
use crate::store::Store;

/// Estimates the memory of an export: a shard, and the copies that one of its lines is made from.
pub fn jsonl_export_memory(corpus: &Corpus) -> u64 {
    5 * corpus.largest_shard_bytes()
}

/// Writes one line for each document.
pub fn export_jsonl(store: &Store, corpus: &Corpus, out: &mut impl Write) -> Result<()> {
    corpus.scan(store, |_, documents| {
        documents.iter().try_for_each(|document| {
            let mut fields = metadata(document)?;
            let own = [("id", document.id), ("text", document.text)];
            fields.0.splice(..0, own.map(|(key, value)| (key.into(), quoted(value).into())));
            Ok(writeln!(out, "{}", fields.to_json())?)
        })
    })
}

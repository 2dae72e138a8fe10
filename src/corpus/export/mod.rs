//! Gives a corpus back: `id`, `text`, and the metadata fields beside them.

mod parquet;
mod shape;

use std::io::Write;

pub use self::parquet::export_parquet;
use super::meta::quoted;
use super::{Corpus, Document, Fields};
use crate::error::Result;
use crate::store::Store;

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

/// The metadata fields, with those renamed that would collide with `id` and `text`.
fn metadata(document: Document<'_>) -> Result<Fields<'_>> {
    let mut fields = Fields::parse(document.meta)?;
    fields.move_aside("id");
    fields.move_aside("text");
    Ok(fields)
}

//! Gives a corpus back as JSONL.

use std::io::Write;

use super::meta::quoted;
use super::{Corpus, Document, Fields};
use crate::error::Result;
use crate::store::Store;

/// Writes one line for each document: `id`, `text`, and then its metadata fields.
pub fn export_jsonl(store: &Store, corpus: &Corpus, out: &mut impl Write) -> Result<()> {
    corpus.scan(store, |_, documents| {
        documents
            .iter()
            .try_for_each(|document| Ok(writeln!(out, "{}", flattened(document)?.to_json())?))
    })
}

fn flattened(document: Document<'_>) -> Result<Fields<'_>> {
    let mut fields = Fields::parse(document.meta)?;
    for own in ["id", "text"] {
        while let Some(index) = fields.position(own) {
            let mut renamed = format!("source_{own}");
            while fields.position(&renamed).is_some() {
                renamed.insert_str(0, "source_");
            }
            fields.0[index].0 = renamed.into();
        }
    }
    let own = [("id", document.id), ("text", document.text)];
    fields.0.splice(..0, own.map(|(key, value)| (key.into(), quoted(value).into())));
    Ok(fields)
}

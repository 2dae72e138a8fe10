//! The fields that an export writes beside `id` and `text`.

use crate::corpus::{Document, Fields};
use crate::error::Result;

/// Returns the metadata fields, with those renamed that would collide with `id` and `text`.
pub fn metadata(document: Document<'_>) -> Result<Fields<'_>> {
    let mut fields = Fields::parse(document.meta)?;
    fields.move_aside("id");
    fields.move_aside("text");
    Ok(fields)
}

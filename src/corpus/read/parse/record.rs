//! Finds the text and the id among a record's fields. The rest is its metadata.

use itertools::Itertools;

use crate::corpus::Fields;
use crate::corpus::read::ReadOptions;
use crate::corpus::read::output::batch::{Batch, Reason};
use crate::corpus::read::output::notes::Remark;
use crate::error::excerpt;

const TEXT_FIELDS: [&str; 3] = ["text", "content", "contents"];

/// Returns the index of `wanted` among `names`, else of one that differs only in letter case or
/// padding.
pub fn find<'a>(mut names: impl Iterator<Item = &'a str> + Clone, wanted: &str) -> Option<usize> {
    let exact = names.clone().positions(|name| name == wanted).last();
    exact.or_else(|| names.position(|name| name.trim().eq_ignore_ascii_case(wanted.trim())))
}

/// Returns the index of the text among `names`, and which of the usual names it has.
pub fn find_text<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
    options: &ReadOptions,
) -> Option<(usize, Option<&'static str>)> {
    match &options.text_field {
        Some(named) => Some((find(names, named)?, None)),
        None => TEXT_FIELDS
            .into_iter()
            .find_map(|usual| Some((find(names.clone(), usual)?, Some(usual)))),
    }
}

/// Says that none of `names` is the text field, as a clause.
pub fn no_text<'a>(names: impl Iterator<Item = &'a str>, options: &ReadOptions) -> Reason {
    let wanted = options
        .text_field
        .as_ref()
        .map_or("`text`, `content` or `contents`".into(), |name| format!("`{name}`"));
    let seen = names.take(30).map(|name| format!("`{}`", excerpt(name, 40))).join(", ");
    let seen = if seen.is_empty() { "none".into() } else { seen };
    format!(
        "has no field {wanted} (its fields: {seen}); name the one with the text in `text_field`"
    )
}

/// Does the same as [`keep_object`] for the usual record, but faster. It returns `None` if `json`
/// is any other.
pub fn keep_fast(json: &str, line: u64, batch: &mut Batch) -> Option<Result<(), Reason>> {
    let named = batch.options.text_field.as_deref();
    let (text, fields) = Fields::parse_with_text(json, named.unwrap_or(TEXT_FIELDS[0]))?;
    let kept = keep(&text, fields, line, batch);
    if kept.is_ok() && named.is_none() {
        *batch.notes.text_fields.entry(TEXT_FIELDS[0].into()).or_default() += 1;
    }
    Some(kept)
}

/// Makes a document of the JSON object on `line`.
pub fn keep_object(mut fields: Fields, line: u64, batch: &mut Batch) -> Result<(), Reason> {
    let options = batch.options;
    let found = find_text(fields.keys(), options);
    let text = match found {
        Some((index, _)) => Some(fields.0.remove(index).1),
        None => options.text_field.as_ref().and_then(|path| fields.take(path)),
    };
    let text = text.ok_or_else(|| format!("it {}", no_text(fields.keys(), options)))?;
    let text: String = serde_json::from_str(&text)
        .map_err(|_| format!("its text is {}, not a string", excerpt(&text, 40)))?;
    keep(&text, fields, line, batch)?;
    if let Some((_, Some(usual))) = found {
        *batch.notes.text_fields.entry(usual.into()).or_default() += 1;
    }
    Ok(())
}

/// Makes a document of `text` and the record's other `fields`.
pub fn keep(text: &str, mut fields: Fields, line: u64, batch: &mut Batch) -> Result<(), Reason> {
    let named = batch.options.id_field.as_deref();
    let id = match find(fields.keys(), named.unwrap_or("id")) {
        Some(index) => Some(fields.0.remove(index).1),
        None => named.and_then(|path| fields.take(path)),
    };
    let id = id.and_then(|value| Fields::label(&value)).filter(|id| !id.is_empty());
    let lacks_named_id = named.is_some() && id.is_none();
    batch.keep(line, id, text, &fields.to_json())?;
    batch.remark_if(lacks_named_id, Remark::LacksNamedId);
    Ok(())
}

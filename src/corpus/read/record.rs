//! Finds the text and the id among a record's fields. The rest is its metadata.

use itertools::Itertools;

use super::batch::Batch;
use crate::corpus::Fields;
use crate::error::excerpt;

const TEXT_FIELDS: [&str; 3] = ["text", "content", "contents"];

/// Makes a document of the record on `line`, or says why it cannot be one.
pub fn keep(mut fields: Fields, line: u64, batch: &mut Batch) -> Result<(), String> {
    let options = batch.options;
    let mut usual = None;
    let text = match &options.text_field {
        Some(path) => fields.take(path),
        None => TEXT_FIELDS.into_iter().find_map(|name| {
            usual = Some(name);
            find(&fields, name).map(|index| fields.0.remove(index).1)
        }),
    };
    let text = text.ok_or_else(|| no_text(&fields, options.text_field.as_deref()))?;
    let text: String = serde_json::from_str(&text)
        .map_err(|_| format!("its text is {}, not a string", excerpt(&text, 40)))?;

    let id = match &options.id_field {
        Some(path) => fields.take(path),
        None => find(&fields, "id").map(|index| fields.0.remove(index).1),
    };
    let id = id.and_then(|value| Fields::label(&value));
    let has_id = id.is_some();
    batch.keep(line, id, &text, &fields.to_json())?;
    batch.notes.named_ids += u64::from(has_id);
    if let Some(name) = usual {
        *batch.notes.text_fields.entry(name).or_default() += 1;
    }
    Ok(())
}

/// The field `name`, else one that differs from it only in letter case or padding.
fn find(fields: &Fields, name: &str) -> Option<usize> {
    fields
        .position(name)
        .or_else(|| fields.0.iter().position(|(key, _)| key.trim().eq_ignore_ascii_case(name)))
}

fn no_text(fields: &Fields, named: Option<&str>) -> String {
    let wanted = named.map_or("`text`, `content` or `contents`".into(), |name| format!("`{name}`"));
    let seen =
        fields.0.iter().take(30).map(|(key, _)| format!("`{}`", excerpt(key, 40))).join(", ");
    let seen = if seen.is_empty() { "none".into() } else { seen };
    format!(
        "it has no field {wanted} (its fields: {seen}); name the one with the text in `text_field`"
    )
}

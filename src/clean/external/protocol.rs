//! The lines that a step's program reads and writes.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::process::Cause;
use crate::clean::{FieldName, Page, Rejection, Verdict};
use crate::corpus::{escape_line_separators, quoted};
use crate::error::excerpt;

const MAX_REASON_CHARS: usize = 60;

pub fn request(pages: &[Page], settings: &Map<String, Value>) -> Vec<u8> {
    let mut line = format!("{{\"settings\":{},\"documents\":[", Value::from(settings.clone()));
    for (index, page) in pages.iter().enumerate() {
        let comma = if index == 0 { "" } else { "," };
        let id = quoted(page.id());
        let text = quoted(page.text);
        let fields = page.row.document.meta;
        line.extend([comma, "{\"id\":", &id, ",\"text\":", &text, ",\"fields\":", fields, "}"]);
    }
    line += "]}\n";
    // Some programming languages would end a line at Unicode's line separators.
    escape_line_separators(&line).into_owned().into()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with the document's `id`")]
struct Answer {
    id: String,
    text: Option<String>,
    fields: Option<BTreeMap<FieldName, Box<RawValue>>>,
    remove: Option<String>,
}

pub fn verdicts(line: &[u8], pages: &[Page]) -> Result<Vec<Verdict>, Cause> {
    let answers: Vec<Answer> = serde_json::from_slice(line).map_err(|error| {
        let start = String::from_utf8_lossy(&line[..line.len().min(1000)]);
        let advice = match start.trim_start().starts_with(['[', '{']) {
            true => {
                "It must be one JSON list on one line, without `NaN`. An answer has a string `id`, \
                 and may have `text`, an object `fields`, or a reason as a string in `remove`"
            }
            false => "Anything else that it prints must go to its standard error",
        };
        format!(
            "wrote a line that is not a list of answers ({error}): {}. {advice}",
            quoted(&excerpt(start.trim_end(), 200))
        )
    })?;
    if answers.len() != pages.len() {
        return Err(format!("gave {} answers for {} documents", answers.len(), pages.len()));
    }
    answers.into_iter().zip(pages).map(|(answer, page)| verdict(answer, page)).collect()
}

fn verdict(Answer { id, text, fields, remove }: Answer, page: &Page) -> Result<Verdict, Cause> {
    let own = excerpt(page.id(), 200);
    if id != page.id() {
        return Err(format!("answered for `{}` where `{own}` was due", excerpt(&id, 200)));
    }
    if let Some(reason) = remove {
        return match (1..=MAX_REASON_CHARS).contains(&reason.chars().count()) {
            true => Ok(Verdict::Remove(Rejection::new(reason))),
            false => Err(format!(
                "removed `{own}` without a reason of 1 to {MAX_REASON_CHARS} characters"
            )),
        };
    }
    let meta = fields.and_then(|new| {
        page.edited_meta(|fields| {
            for (name, value) in new {
                // A record is exported on one line, and JSON allows this only as white space.
                fields.set(name.as_str(), value.get().replace('\r', " "));
            }
        })
    });
    Ok(match (text.filter(|text| text != page.text), meta) {
        (None, None) => Verdict::Keep,
        (text, meta) => Verdict::Edit { text, meta },
    })
}

//! The small pieces that pages are made of.

use bytesize::ByteSize;
use indicatif::HumanCount;
use maud::{Markup, Render, html};
use serde::Serialize;
use serde_json::Value;

use crate::clean::Removal;
use crate::error::excerpt;

pub fn count(number: u64) -> String {
    HumanCount(number).to_string()
}

pub fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}

pub fn decimal(figure: Option<f64>) -> String {
    figure.map_or("–".into(), |figure| format!("{figure:.3}"))
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// A setting as a spec spells it.
pub fn word(setting: &impl Serialize) -> String {
    match serde_json::json!(setting) {
        Value::String(word) => word,
        other => excerpt(&other.to_string(), 40),
    }
}

pub fn facts<const N: usize>(facts: [(&str, String); N]) -> Markup {
    html! { dl { @for (name, value) in facts { div { dt { (name) } dd { (value) } } } } }
}

/// Rows under `headings`. A heading that begins with `>` is over numbers, and one with `~` is left out on a narrow screen.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Markup; N]>,
) -> Markup {
    let classes = headings.map(|heading| {
        let marks = [
            (heading.contains('>'), "number"),
            (heading.contains('~'), "wide"),
            (heading.is_empty(), "bar"),
        ];
        marks
            .into_iter()
            .filter_map(|(is_there, class)| is_there.then_some(class))
            .collect::<Vec<_>>()
            .join(" ")
    });
    html! { div.scroll { table {
        tr { @for (heading, class) in headings.iter().zip(&classes) { th class=(class) { (heading.trim_start_matches(['>', '~'])) } } }
        @for row in rows { tr { @for (cell, class) in row.iter().zip(&classes) { td class=(class) { (cell) } } } }
    } } }
}

/// A row for [`table`].
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { [$(maud::Render::render(&$cell)),*] };
}
pub(crate) use cells;

/// For a column whose heading is empty.
pub fn bar(value: f64, most: f64) -> Markup {
    html! { svg role="presentation" { rect width=(format!("{:.1}%", 100.0 * value / most.max(f64::MIN_POSITIVE))) height="100%" rx="2" fill="#0072b2" {} } }
}

/// A user's text, in its own direction.
pub fn text(content: impl Render) -> Markup {
    // A browser drops the line end that follows `<pre>`.
    html! { pre dir="auto" { "\n" (content) } }
}

pub fn removal(removal: &Removal) -> Markup {
    let rounded = |figure: f64| (figure * 1000.0).round() / 1000.0;
    html! {
        div.faint {
            b { (removal.step) ": " (removal.reason) } " · " (excerpt(&removal.id, 200))
            @if let Some(value) = removal.value { " · " (rounded(value)) }
            @if let Some(limit) = removal.limit { " against a limit of " (rounded(limit)) }
            @if let Some(twin) = &removal.duplicate_of { " · copies " (excerpt(&twin.id, 200)) " in " (twin.corpus) }
            @if let Some(similarity) = removal.similarity { ", similarity " (rounded(similarity)) }
        }
        (text(&removal.excerpt))
    }
}

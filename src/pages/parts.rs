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

/// Writes a number of any size with about four digits, or with all those of its whole part.
pub fn figure(number: f64) -> String {
    match format!("{number:.3e}").parse::<f64>() {
        _ if number.abs() >= 1e15 || (number != 0.0 && number.abs() < 1e-6) => {
            format!("{number:.3e}")
        }
        Ok(rounded) if number.abs() < 1000.0 => rounded.to_string(),
        _ => format!("{number:.0}"),
    }
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// Returns a setting as a spec spells it.
pub fn word(setting: &impl Serialize) -> String {
    match serde_json::json!(setting) {
        Value::String(word) => word,
        other => excerpt(&other.to_string(), 40),
    }
}

/// Renders the heading of a report's section, with the time that its operation took.
pub fn heading(name: &str, seconds: f64) -> Markup {
    html! { h2 { (name) span.faint { (format!(" · {seconds:.1} s")) } } }
}

pub fn facts<const N: usize>(facts: [(&str, String); N]) -> Markup {
    html! { dl { @for (name, value) in facts { div { dt { (name) } dd { (value) } } } } }
}

/// Renders rows under `headings`. A `>` in a heading marks a column of numbers, and a `~` marks a
/// column that is left out on a narrow screen.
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
        tr { @for (heading, class) in headings.iter().zip(&classes) {
            th class=(class) { (heading.trim_start_matches(['>', '~'])) }
        } }
        @for row in rows {
            tr { @for (cell, class) in row.iter().zip(&classes) { td class=(class) { (cell) } } }
        }
    } } }
}

/// Renders each cell of a row for [`table`].
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { [$(maud::Render::render(&$cell)),*] };
}
pub(crate) use cells;

/// Renders a bar, for a column of [`table`] whose heading is empty.
pub fn bar(value: f64, max: f64) -> Markup {
    let width = format!("{:.1}%", 100.0 * value / max.max(f64::MIN_POSITIVE));
    html! { svg role="presentation" { rect width=(width) height="100%" rx="2" fill="#0072b2" {} } }
}

/// Renders a user's text in its own writing direction.
pub fn text(content: impl Render) -> Markup {
    // A browser drops the line end that follows `<pre>`.
    html! { pre dir="auto" { "\n" (content) } }
}

pub fn removal(removal: &Removal) -> Markup {
    let rounded = |figure: f64| (figure * 1000.0).round() / 1000.0;
    html! {
        div.faint {
            b { (removal.step) ": " (removal.reason) } " · " (excerpt(&removal.id, 200))
            @if let Some(corpus) = &removal.source_corpus { " in " (corpus) }
            @if let Some(value) = removal.value { " · " (rounded(value)) }
            @if let Some(limit) = removal.limit { " against a limit of " (rounded(limit)) }
            @if let Some(original) = &removal.duplicate_of {
                " · copies " (excerpt(&original.id, 200)) " in " (original.corpus)
            }
            @if let Some(entry) = &removal.matched { " · matches " code { (excerpt(entry, 200)) } }
            @if let Some(similarity) = removal.similarity { ", similarity " (rounded(similarity)) }
        }
        (text(&removal.excerpt))
    }
}

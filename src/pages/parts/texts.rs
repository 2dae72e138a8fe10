//! Headings, messages and users' text.

use maud::{Markup, Render, html};
use serde::Serialize;
use serde_json::Value;

use super::numbers::{apart_from, without_last_zeros};
use crate::clean::Removal;
use crate::name::{Kind, Name};

impl Render for Name {
    fn render_to(&self, buffer: &mut String) {
        self.as_str().render_to(buffer);
    }
}

impl Render for Kind {
    fn render_to(&self, buffer: &mut String) {
        self.as_str().render_to(buffer);
    }
}

/// Returns a setting as a spec spells it.
pub fn word(setting: &impl Serialize) -> String {
    match serde_json::json!(setting) {
        Value::String(word) => word,
        other => other.to_string(),
    }
}

/// Renders the heading of a report's section, with the time that its operation took.
pub fn heading(name: &str, seconds: f64) -> Markup {
    html! { h2 { (name) span.faint { " · " (apart_from(seconds, 1, &[0.0])) " s" } } }
}

/// Renders a message, with the parts between backticks as code.
pub fn message(text: &str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// Renders a user's text, with each paragraph in its own writing direction.
pub fn text(content: impl Render) -> Markup {
    // A browser drops the line end that follows `<pre>`.
    html! { pre.text dir="auto" { "\n" (content) } }
}

/// Says which step removed a document, and what it had measured.
pub fn removal_cause(removal: &Removal) -> Markup {
    let rounded = |figure, other: Option<f64>| {
        without_last_zeros(apart_from(figure, 3, &[0.0, 1.0, other.unwrap_or(0.0)]))
    };
    html! {
        b { (removal.step) ": " (removal.reason) }
        @if let Some(corpus) = &removal.source_corpus { " · from " (corpus) }
        @if let Some(value) = removal.value { " · " (rounded(value, removal.limit)) }
        @if let Some(limit) = removal.limit {
            " against a limit of " (rounded(limit, removal.value))
        }
        @if let Some(original) = &removal.duplicate_of {
            " · copies " bdi { (original.id) } " in " (original.corpus)
        }
        @if let Some(entry) = &removal.matched { " · matches " code { (entry) } }
        @if let Some(similarity) = removal.similarity {
            ", similarity " (rounded(similarity, removal.limit))
        }
    }
}

/// Renders a removal, with `id` for the document's id.
pub fn removal(removal: &Removal, id: impl Render) -> Markup {
    html! {
        div.faint { bdi { (id) } " · " (removal_cause(removal)) }
        (text(&removal.excerpt))
    }
}

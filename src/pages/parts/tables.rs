//! Tables, and lists of facts.

use maud::{Markup, html};

/// A table with more columns is shown row by row on a narrow screen.
const MAX_NARROW_COLUMNS: usize = 3;

pub fn facts<const N: usize>(facts: [(&str, String); N]) -> Markup {
    html! { dl { @for (name, value) in facts { div { dt { (name) } dd { (value) } } } } }
}

/// Renders rows under `headings`. A heading that begins with `>` marks a column of numbers, and an
/// empty heading marks a column of bars.
pub fn table(
    headings: impl IntoIterator<Item = impl AsRef<str>>,
    rows: impl IntoIterator<Item = impl AsRef<[Markup]>>,
) -> Markup {
    let column = |heading: &str| match heading.strip_prefix('>') {
        Some(name) => (name.to_owned(), Some("number")),
        None => (heading.to_owned(), heading.is_empty().then_some("bar")),
    };
    let columns: Vec<_> = headings.into_iter().map(|heading| column(heading.as_ref())).collect();
    html! { div.scroll { table.stacked[columns.len() > MAX_NARROW_COLUMNS] {
        thead { tr { @for (name, class) in &columns { th class=[class] { (name) } } } }
        @for row in rows {
            tr { @for (cell, (name, class)) in row.as_ref().iter().zip(&columns) {
                td class=[class] data-heading=(name) { (cell) }
            } }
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

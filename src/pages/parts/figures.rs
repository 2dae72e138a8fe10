//! Shows every member of a result or a spec under its name in the API, so that none is forgotten.

use indexmap::IndexMap;
use itertools::Itertools;
use maud::{Markup, Render, html};
use serde::Serialize;
use serde_json::Value;

use super::{count, figure, table, word};

/// These lists are plotted or quoted elsewhere, and would drown the figures.
const LONG_LISTS: [&str; 12] = [
    "projection",
    "histogram",
    "largest",
    "most_repeated",
    "tokens",
    "examples",
    "document_lengths",
    "precision_recall",
    "top_values",
    "top_hosts",
    "groups",
    "curve",
];
/// These members name an item of a list better than its index does.
const NAMING_MEMBERS: [&str; 6] = ["step", "name", "tokenizer", "group", "source_corpus", "point"];

/// Holds the values that are not null, by their paths.
#[derive(Default)]
pub struct Figures(pub IndexMap<String, Value>);

impl Figures {
    /// Lists a result's figures. A path has `(output)` where an item is named `output`.
    pub fn of(result: &impl Serialize, output: &str) -> Self {
        let mut figures = Self::default();
        figures.add(String::new(), serde_json::json!(result), Some(output));
        figures
    }

    /// Lists all settings.
    pub fn of_spec(spec: &impl Serialize) -> Self {
        let mut settings = Self::default();
        settings.add(String::new(), serde_json::json!(spec), None);
        settings
    }

    fn add(&mut self, path: String, value: Value, output: Option<&str>) {
        let within = |key: &str| if path.is_empty() { key.into() } else { format!("{path}.{key}") };
        match value {
            Value::Null => {}
            Value::Object(members) if !members.is_empty() || output.is_some() => {
                for (key, member) in members {
                    if !(output.is_some() && member.is_array() && LONG_LISTS.contains(&&*key)) {
                        self.add(within(&key), member, output);
                    }
                }
            }
            // Steps go by name, so that one more step does not make all later ones differ.
            Value::Array(steps) if output.is_none() && path.ends_with("steps") => {
                let mut names = Vec::<String>::new();
                for (name, settings) in steps.iter().filter_map(Value::as_object).flatten() {
                    names.push(name.clone());
                    let key = match names.iter().filter(|other| *other == name).count() {
                        1 => name.clone(),
                        count => format!("{name}_{count}"),
                    };
                    self.add(within(&key), settings.clone(), output);
                }
                self.0.insert(path, names.join(", ").into());
            }
            Value::Array(items) if items.iter().all(Value::is_object) => {
                for (item, number) in items.into_iter().zip(1..) {
                    let name = output.and_then(|output| name_of(&item, output));
                    self.add(within(&name.unwrap_or(number.to_string())), item, output);
                }
            }
            value => drop(self.0.insert(path, value)),
        }
    }
}

fn name_of(item: &Value, output: &str) -> Option<String> {
    let names = NAMING_MEMBERS.iter().map(|key| &item[key]).filter(|name| !name.is_null());
    let mut names = names.map(|name| if name == output { "(output)".into() } else { word(name) });
    Some(names.join(", ")).filter(|name| !name.is_empty())
}

fn cell(value: Option<&Value>) -> Markup {
    match value {
        None => "–".render(),
        Some(Value::Number(number)) => match number.as_u64() {
            Some(whole) => count(whole).render(),
            None => figure(number.as_f64().unwrap_or_default()).render(),
        },
        Some(other) => html! { bdi { (word(other)) } },
    }
}

fn paths<'a>(all: impl IntoIterator<Item = &'a Figures>) -> Vec<&'a String> {
    all.into_iter().flat_map(|figures| figures.0.keys()).unique().collect()
}

/// Renders a row for each path and a column for each of `columns`. With `marks_differences`, a row
/// whose values differ is marked.
pub fn side_by_side(what: &str, columns: &[(&str, Figures)], marks_differences: bool) -> Markup {
    let headings = [what.to_owned()].into_iter();
    let headings = headings.chain(columns.iter().map(|(name, _)| format!(">{name}")));
    let rows = paths(columns.iter().map(|(_, figures)| figures)).into_iter().map(|path| {
        let values = columns.iter().map(|(_, figures)| figures.0.get(path));
        let is_marked = marks_differences && !values.clone().all_equal();
        let name = html! { @if is_marked { mark { (path) } } @else { (path) } };
        // Two values that differ must not be rounded to the same digits.
        let is_exact = is_marked && values.clone().map(|value| cell(value).0).all_equal();
        let cells = values.map(|value| if is_exact { word(&value).render() } else { cell(value) });
        [name].into_iter().chain(cells).collect_vec()
    });
    html! { div.figures { (table(headings, rows)) } }
}

/// Renders a row for each of `items` and a column for each path. Those that are `left_out` have no
/// column.
pub fn records<T: Serialize>(items: impl IntoIterator<Item = T>, left_out: &[&str]) -> Markup {
    let all = items.into_iter().map(|item| Figures::of(&item, "")).collect_vec();
    let mut paths = paths(&all);
    paths.retain(|path| !left_out.contains(&path.as_str()));
    paths.sort_by_key(|path| !NAMING_MEMBERS.contains(&path.as_str()));
    let is_number =
        |path: &String| all.iter().any(|it| it.0.get(path).is_some_and(Value::is_number));
    let headings = paths.iter().map(|it| format!("{}{it}", if is_number(it) { ">" } else { "" }));
    let row = |figures: &Figures| paths.iter().map(|path| cell(figures.0.get(*path))).collect_vec();
    html! { div.records { (table(headings, all.iter().map(row))) } }
}

pub fn every_figure(result: &impl Serialize) -> Markup {
    html! { details {
        summary { "Every figure" }
        (side_by_side("Figure", &[("Value", Figures::of(result, ""))], false))
    } }
}

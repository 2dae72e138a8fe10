//! Counts the values of one task's documents.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::record::Type;
use super::{Column, Item, Record};
use crate::corpus::parse_address;
use crate::error::{Result, excerpt};
use crate::expression::{FieldExpression, Number, Row, Value};

/// The counts are written out whenever there are this many.
const MAX_HELD_COUNTS: usize = 1 << 16;
const MAX_NAME_CHARS: usize = 200;

/// Says which documents and fields a scan counts.
#[derive(Clone, Serialize, Deserialize)]
pub enum Scope {
    /// All documents are one group. The values of `by` are counted too.
    Whole { by: Option<FieldExpression> },
    /// Each of these values of `by` is a group, and only these fields are counted.
    Groups { by: FieldExpression, values: Vec<Item>, fields: BTreeSet<String> },
}

pub struct Counter<'a> {
    scope: &'a Scope,
    url_field: &'a FieldExpression,
    redact: &'a dyn Fn(&str) -> String,
    groups: HashMap<&'a Item, usize>,
    /// Holds each column's group and name, and how many documents have each type in it.
    columns: HashMap<u64, (usize, Column, HashMap<Type, u64>)>,
    values: HashMap<(u64, Item), u64>,
}

impl<'a> Counter<'a> {
    /// `redact` masks each text that the profile may show.
    pub fn new(
        scope: &'a Scope,
        url_field: &'a FieldExpression,
        redact: &'a dyn Fn(&str) -> String,
    ) -> Self {
        let groups = match scope {
            Scope::Whole { .. } => HashMap::new(),
            Scope::Groups { values, .. } => values.iter().zip(0..).collect(),
        };
        Self { scope, url_field, redact, groups, columns: HashMap::new(), values: HashMap::new() }
    }

    pub fn add(&mut self, row: &Row) {
        let (group, fields) = match self.scope {
            Scope::Whole { by } => {
                if let Some(by) = by {
                    let key = self.count_type(0, "group", || Column::Group, Type::String);
                    self.count_value(key, Item::other(by.evaluate(row), self.redact));
                }
                (0, None)
            }
            Scope::Groups { by, fields, .. } => {
                let value = Item::other(by.evaluate(row), self.redact);
                let Some(group) = self.groups.get(&value) else { return };
                (*group, Some(fields))
            }
        };
        let chars = Number::integer(row.document.text.chars().count() as u64);
        let key = self.count_type(group, "chars", || Column::TextChars, Type::Number);
        self.count_value(key, Item::Number(chars.sort_key()));
        if let Some(host) = self.url_field.evaluate(row).and_then(|url| host_of(url.as_text()?)) {
            let key = self.count_type(group, "host", || Column::Host, Type::String);
            self.count_value(key, Item::other(Some(Value::Text(host.into())), self.redact));
        }
        row.fields().for_each_leaf(&mut |path, json| {
            let name = excerpt(&(self.redact)(path), MAX_NAME_CHARS);
            if fields.is_none_or(|fields| fields.contains(&name)) {
                self.add_field(group, &name, Value::from_json(json.into(), row.document.has_cells));
            }
        });
    }

    fn add_field(&mut self, group: usize, name: &str, value: Option<Value>) {
        let redact = self.redact;
        let (of, items) = match value.map(Value::typed) {
            None => (Type::Null, Vec::new()),
            Some(Value::Number(number)) => (Type::Number, vec![Item::Number(number.sort_key())]),
            Some(json @ Value::Json(_)) => match json.as_list() {
                Some(items) => {
                    let items =
                        items.into_iter().flatten().map(|item| Item::other(Some(item), redact));
                    (Type::List, items.unique().collect())
                }
                None => (Type::Object, Vec::new()),
            },
            boolean @ Some(Value::Boolean(_)) => {
                (Type::Boolean, vec![Item::other(boolean, redact)])
            }
            text => (Type::String, vec![Item::other(text, redact)]),
        };
        // The dot keeps a field's key apart from those of `group`, `chars` and `host`.
        let key = self.count_type(group, &format!(".{name}"), || Column::Field(name.into()), of);
        items.into_iter().for_each(|item| self.count_value(key, item));
    }

    /// Returns the key of the column, which `id` identifies.
    fn count_type(&mut self, group: usize, id: &str, column: impl Fn() -> Column, of: Type) -> u64 {
        let key = xxh3_64_with_seed(id.as_bytes(), group as u64);
        let (.., types) =
            self.columns.entry(key).or_insert_with(|| (group, column(), HashMap::new()));
        *types.entry(of).or_default() += 1;
        key
    }

    fn count_value(&mut self, key: u64, item: Item) {
        *self.values.entry((key, item)).or_default() += 1;
    }

    pub fn is_full(&self) -> bool {
        self.columns.len() + self.values.len() >= MAX_HELD_COUNTS
    }

    /// Emits the counts so far, in no particular order, and forgets them.
    pub fn flush(&mut self, mut emit: impl FnMut(Record) -> Result<()>) -> Result<()> {
        for (key, (group, column, types)) in self.columns.drain() {
            for (of, documents) in types {
                emit(Record {
                    key,
                    item: Item::Type { of, group, column: column.clone() },
                    documents,
                })?;
            }
        }
        self.values
            .drain()
            .try_for_each(|((key, item), documents)| emit(Record { key, item, documents }))
    }
}

fn host_of(address: &str) -> Option<String> {
    parse_address(address)?.host_str().map(String::from)
}

//! Turns sorted counts into figures.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::record::Type;
use super::{Column, Distribution, FieldProfile, Item, Profile, Record, ValueCount};
use crate::error::Result;
use crate::expression::Number;

/// Caps the fields that are described. Those that the fewest documents have are left out.
pub const MAX_FIELDS: usize = 200;
const MAX_GROUPS: usize = 200;
const MAX_HOSTS: usize = 20;
const MAX_VALUES: usize = 10;

/// Describes one column of one group.
#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub group: usize,
    pub column: Column,
    types: BTreeMap<Type, u64>,
    pub distinct: u64,
    /// Holds the commonest values with their counts. Of equally common ones, the lowest is first.
    pub commonest: Vec<(Item, u64)>,
    /// Holds the values at the percents that have been passed.
    quantiles: Vec<f64>,
    mean: f64,
    string_range: Option<[String; 2]>,
    numbers_passed: u64,
}

impl Summary {
    fn new(group: usize, column: Column) -> Self {
        Self {
            group,
            column,
            types: BTreeMap::new(),
            distinct: 0,
            commonest: Vec::new(),
            quantiles: Vec::new(),
            mean: 0.0,
            string_range: None,
            numbers_passed: 0,
        }
    }

    fn add_value(&mut self, item: Item, documents: u64) {
        self.distinct += 1;
        if let Item::Number(key) = item {
            let value = Number::from_sort_key(key).to_f64();
            let numbers = self.types[&Type::Number];
            self.numbers_passed += documents;
            // Weighing the old mean against the new value cannot overflow, as a sum could.
            let weight = documents as f64 / self.numbers_passed as f64;
            self.mean = self.mean * (1.0 - weight) + value * weight;
            let is_passed = |percent: &&u64| **percent * numbers <= 100 * self.numbers_passed;
            self.quantiles.resize(Distribution::PERCENTS.iter().filter(is_passed).count(), value);
        }
        // Items come in the order of their JSON, in which a closing quote follows a space.
        if let Item::Other { json, .. } = &item
            && let Ok(text) = serde_json::from_str::<String>(json)
        {
            let [least, most] =
                self.string_range.get_or_insert_with(|| [text.clone(), text.clone()]);
            if text < *least {
                *least = text;
            } else if text > *most {
                *most = text;
            }
        }
        let wanted = match self.column {
            Column::Group => MAX_GROUPS,
            Column::Host => MAX_HOSTS,
            Column::Field(_) => MAX_VALUES,
            Column::TextChars => 0,
        };
        let place = self.commonest.partition_point(|(_, count)| *count >= documents);
        if place < wanted {
            self.commonest.insert(place, (item, documents));
            self.commonest.truncate(wanted);
        }
    }

    fn typed(&self) -> impl Iterator<Item = (&Type, &u64)> {
        self.types.iter().filter(|(of, _)| **of != Type::Null)
    }

    fn documents(&self) -> u64 {
        self.typed().map(|(_, documents)| documents).sum()
    }

    fn distribution(&self) -> Option<Distribution> {
        Some(Distribution::new(self.mean, self.quantiles[..].try_into().ok()?))
    }

    fn value_counts(&self) -> Vec<ValueCount> {
        let count = |(item, documents): &(Item, u64)| ValueCount {
            value: item.to_json(),
            documents: *documents,
        };
        self.commonest.iter().map(count).collect()
    }

    fn field(&self, name: &str, all_documents: u64) -> FieldProfile {
        let word = |of: &Type| format!("{of:?}").to_lowercase();
        let commonest = self.typed().max_by_key(|(_, documents)| **documents);
        FieldProfile {
            name: name.into(),
            main_type: word(commonest.map_or(&Type::Null, |(of, _)| of)),
            types: self.typed().map(|(of, documents)| (word(of), *documents)).collect(),
            documents: self.documents(),
            presence: self.documents() as f64 / all_documents as f64,
            distinct: self.distinct,
            quantiles: self.distribution(),
            string_range: self
                .string_range
                .as_ref()
                .map(|ends| ends.iter().map(|end| end.as_str().into()).collect()),
            top_values: self.value_counts(),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Summaries {
    pub all: Vec<Summary>,
    pub fields_left_out: u64,
}

impl Summaries {
    /// `records` must be sorted.
    pub fn read(records: impl Iterator<Item = Result<Record>>) -> Result<Self> {
        #[expect(clippy::result_large_err, reason = "`coalesce` takes the pair back as an error")]
        let merged = itertools::Itertools::coalesce(records, |a, b| match (a, b) {
            (Ok(a), Ok(b)) if a.key == b.key && a.item == b.item => {
                Ok(Ok(Record { documents: a.documents + b.documents, ..a }))
            }
            different => Err(different),
        });
        let mut summaries = Self::default();
        let mut current = None;
        for record in merged {
            let Record { key, item, documents } = record?;
            if let Item::Type { group, column, .. } = &item
                && current.replace(key) != Some(key)
            {
                if summaries.all.len() % (2 * MAX_FIELDS) == 0 {
                    summaries.rank();
                }
                summaries.all.push(Summary::new(*group, column.clone()));
            }
            let summary = summaries.all.last_mut().expect("a column's types come first");
            match item {
                Item::Type { of, .. } => _ = summary.types.insert(of, documents),
                value => summary.add_value(value, documents),
            }
        }
        summaries.rank();
        Ok(summaries)
    }

    pub fn merge(&mut self, other: Self) {
        self.all.extend(other.all);
        self.fields_left_out += other.fields_left_out;
        self.rank();
    }

    /// Puts each group's fields in order of presence, and leaves out those past the limit.
    fn rank(&mut self) {
        self.all.sort_by_cached_key(|summary| {
            (summary.group, Reverse(summary.documents()), summary.column.clone())
        });
        let before = self.all.len();
        let mut fields = BTreeMap::<usize, usize>::new();
        self.all.retain(|summary| {
            let count = fields.entry(summary.group).or_default();
            let is_field = matches!(summary.column, Column::Field(_));
            *count += usize::from(is_field);
            !is_field || *count <= MAX_FIELDS
        });
        self.fields_left_out += (before - self.all.len()) as u64;
    }

    pub fn find(&self, group: usize, column: &Column) -> Option<&Summary> {
        self.all.iter().find(|summary| summary.group == group && summary.column == *column)
    }

    pub fn profile(&self, group: usize) -> Profile {
        let Some(texts) = self.find(group, &Column::TextChars) else { return Profile::default() };
        let documents = texts.documents();
        let field = |summary: &Summary| match &summary.column {
            Column::Field(name) if summary.group == group => Some(summary.field(name, documents)),
            _ => None,
        };
        Profile {
            documents,
            text_chars: texts.distribution().unwrap_or_default(),
            fields: self.all.iter().filter_map(field).collect(),
            top_hosts: self
                .find(group, &Column::Host)
                .map(Summary::value_counts)
                .unwrap_or_default(),
        }
    }
}

//! Histograms of a corpus's fields, from a sample that takes a moment to read.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use indicatif::HumanCount;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use crate::corpus::{Corpus, Document, ShardBuffer};
use crate::error::Result;
use crate::expression::{Expression, Row, Value};
use crate::store::Store;

const MAX_SAMPLE_DOCUMENTS: u64 = 20_000;
const MAX_READ_BYTES: u64 = 128 << 20;
const MAX_FIELDS: usize = 100;
const MAX_BARS: usize = 12;
/// A longer string is prose, and not a category.
const MAX_VALUE_BYTES: usize = 200;

pub struct Histograms {
    /// Counts the documents that were read.
    pub documents: u64,
    pub fields: Vec<Histogram>,
    pub has_more_fields: bool,
}

pub struct Histogram {
    pub name: String,
    /// Counts the documents in which the field is not null.
    pub present: u64,
    /// It is empty if no value is a number or occurs twice.
    pub bars: Vec<Bar>,
    /// Counts the distinct values that have no bar, leaving out numbers and long strings.
    pub other_values: usize,
}

pub struct Bar {
    pub label: String,
    pub documents: u64,
    /// This expression selects the bar's documents.
    pub condition: String,
    /// For numbers, this one selects those of the bar and of all higher ones.
    pub threshold: Option<String>,
}

#[derive(Default)]
struct Values {
    present: u64,
    numbers: Vec<f64>,
    /// Counts the other values by their SQL literals, and by whether they are items of a list.
    others: HashMap<(String, bool), u64>,
}

impl Histograms {
    /// Reads random shards for at most `time`, and counts random documents of each.
    pub fn sample(store: &Store, corpus: &Corpus, time: Duration) -> Result<Self> {
        let started = Instant::now();
        let hash = |position: u64| xxh3_64(&position.to_le_bytes());
        let mut bytes = 0;
        let shards = corpus.shards().sorted_by_key(|(start, _)| hash(!start));
        let shards = shards.take_while_inclusive(|(_, shard)| {
            bytes += shard.plain_bytes();
            bytes < MAX_READ_BYTES
        });
        let shards = shards.collect_vec();
        let held: u64 = shards.iter().map(|(_, shard)| shard.totals.documents).sum();
        let one_in = held.div_ceil(MAX_SAMPLE_DOCUMENTS);

        let mut lengths = Values::default();
        let mut fields = IndexMap::new();
        let mut has_more_fields = false;
        let mut buffer = ShardBuffer::default();
        for (start, shard) in shards {
            for (document, position) in shard.read(store, &mut buffer)?.iter().zip(start..) {
                if hash(position) % one_in == 0 {
                    lengths.present += 1;
                    lengths.numbers.push(document.text.chars().count() as f64);
                    has_more_fields |= !count_fields(document, &mut fields);
                }
            }
            if started.elapsed() > time {
                break;
            }
        }
        let documents = lengths.present;
        let lengths = lengths.histogram("Characters in a text".into(), "length(text)");
        let fields = fields.into_iter().map(|(name, values): (String, Values)| {
            let column = column(&name);
            values.histogram(name, &column)
        });
        Ok(Self {
            documents,
            fields: [lengths].into_iter().chain(fields).collect(),
            has_more_fields,
        })
    }
}

/// Returns whether there was room for all of the document's fields.
fn count_fields(document: Document, fields: &mut IndexMap<String, Values>) -> bool {
    let mut has_room = true;
    Row::new(document).fields().for_each_leaf(&mut |path, json| {
        // An expression would take these names for the document's own id and text.
        if ["id", "text"].iter().any(|own| path.eq_ignore_ascii_case(own)) {
            return;
        }
        if !fields.contains_key(path) && fields.len() == MAX_FIELDS {
            has_room = false;
        } else if let Some(value) = Value::from_json(json.into(), document.has_cells) {
            fields.entry(path.into()).or_default().add(value.typed());
        }
    });
    has_room
}

/// Returns the field's name as an expression must spell it.
fn column(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c))
        && Expression::parse(format!("{name} >= 0")).is_ok_and(|it| it.fields() == [name]);
    if is_plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

fn literal(value: &Value) -> Option<String> {
    match value {
        Value::Text(text) | Value::Cell(text) => {
            (text.len() <= MAX_VALUE_BYTES).then(|| format!("'{}'", text.replace('\'', "''")))
        }
        Value::Boolean(_) | Value::Number(_) => Some(value.to_json()),
        Value::Json(_) => None,
    }
}

impl Values {
    fn add(&mut self, value: Value) {
        self.present += 1;
        let mut count = |literal, is_item| *self.others.entry((literal, is_item)).or_default() += 1;
        match &value {
            Value::Number(number) => self.numbers.push(number.to_f64()),
            Value::Json(_) => {
                let items = value.as_list().into_iter().flatten().flatten().take(MAX_FIELDS);
                items.filter_map(|item| literal(&item)).unique().for_each(|it| count(it, true));
            }
            _ => literal(&value).into_iter().for_each(|it| count(it, false)),
        }
    }

    fn histogram(mut self, name: String, column: &str) -> Histogram {
        self.numbers.sort_by(f64::total_cmp);
        let distinct = self.others.len();
        let (bars, other_values) = if 2 * self.numbers.len() as u64 > self.present {
            (ranges(&self.numbers, column), distinct)
        } else {
            let bars = commonest(self.others, column);
            let other_values = distinct - bars.len();
            (bars, other_values)
        };
        Histogram { name, present: self.present, bars, other_values }
    }
}

fn commonest(values: HashMap<(String, bool), u64>, column: &str) -> Vec<Bar> {
    let repeats = values.values().any(|documents| *documents > 1);
    let values = values.into_iter().sorted_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));
    let bar = |((literal, is_item), documents): ((String, bool), u64)| Bar {
        condition: match is_item {
            true => format!("list_contains({column}, {literal})"),
            false => format!("{column} = {literal}"),
        },
        label: literal,
        documents,
        threshold: None,
    };
    values.take(if repeats { MAX_BARS } else { 0 }).map(bar).collect()
}

/// Counts the `sorted` numbers between round edges. The first and the last bar are open-ended, so
/// that outliers are counted. Empty bars at the low end are left out.
fn ranges(sorted: &[f64], column: &str) -> Vec<Bar> {
    let are_whole = sorted.iter().all(|number| number.fract() == 0.0);
    let below = |edge: f64| sorted.partition_point(|number| *number < edge) as u64;
    let edges = [None].into_iter().chain(edges(sorted).into_iter().map(Some)).chain([None]);
    let bar = |(low, high): (Option<f64>, Option<f64>)| {
        let threshold = low.map(|low| format!("{column} >= {low}"));
        let under = high.map(|high| format!("{column} < {high}"));
        Bar {
            label: match (low, high) {
                (Some(low), Some(high)) if are_whole && high == low + 1.0 => edge_label(low),
                (Some(low), Some(high)) => {
                    format!("{} to under {}", edge_label(low), edge_label(high))
                }
                (Some(low), None) => format!("{} or more", edge_label(low)),
                (None, Some(high)) => format!("under {}", edge_label(high)),
                (None, None) => unreachable!("there is an edge"),
            },
            documents: high.map_or(sorted.len() as u64, below) - low.map_or(0, below),
            condition: threshold.iter().chain(&under).join(" AND "),
            threshold,
        }
    };
    let bars = edges.tuple_windows().map(bar);
    bars.skip_while(|bar| bar.documents == 0).collect()
}

fn edge_label(edge: f64) -> String {
    let is_large_count = (1e4..1e18).contains(&edge) && edge.fract() == 0.0;
    if is_large_count { HumanCount(edge as u64).to_string() } else { edge.to_string() }
}

/// Returns at least one edge. They span all but the outer hundredths, where outliers lie.
fn edges(sorted: &[f64]) -> Vec<f64> {
    let distinct = sorted.iter().copied().dedup().take(MAX_BARS + 1).collect_vec();
    let [low, median, high] = [1, 50, 99].map(|percent| sorted[(sorted.len() - 1) * percent / 100]);
    if distinct.len() <= MAX_BARS && distinct.iter().all(|number| number.fract() == 0.0) {
        return distinct;
    }
    // Parsing gives the float that the same digits have in an expression.
    let round = |digits: i64, exponent: i32| format!("{digits}e{exponent}").parse().unwrap_or(0.0);
    let steps = (-300..300).cartesian_product([1, 2, 5]);
    // Even values that begin near zero also span two powers of ten, but have no long tail.
    let mut edges = if low > 0.0 && high > 100.0 * low && high > 4.0 * median {
        let all = steps.map(|(exponent, digits)| round(digits, exponent));
        let all = all.filter(|edge: &f64| low < *edge && *edge <= high).collect_vec();
        all.iter().copied().step_by(all.len().div_ceil(MAX_BARS).max(1)).collect_vec()
    } else {
        let least = ((high - low) / MAX_BARS as f64).max(high.abs().max(low.abs()) * 1e-12);
        let mut wide_enough = steps.filter(|(exponent, digits)| round(*digits, *exponent) >= least);
        let (exponent, digits) = wide_enough.next().unwrap_or((300, 1));
        let first = (low / round(digits, exponent)).floor() as i64 + 1;
        let all = (first..).take(MAX_BARS).map(|index| round(index * digits, exponent));
        all.filter(|edge| *edge <= high).collect_vec()
    };
    if edges.is_empty() {
        edges.push(high);
    }
    edges
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::corpus::ShardBuilder;
    use crate::store::BlobWriter;

    #[test]
    fn only_values_with_a_long_tail_get_bars_that_grow() {
        let even = (1..1000).map(|n| f64::from(n) / 200.0).collect_vec();
        assert_eq!(edges(&even), [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5]);
        let tailed = even.iter().map(|n| 4f64.powf(*n)).collect_vec();
        assert_eq!(edges(&tailed), [2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0]);
    }

    #[test]
    fn each_bars_condition_selects_the_documents_that_it_counts() {
        let mut random = fastrand::Rng::with_seed(0);
        let metas = (0..400).map(|n| {
            let meta = json!({
                "score": f64::from(random.u8(..50)) / 10.0,
                "stars": 1u64 << random.u8(..30),
                "loss": -random.f64() * 1e-5,
                "order": n % 3,
                "same": 0.25,
                "a \"b\"": if n % 4 == 0 { "it's" } else { "<b>" },
                "meta": {"ok": n % 5 == 0},
                "tags": if n % 2 == 0 { json!(["x", "y", "x"]) } else { json!(["y"]) },
            });
            meta.to_string()
        });
        let metas = metas.collect_vec();
        let texts = (0..400).map(|n| "é".repeat(n)).collect_vec();
        let documents = texts.iter().zip(&metas);
        let documents =
            documents.map(|(text, meta)| Document { id: "d", text, meta, has_cells: false });
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let mut builder = ShardBuilder::default();
        documents.clone().for_each(|document| builder.push(document));
        let file = BlobWriter::create(&store, "shard".into()).unwrap();
        let corpus = Corpus::of(builder.close(file).unwrap());

        let found = Histograms::sample(&store, &corpus, Duration::MAX).unwrap();
        assert_eq!((found.documents, found.fields.len()), (400, 9));
        for Histogram { name, bars, .. } in found.fields {
            let total: u64 = bars.iter().map(|bar| bar.documents).sum();
            assert_eq!(total, if name == "tags" { 600 } else { 400 }, "{name}");
            assert!(bars.len() <= MAX_BARS + 1, "{name}");
            for Bar { condition, documents: count, .. } in bars {
                let expression = Expression::parse(condition.clone()).unwrap();
                let selected = documents.clone().filter(|it| expression.holds(&Row::new(*it)));
                assert_eq!(selected.count() as u64, count, "{condition}");
            }
        }
    }
}

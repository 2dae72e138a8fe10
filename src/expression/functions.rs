//! The functions that an expression may call.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use sqlparser::ast::DataType;

use super::node::{Arguments, Function};
use super::{Number, Value};

type Nullable<'a> = Option<Value<'a>>;

const ANY: usize = usize::MAX;

/// Gives each function's name and how many arguments it takes.
pub const FUNCTIONS: &[(&str, RangeInclusive<usize>, Function)] = &[
    ("abs", 1..=1, abs),
    ("ceil", 1..=1, ceil),
    ("coalesce", 1..=ANY, |arguments| (0..arguments.count()).find_map(|at| arguments.value(at))),
    ("contains", 2..=2, contains),
    ("ends_with", 2..=2, |arguments| test_text(arguments, |text, end| text.ends_with(end))),
    ("floor", 1..=1, floor),
    ("greatest", 1..=ANY, |arguments| extreme(arguments, Ordering::Greater)),
    ("least", 1..=ANY, |arguments| extreme(arguments, Ordering::Less)),
    ("len", 1..=1, length),
    ("length", 1..=1, length),
    ("list_contains", 2..=2, |arguments| list_contains(arguments, &arguments.value(0)?)),
    ("ln", 1..=1, ln),
    ("lower", 1..=1, lower),
    ("nullif", 2..=2, nullif),
    ("regexp_extract", 2..=3, regexp_extract),
    ("regexp_matches", 2..=3, matches),
    ("round", 1..=2, round),
    ("starts_with", 2..=2, |arguments| test_text(arguments, |text, start| text.starts_with(start))),
];

/// Returns the function that casts to `target`.
pub fn cast(target: &DataType) -> Option<Function> {
    use DataType::*;
    Some(match target {
        Double(_) | DoublePrecision => {
            |arguments| Some(Value::Number(Number::Float(arguments.number(0)?.to_f64())))
        }
        Int(_) | Integer(_) | BigInt(_) => to_integer,
        Varchar(_) | Text => |arguments| Some(Value::Text(arguments.value(0)?.into_text())),
        Boolean | Bool => |arguments| arguments.boolean(0).map(Value::Boolean),
        _ => return None,
    })
}

fn to_integer<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let rounded = match arguments.number(0)? {
        Number::Float(float) => Number::Float(float.round_ties_even()),
        exact => exact.round(0),
    };
    let integer = rounded.to_integer().or_else(|| arguments.wrong_type(0))?;
    Some(Value::Number(Number::integer(integer)))
}

fn abs<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let number = arguments.number(0)?;
    Some(Value::Number(if number.to_f64().is_sign_negative() { number.negated() } else { number }))
}

pub fn ceil<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    Some(Value::Number(fractional(arguments.number(0)?).ceil()))
}

pub fn floor<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    Some(Value::Number(fractional(arguments.number(0)?).floor()))
}

/// DuckDB makes an integer a float before it rounds it up or down.
fn fractional(number: Number) -> Number {
    match number {
        Number::Exact { scale: 0, .. } => Number::Float(number.to_f64()),
        _ => number,
    }
}

fn round<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let digits = if arguments.count() > 1 { arguments.integer(1)? } else { 0 };
    Some(Value::Number(arguments.number(0)?.round(digits)))
}

fn ln<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    Some(Value::Number(Number::Float(libm::log(arguments.number(0)?.to_f64()))))
}

/// NULL arguments are passed over.
fn extreme<'a>(arguments: &Arguments<'a, '_>, wanted: Ordering) -> Nullable<'a> {
    let mut values = (0..arguments.count()).filter_map(|at| Some((at, arguments.value(at)?)));
    let (_, first) = values.next()?;
    values.try_fold(first, |best, (index, value)| {
        let order = value.compare(&best).or_else(|| arguments.wrong_type(index))?;
        Some(if order == wanted { value } else { best })
    })
}

fn nullif<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    arguments.value(0).filter(|value| arguments.compare(value, 1) != Some(Ordering::Equal))
}

fn length<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let length = arguments.read(0, |value| match value {
        Value::Json(_) => Some(value.as_list()?.len()),
        _ => Some(value.as_text()?.chars().count()),
    })?;
    Some(Value::Number(Number::integer(length as u64)))
}

/// Maps each character to one other, whatever its neighbours are, as DuckDB does.
pub fn to_lower(text: &str) -> String {
    match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => text.chars().map(|c| c.to_lowercase().next().unwrap_or(c)).collect(),
    }
}

pub fn lower<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    Some(Value::Text(to_lower(&arguments.text(0)?).into()))
}

fn test_text<'a>(arguments: &Arguments<'a, '_>, test: fn(&str, &str) -> bool) -> Nullable<'a> {
    Some(Value::Boolean(test(&arguments.text(0)?, &arguments.text(1)?)))
}

fn contains<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    match arguments.value(0)? {
        list @ Value::Json(_) => list_contains(arguments, &list),
        other => {
            let text = other.as_text().or_else(|| arguments.wrong_type(0))?;
            Some(Value::Boolean(text.contains(&*arguments.text(1)?)))
        }
    }
}

fn list_contains<'a>(arguments: &Arguments<'a, '_>, list: &Value) -> Nullable<'a> {
    let items = list.as_list().or_else(|| arguments.wrong_type(0))?;
    if items.is_empty() {
        return Some(Value::Boolean(false));
    }
    let wanted = arguments.value(1)?;
    let is_wanted = |item: &Value| {
        item.compare(&wanted).or_else(|| arguments.wrong_type(0)) == Some(Ordering::Equal)
    };
    Some(Value::Boolean(items.iter().flatten().any(is_wanted)))
}

pub fn matches<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let text = arguments.text(0)?;
    Some(Value::Boolean(arguments.regex(1)?.is_match(&text)))
}

/// Gives the empty string if nothing matches.
fn regexp_extract<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let text = arguments.text(0)?;
    let group = if arguments.count() > 2 { arguments.integer(2)? } else { 0 };
    let found = arguments.regex(1)?.captures(&text).and_then(|groups| groups.get(group));
    Some(Value::Text(found.map_or("", |found| found.as_str()).to_owned().into()))
}

//! The functions that an expression may call.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use itertools::Itertools;
use sqlparser::ast::DataType;

use super::node::{Arguments, Function};
use super::operators::ValueSet;
use super::{Number, Value};

type Nullable<'a> = Option<Value<'a>>;

const ANY: usize = usize::MAX;

/// Gives each function's name and how many arguments it takes.
pub const FUNCTIONS: &[(&str, RangeInclusive<usize>, Function)] = &[
    ("abs", 1..=1, abs),
    ("ceil", 1..=1, ceil),
    ("chr", 1..=1, chr),
    ("coalesce", 1..=ANY, |arguments| (0..arguments.count()).find_map(|at| arguments.value(at))),
    ("contains", 2..=2, contains),
    ("ends_with", 2..=2, |arguments| test_text(arguments, |text, end| text.ends_with(end))),
    ("floor", 1..=1, floor),
    ("greatest", 1..=ANY, |arguments| extreme(arguments, Ordering::Greater)),
    ("least", 1..=ANY, |arguments| extreme(arguments, Ordering::Less)),
    ("len", 1..=1, length),
    ("length", 1..=1, length),
    ("list_contains", 2..=2, |arguments| list_contains(arguments, &arguments.value(0)?)),
    ("list_has_any", 2..=2, list_has_any),
    ("ln", 1..=1, ln),
    ("lower", 1..=1, lower),
    ("nullif", 2..=2, nullif),
    ("regexp_extract", 2..=3, regexp_extract),
    ("regexp_matches", 2..=3, matches),
    ("round", 1..=2, round),
    ("split_part", 3..=3, split_part),
    ("starts_with", 2..=2, |arguments| test_text(arguments, |text, start| text.starts_with(start))),
    ("substr", 2..=3, substring),
    ("trim", 1..=1, trim),
    ("upper", 1..=1, upper),
];

/// Returns the function that casts to `target`.
pub fn cast(target: &DataType) -> Option<Function> {
    use DataType::*;
    Some(match target {
        Double(_) | DoublePrecision | Float(_) | Real => {
            |arguments| Some(Value::Number(Number::Float(arguments.number(0)?.to_f64())))
        }
        Int(_) | Integer(_) | BigInt(_) => to_integer,
        Varchar(_) | Text => |arguments| Some(Value::Text(arguments.value(0)?.into_text())),
        Boolean | Bool => |arguments| arguments.boolean(0).map(Value::Boolean),
        Date => to_date,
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

fn to_date<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let date = |value: &Value| Some(value.as_time().and(value.as_text())?.get(..10)?.to_owned());
    Some(Value::Text(arguments.read(0, date)?.into()))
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

fn upper<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let upper =
        |c: char| if c == 'ß' { 'ẞ' } else { c.to_uppercase().exactly_one().unwrap_or(c) };
    Some(Value::Text(arguments.text(0)?.chars().map(upper).collect()))
}

fn chr<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let c = char::from_u32(arguments.integer(0)?).or_else(|| arguments.wrong_type(0))?;
    Some(Value::Text(c.to_string().into()))
}

/// As in DuckDB, it takes spaces of any width off, but not tabs or line ends.
pub fn trim<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let is_space =
        |c: char| c.is_whitespace() && !c.is_control() && !"\u{2028}\u{2029}".contains(c);
    Some(Value::Text(arguments.text(0)?.trim_matches(is_space).to_owned().into()))
}

/// Characters count from 1, or from -1 at the end. A negative length goes backwards.
pub fn substring<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let text = arguments.text(0)?;
    let start = match i64::from(arguments.integer::<i32>(1)?) {
        from_end @ ..0 => text.chars().count() as i64 + from_end,
        from_start => from_start - 1,
    };
    let length = if arguments.count() > 2 { arguments.integer(2)? } else { i32::MAX };
    let end = start + i64::from(length);
    let [first, last] = [start.min(end), start.max(end)].map(|at| at.max(0) as usize);
    Some(Value::Text(text.chars().take(last).skip(first).collect()))
}

/// Parts count from 1, or from -1 at the end. One that does not exist is the empty string.
fn split_part<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let text = arguments.text(0)?;
    let separator = arguments.text(1)?;
    let parts = || text.split(&*separator).filter(|part| !separator.is_empty() || !part.is_empty());
    let index = match arguments.integer::<isize>(2)? {
        from_end @ ..0 => parts().count().checked_add_signed(from_end),
        from_start => (from_start as usize).checked_sub(1),
    };
    Some(Value::Text(
        index.and_then(|index| parts().nth(index)).unwrap_or_default().to_owned().into(),
    ))
}

fn list_has_any<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let items = |index| {
        arguments.read(index, |list| {
            Some(list.as_list()?.into_iter().flatten().map(Value::into_owned).collect_vec())
        })
    };
    let ours = items(0)?;
    let wanted = ValueSet::new(items(1)?.into_iter());
    Some(Value::Boolean(ours.iter().any(|item| wanted.contains(item))))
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

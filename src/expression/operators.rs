//! What SQL's operators and special forms compute.

use std::cmp::Ordering;
use std::collections::HashMap;

use itertools::Itertools;
use sqlparser::ast::BinaryOperator;
use xxhash_rust::xxh3::xxh3_64;

use super::node::{Arguments, Function, Node};
use super::{Number, Value};
use crate::corpus::{Fields, MAX_DOCUMENT_BYTES};

type Nullable<'a> = Option<Value<'a>>;

pub fn binary(operator: &BinaryOperator) -> Option<Function> {
    use BinaryOperator::*;
    Some(match operator {
        Eq => |arguments| comparison(arguments, Ordering::is_eq),
        NotEq => |arguments| comparison(arguments, Ordering::is_ne),
        Lt => |arguments| comparison(arguments, Ordering::is_lt),
        LtEq => |arguments| comparison(arguments, Ordering::is_le),
        Gt => |arguments| comparison(arguments, Ordering::is_gt),
        GtEq => |arguments| comparison(arguments, Ordering::is_ge),
        Plus => |arguments| arithmetic(arguments, |a, b| Some(a.plus(b))),
        Minus => |arguments| arithmetic(arguments, |a, b| Some(a.minus(b))),
        Multiply => |arguments| arithmetic(arguments, |a, b| Some(a.times(b))),
        Divide => {
            |arguments| arithmetic(arguments, |a, b| Some(Number::Float(a.to_f64() / b.to_f64())))
        }
        Modulo => |arguments| arithmetic(arguments, Number::remainder),
        And => |arguments| connect(false, (0..arguments.count()).map(|at| arguments.boolean(at))),
        Or => |arguments| connect(true, (0..arguments.count()).map(|at| arguments.boolean(at))),
        StringConcat => concatenate,
        _ => return None,
    })
}

fn comparison<'a>(arguments: &Arguments<'a, '_>, holds: fn(Ordering) -> bool) -> Nullable<'a> {
    arguments.compare(&arguments.value(0)?, 1).map(holds).map(Value::Boolean)
}

fn arithmetic<'a>(
    arguments: &Arguments<'a, '_>,
    operate: fn(Number, Number) -> Option<Number>,
) -> Nullable<'a> {
    operate(arguments.number(0)?, arguments.number(1)?).map(Value::Number)
}

/// Computes OR if `decisive` is true, and AND if it is false, in SQL's logic of three values.
fn connect<'a>(decisive: bool, operands: impl Iterator<Item = Option<bool>>) -> Nullable<'a> {
    let mut result = Some(!decisive);
    for operand in operands {
        match operand {
            Some(operand) if operand == decisive => return Some(Value::Boolean(decisive)),
            Some(_) => {}
            None => result = None,
        }
    }
    result.map(Value::Boolean)
}

fn concatenate<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let first = arguments.value(0)?.into_text();
    let second = arguments.value(1)?.into_text();
    if first.len() + second.len() > MAX_DOCUMENT_BYTES {
        return arguments.wrong_type(0);
    }
    Some(Value::Text(first + second))
}

pub fn not<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    Some(Value::Boolean(!arguments.boolean(0)?))
}

pub fn negate<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    Some(Value::Number(arguments.number(0)?.negated()))
}

pub fn is_null<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    Some(Value::Boolean(arguments.value(0).is_none()))
}

pub fn is_true<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    Some(Value::Boolean(arguments.boolean(0) == Some(true)))
}

pub fn is_false<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    Some(Value::Boolean(arguments.boolean(0) == Some(false)))
}

pub fn is_distinct<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    Some(Value::Boolean(match arguments.value(0) {
        Some(first) => arguments.compare(&first, 1).is_none_or(Ordering::is_ne),
        None => arguments.value(1).is_some(),
    }))
}

pub fn between<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let value = arguments.value(0)?;
    let is_above = arguments.compare(&value, 1).map(Ordering::is_ge);
    let is_below = arguments.compare(&value, 2).map(Ordering::is_le);
    connect(false, [is_above, is_below].into_iter())
}

/// The first argument is looked for among the others, or in a set that is followed by one of its
/// members.
pub fn is_in<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let value = arguments.value(0)?;
    let equals = |index: usize| match &arguments.nodes[index] {
        Node::Set(set) => Some(set.contains(&value)),
        _ => arguments.compare(&value, index).map(Ordering::is_eq),
    };
    connect(true, (1..arguments.count()).map(equals))
}

/// The arguments are each condition and its result, and then the result if none holds.
pub fn case<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let last = arguments.count() - 1;
    let chosen = (0..last).step_by(2).find(|index| arguments.boolean(*index) == Some(true));
    arguments.value(chosen.map_or(last, |index| index + 1))
}

/// The arguments are as for [`case`], after the value that each alternative is compared with.
pub fn case_of<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let last = arguments.count() - 1;
    let chosen = arguments.value(0).and_then(|value| {
        (1..last)
            .step_by(2)
            .find(|index| arguments.compare(&value, *index) == Some(Ordering::Equal))
    });
    arguments.value(chosen.map_or(last, |index| index + 1))
}

pub fn list<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let mut bytes = 0;
    let mut items = Vec::new();
    for index in 0..arguments.count() {
        items.push(arguments.value(index).map_or("null".into(), |item| item.to_json()));
        bytes += items[index].len();
        if bytes > MAX_DOCUMENT_BYTES {
            return arguments.wrong_type(index);
        }
    }
    Some(Value::Json(format!("[{}]", items.join(",")).into()))
}

/// Returns an object's member, or a list's item. Items count from 1, or from -1 at the end.
pub fn subscript<'a>(arguments: &Arguments<'a, '_>) -> Nullable<'a> {
    let whole = arguments.text(0)?;
    if let Ok(object) = Fields::parse(&whole) {
        return Value::from_json(object.get(&arguments.text(1)?)?, false).map(Value::into_owned);
    }
    let whole = Value::Json(whole);
    let mut items = whole.as_list().or_else(|| arguments.wrong_type(0))?;
    let index = match arguments.integer::<isize>(1)? {
        from_end @ ..0 => items.len().checked_add_signed(from_end)?,
        from_start => (from_start as usize).checked_sub(1)?,
    };
    items.get_mut(index)?.take().map(Value::into_owned)
}

/// Finds a value among many in constant time.
pub struct ValueSet(HashMap<u64, Vec<Value<'static>>>);

impl ValueSet {
    pub fn new(values: impl Iterator<Item = Value<'static>>) -> Self {
        Self(values.into_group_map_by(Self::bucket))
    }

    /// Values that can compare as equal have the same bucket, whatever their types.
    fn bucket(value: &Value) -> u64 {
        match value.as_quantity() {
            Some(number) => number.sort_key()[0],
            None => xxh3_64(value.as_text().unwrap_or_default().as_bytes()),
        }
    }

    pub fn contains(&self, value: &Value) -> bool {
        let mut members = self.0.get(&Self::bucket(value)).into_iter().flatten();
        members.any(|member| value.compare(member) == Some(Ordering::Equal))
    }
}

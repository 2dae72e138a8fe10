//! Finds the one type that holds every value of a metadata field without loss.

use std::borrow::Cow;

use arrow_schema::{DataType, Field};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::corpus::Fields;
use crate::corpus::meta::quoted;

/// An object with more keys than this is a map of data, not a record, and is kept as JSON.
const MAX_KEYS: usize = 256;
const MAX_COLUMNS: usize = 1024;
const MAX_DEPTH: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    #[default]
    Null,
    Boolean,
    /// Integers, which are `wide` once one of them is too large for a float to hold exactly.
    Integer {
        wide: bool,
    },
    Float,
    String,
    List(Box<Shape>),
    Struct(IndexMap<String, Shape>),
    /// Values that share no type. Each is written as its JSON text.
    Json,
}

fn items(json: &str) -> Vec<&RawValue> {
    serde_json::from_str(json).unwrap_or_default()
}

/// Returns whether a float gives all the digits of the number `json` back.
fn fits_float(json: &str) -> bool {
    let digits = |number: &str| {
        let mantissa = number.split(['e', 'E']).next().unwrap_or(number);
        mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    let Ok(float) = json.parse::<f64>() else { return false };
    let written = digits(json);
    let precision = written.len().saturating_sub(1).min(usize::from(u8::MAX));
    // The shortest spelling of a float is not always the nearest one of its length.
    float.is_finite()
        && (digits(&format!("{float:e}")) == written
            || digits(&format!("{float:.precision$e}")) == written)
}

impl Shape {
    /// Widens the shape to hold the JSON value `json`, which is `depth` levels down.
    pub fn add(&mut self, json: &str, depth: usize) {
        use Shape::*;
        *self = match (std::mem::take(self), json.as_bytes()[0]) {
            (shape, b'n') | (shape @ Json, _) => shape,
            (Null | Boolean, b't' | b'f') => Boolean,
            (Null | String, b'"') => String,
            (shape @ (Null | List(_)), b'[') if depth < MAX_DEPTH => {
                let mut item = if let List(item) = shape { item } else { Box::default() };
                items(json).iter().for_each(|value| item.add(value.get(), depth + 1));
                List(item)
            }
            (shape @ (Null | Struct(_)), b'{') if depth < MAX_DEPTH => {
                let mut members =
                    if let Struct(members) = shape { members } else { IndexMap::new() };
                for (key, value) in Fields::parse(json).unwrap_or_default().0 {
                    members.entry(key.into_owned()).or_default().add(&value, depth + 1);
                }
                if members.len() > MAX_KEYS { Json } else { Struct(members) }
            }
            (shape @ (Null | Integer { .. } | Float), b'-' | b'0'..=b'9') => {
                shape.with_number(json)
            }
            _ => Json,
        };
    }

    /// Returns the shape of the values of both, as if those of `later` had been added to this one.
    pub fn merged(self, later: Self) -> Self {
        use Shape::*;
        match (self, later) {
            (Null, shape) | (shape, Null) => shape,
            (Integer { wide: one }, Integer { wide: other }) => Integer { wide: one || other },
            (Integer { wide: false }, Float) | (Float, Integer { wide: false }) => Float,
            (List(one), List(other)) => List(Box::new(one.merged(*other))),
            (Struct(mut members), Struct(others)) => {
                for (key, other) in others {
                    let member = members.entry(key).or_default();
                    *member = std::mem::take(member).merged(other);
                }
                if members.len() > MAX_KEYS { Json } else { Struct(members) }
            }
            (one, other) if one == other => one,
            _ => Json,
        }
    }

    fn with_number(self, json: &str) -> Self {
        use Shape::*;
        let was_wide = self == Integer { wide: true };
        match json.parse::<i64>().map(|integer| integer.unsigned_abs() > 1 << 53) {
            Ok(wide) if self != Float => Integer { wide: wide || was_wide },
            Ok(false) => Float,
            Err(_) if !was_wide && json.contains(['.', 'e', 'E']) && fits_float(json) => Float,
            _ => Json,
        }
    }

    fn columns(&self) -> usize {
        match self {
            Self::List(item) => item.columns(),
            Self::Struct(members) => members.values().map(Self::columns).sum::<usize>().max(1),
            _ => 1,
        }
    }

    /// Turns the widest fields into JSON text, until there are at most [`MAX_COLUMNS`] columns,
    /// nested ones included.
    pub fn narrow(&mut self) {
        while self.columns() > MAX_COLUMNS
            && let Self::Struct(members) = self
            && let Some(widest) = members.values_mut().max_by_key(|shape| shape.columns())
        {
            *widest = Self::Json;
        }
    }

    pub fn data_type(&self) -> DataType {
        match self {
            Self::Boolean => DataType::Boolean,
            Self::Integer { .. } => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::List(item) => DataType::new_list(item.data_type(), true),
            Self::Struct(members) if !members.is_empty() => DataType::Struct(
                members
                    .iter()
                    .map(|(key, shape)| Field::new(key, shape.data_type(), true))
                    .collect(),
            ),
            // Parquet has no struct without fields.
            Self::Null | Self::String | Self::Struct(_) | Self::Json => DataType::Utf8,
        }
    }

    /// Returns `json`, with the parts that have no type of their own turned into strings.
    pub fn fit<'a>(&self, json: &'a str) -> Cow<'a, str> {
        match self {
            _ if json == "null" => json.into(),
            Self::List(item) => {
                format!("[{}]", items(json).iter().map(|value| item.fit(value.get())).join(","))
                    .into()
            }
            Self::Struct(members) if !members.is_empty() => {
                let mut fields = Fields::parse(json).unwrap_or_default();
                fields.0.iter_mut().for_each(|(key, value)| {
                    *value = members[&**key].fit(value).into_owned().into()
                });
                fields.to_json().into()
            }
            Self::Struct(_) | Self::Json => quoted(json).into(),
            _ => json.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Shape;
    use crate::testing::seeded;

    const VALUES: &str = r#"null true 1 9007199254740993 0.5 1e999 "a" [] [1] [0.5] ["a"] {}
                            {"a":1} {"b":[1],"a":0.5} {"a":null} {"b":"x"}"#;

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn the_shapes_of_two_parts_merge_into_that_of_the_whole(
            picks in prop::collection::vec(0..16_usize, 0..5),
            cut: prop::sample::Index,
        ) {
            let shape = |picks: &[usize]| {
                let mut shape = Shape::Null;
                for pick in picks {
                    shape.add(VALUES.split_whitespace().nth(*pick).unwrap(), 1);
                }
                shape
            };
            let (first, second) = picks.split_at(cut.index(picks.len() + 1));
            let merged = shape(first).merged(shape(second));
            prop_assert_eq!(format!("{merged:?}"), format!("{:?}", shape(&picks)));
        }
    }
}

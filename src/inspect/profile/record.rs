//! The counts that pass from the tasks that read documents to those that describe fields.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::corpus::quoted;
use crate::error::excerpt;
use crate::expression::{Number, Value};

const MAX_VALUE_CHARS: usize = 100;

/// Something of which each document may have a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Column {
    TextChars,
    Host,
    /// The value of `by`.
    Group,
    Field(Arc<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Type {
    Null,
    Object,
    List,
    Boolean,
    String,
    Number,
}

/// What is counted. A column's types sort before its values, so that one reading knows how many
/// numbers there are before it meets them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Item {
    Type {
        of: Type,
        group: usize,
        column: Column,
    },
    /// Holds the number's sort key.
    Number([u64; 2]),
    /// The hash tells apart long values whose JSON has been cut.
    Other {
        json: Arc<str>,
        hash: u64,
    },
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Record {
    /// Stands for one column of one group.
    #[serde(with = "postcard::fixint::le")]
    pub key: u64,
    pub item: Item,
    pub documents: u64,
}

impl Item {
    /// Makes the item for a value that is not ranked among numbers. `redact` masks its text.
    pub(super) fn other(value: Option<Value>, redact: &dyn Fn(&str) -> String) -> Self {
        let (json, hash) = match value.map(Value::typed) {
            None => ("null".into(), 0),
            Some(Value::Text(text) | Value::Json(text)) => {
                let text = redact(&text);
                let shown = excerpt(&text, MAX_VALUE_CHARS);
                (quoted(&shown), if shown == text { 0 } else { xxh3_64(text.as_bytes()) })
            }
            Some(scalar) => (scalar.into_canonical_json(), 0),
        };
        Self::Other { json: json.into(), hash }
    }

    pub fn to_json(&self) -> serde_json::Value {
        let json = match self {
            Self::Number(key) => &Value::Number(Number::from_sort_key(*key)).into_canonical_json(),
            Self::Other { json, .. } => &**json,
            Self::Type { .. } => "null",
        };
        serde_json::from_str(json).unwrap_or_default()
    }
}

//! The corpora with which a step compares documents.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::name::Name;

const MAX_CORPORA: usize = 256;

/// One corpus, or a list of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, try_from = "Value")]
pub enum Against {
    One(Name),
    Several(Vec<Name>),
}

impl Against {
    pub fn names(&self) -> &[Name] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }

    /// Returns each name with its JSON pointer within the step's settings, which have it as
    /// `setting`.
    pub fn with_pointers(&self, setting: &str) -> Vec<(String, &Name)> {
        let pointer = |index| match self {
            Self::One(_) => format!("/{setting}"),
            Self::Several(_) => format!("/{setting}/{index}"),
        };
        self.names().iter().enumerate().map(|(index, name)| (pointer(index), name)).collect()
    }
}

/// An untagged enum would hide why a name is invalid.
impl TryFrom<Value> for Against {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let against = match value {
            Value::Array(_) => serde_json::from_value(value).map(Self::Several),
            _ => serde_json::from_value(value).map(Self::One),
        };
        let against = against.map_err(|error| error.to_string())?;
        if !(1..=MAX_CORPORA).contains(&against.names().len()) {
            return Err(format!("list from 1 to {MAX_CORPORA} corpora"));
        }
        if let Some(name) = against.names().iter().duplicates().next() {
            return Err(format!("`{name}` is listed twice"));
        }
        Ok(against)
    }
}

/// Writes the names in backticks, for a message.
impl fmt::Display for Against {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", self.names().iter().format("` and `"))
    }
}

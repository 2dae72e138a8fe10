//! The names of resources, of jobs, and of the files in a corpus.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Code, Error, excerpt};

/// A letter or digit, then up to 127 letters, digits, dots, underscores and hyphens.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(pattern = "^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$", example = "run1")]
pub struct Name(String);

impl Name {
    /// Returns a name that nothing has yet. Later ones sort after earlier ones.
    pub fn unique() -> Self {
        Self(uuid::Uuid::now_v7().to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        let valid = name.len() <= 128
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if valid {
            return Ok(Self(name));
        }
        Err(Code::InvalidRequest.error(format!(
            "`{}` is not a valid name: start with a letter or digit, and use at most 128 letters, \
             digits, `.`, `_` and `-`",
            excerpt(&name, 140)
        )))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The namespaces. Resources of different kinds may have the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Corpus,
    Tokenizer,
    Dataset,
    Model,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Kind::Corpus => "corpus",
            Kind::Tokenizer => "tokenizer",
            Kind::Dataset => "dataset",
            Kind::Model => "model",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The name of a file in a corpus. It is only a label, and never becomes a path.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct FileName(String);

impl FileName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for FileName {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        if (1..=1024).contains(&name.len()) && !name.contains(char::is_control) {
            return Ok(Self(name));
        }
        Err(Code::InvalidRequest
            .error("a file's name needs from 1 to 1,024 bytes, and no control characters"))
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

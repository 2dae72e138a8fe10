//! The name of a field that a step writes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::corpus::MAX_FIELD_DEPTH;

const MAX_CHARS: usize = 200;

/// A metadata field's name, with dots for a nested one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(example = "reason")]
pub struct FieldName(String);

impl FieldName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The error is a clause that says why a step cannot write the field `name`.
    pub fn check(name: &str) -> Result<(), String> {
        if name.split('.').any(str::is_empty) {
            Err("a field's name, and each part of it between dots, must not be empty".into())
        } else if name.chars().count() > MAX_CHARS || name.split('.').count() > MAX_FIELD_DEPTH {
            Err(format!(
                "a field's name has at most {MAX_CHARS} characters and {MAX_FIELD_DEPTH} parts"
            ))
        } else if ["id", "text"].iter().any(|own| name.eq_ignore_ascii_case(own)) {
            Err(format!("`{name}` is part of the document, and not a metadata field"))
        } else {
            Ok(())
        }
    }
}

impl TryFrom<String> for FieldName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::check(&name).map(|()| Self(name))
    }
}

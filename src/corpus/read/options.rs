//! What a caller can say about how to read a file.

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::error::{Code, Result};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Jsonl,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ReadOptions {
    /// The file's format. Compression is always told from the bytes.
    #[param(inline)]
    pub format: Option<Format>,
    /// The field that holds the text, with dots for nested fields. By default `text`, else
    /// `content` or `contents`, in any letter case.
    pub text_field: Option<String>,
    /// The field that holds the id. By default `id`; a record without one gets `file:line`.
    pub id_field: Option<String>,
    /// The encoding's WHATWG label, such as `windows-1252`. By default UTF-8. A byte-order mark overrides it.
    pub encoding: Option<String>,
    /// Refuse the file if any record is unreadable.
    #[param(required = false)]
    #[serde(deserialize_with = "flag")]
    pub strict: bool,
}

impl ReadOptions {
    /// The encoding to convert from. UTF-8 is none, so that its bad bytes are reported, not replaced.
    pub(super) fn encoding(&self) -> Result<Option<&'static Encoding>> {
        let Some(label) = &self.encoding else { return Ok(None) };
        let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Code::InvalidRequest.error(format!(
                "`encoding={label}` is not known. Use a WHATWG label, such as `utf-8`, `utf-16le`, \
                 `latin1`, `windows-1251`, `shift_jis` or `gbk`."
            ))
        })?;
        Ok((encoding != UTF_8).then_some(encoding))
    }
}

/// A boolean, also as people and their libraries spell one in a query string.
fn flag<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_ascii_lowercase);
    match text.as_str() {
        "true" | "1" | "" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(serde::de::Error::custom("expected `true` or `false`")),
    }
}

//! What a caller can say about how to read a file.

use encoding_rs::{Encoding, UTF_8};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::error::{Code, Result};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[serde(alias = "ndjson")]
    Jsonl,
    /// An array, or objects one after another.
    Json,
    Parquet,
    /// Arrow IPC, as a file or a stream.
    Arrow,
    Csv,
    Tsv,
    #[serde(alias = "txt")]
    Text,
    Zip,
    Tar,
    /// Common Crawl's extracted text.
    Wet,
    /// A crawl. Each HTML response is a document.
    Warc,
}

impl Format {
    pub(super) fn is_archive(self) -> bool {
        matches!(self, Self::Tar | Self::Zip)
    }
}

/// What a document is in a plain text file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TextUnit {
    File,
    Line,
    /// Lines between blank lines.
    Paragraph,
}

/// How a file is read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ReadOptions {
    /// The file's format. By default it is detected from the bytes and the name. For an archive, it
    /// may name the format of the members.
    pub format: Option<Format>,
    /// The field that holds the text, with dots for nested fields. By default `text`, else
    /// `content` or `contents`, in any letter case.
    pub text_field: Option<String>,
    /// The field that holds the id. By default `id`; a record without one gets `file:line`.
    pub id_field: Option<String>,
    /// For a table with no header, its columns' names, joined by commas.
    #[serde(deserialize_with = "names")]
    pub columns: Option<String>,
    /// The encoding's WHATWG label, such as `windows-1252`. By default UTF-8. A byte-order mark
    /// overrides it.
    pub encoding: Option<String>,
    /// For plain text, what a document is. By default the whole file.
    pub documents: Option<TextUnit>,
    /// For plain text, what stands between documents, such as `<|endoftext|>`.
    pub separator: Option<String>,
    /// Refuse the file if any record is unreadable.
    #[param(required = false)]
    #[serde(deserialize_with = "flag")]
    pub strict: bool,
    /// Also read the files of a folder or an archive that have a part beginning with `.` in their
    /// path.
    #[param(required = false)]
    #[serde(deserialize_with = "flag", skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    /// Store each page's main content in place of its HTML, as the step `extract` would.
    #[param(required = false)]
    #[serde(deserialize_with = "flag", skip_serializing_if = "std::ops::Not::not")]
    pub extract: bool,
}

impl ReadOptions {
    /// Checks the options. The error's pointer names the one that is wrong.
    pub fn check(&self) -> Result<()> {
        let invalid = |option: &str, detail: String| {
            Err(Code::InvalidRequest.error(detail).at(format!("/{option}")))
        };
        if let Some(label) = self.encoding.as_ref().filter(|label| lookup(label).is_none()) {
            let known = "`utf-8`, `utf-16le`, `latin1`, `windows-1251`, `shift_jis` or `gbk`";
            return invalid(
                "encoding",
                format!(
                    "The `encoding` `{label}` is not known. Use a WHATWG label, such as {known}."
                ),
            );
        }
        match &self.separator {
            Some(_) if self.documents.is_some() => {
                invalid("separator", "Give `documents` or `separator`, not both.".into())
            }
            Some(separator) if !(1..=1024).contains(&separator.len()) => {
                invalid("separator", "`separator` needs from 1 to 1,024 bytes.".into())
            }
            _ => Ok(()),
        }
    }

    /// Returns the encoding to convert from. UTF-8 gives `None`, so that its bad bytes are
    /// reported, not replaced.
    pub(super) fn foreign_encoding(&self) -> Option<&'static Encoding> {
        self.named_encoding().filter(|encoding| *encoding != UTF_8)
    }

    pub(super) fn named_encoding(&self) -> Option<&'static Encoding> {
        self.encoding.as_deref().and_then(lookup)
    }

    pub(super) fn cuts_text(&self) -> bool {
        self.documents.is_some() || self.separator.is_some()
    }
}

/// Finds an encoding by its label, or by Python's spelling of it, such as `latin-1`, `utf_8` and
/// `utf-16-le`.
fn lookup(label: &str) -> Option<&'static Encoding> {
    let label =
        label.to_ascii_lowercase().replace('_', "-").replace("-sig", "").replace("16-", "16");
    [label.clone(), label.replace('-', "")]
        .iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
}

/// Reads a boolean, also as people and their libraries spell one in a query string.
fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_ascii_lowercase);
    match text.as_str() {
        "true" | "1" | "" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(D::Error::custom("expected `true` or `false`")),
    }
}

/// Reads names joined by commas, or in JSON a list of them.
fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        list @ Value::Array(_) => {
            Vec::<String>::deserialize(list).map(|names| Some(names.join(",")))
        }
        other => Option::deserialize(other),
    }
    .map_err(D::Error::custom)
}

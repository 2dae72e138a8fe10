//! The settings and the result of `export`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::target::Target;
use crate::error::{Error, Result};
use crate::name::{Kind, Name};
use crate::operations::shared::Environment;

/// Sends the dataset, or else the corpus, to S3 or to a folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExportSpec {
    /// A folder under an `--export-root`, or under an `s3://` prefix that the server allows.
    pub uri: String,
    /// Write even if the folder has objects. What is left of an earlier export is deleted, and
    /// other objects stay.
    #[serde(default)]
    pub overwrite: bool,
    /// The format of a corpus, by default `jsonl`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<ExportedFormat>,
    /// Compresses JSONL. Parquet always has zstd within it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compression: Option<ExportCompression>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExportedFormat {
    Jsonl,
    Parquet,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExportCompression {
    Gzip,
    Zstd,
}

impl ExportSpec {
    pub(super) fn target(&self, environment: &Environment) -> Result<Target> {
        let target = match self.uri.starts_with("s3://") {
            true => environment.s3.to_export(&self.uri).map(Target::S3),
            false => environment.export_roots.locate(&self.uri).map(Target::Folder),
        };
        target.map_err(|error| error.at("/export/uri"))
    }

    pub(super) fn check_format(&self, has_dataset: bool) -> Result<()> {
        if has_dataset && (self.format.is_some() || self.compression.is_some()) {
            let detail = "This job exports its dataset, and `format` and `compression` are for a \
                          corpus. Set `pack.format`, or export the corpus in a job of its own.";
            return Err(Error::invalid("/export", detail));
        }
        if (self.format, self.compression)
            == (Some(ExportedFormat::Parquet), Some(ExportCompression::Gzip))
        {
            let detail = "Parquet is always compressed with zstd. Leave `compression` out.";
            return Err(Error::invalid("/export/compression", detail));
        }
        Ok(())
    }
}

/// What `export` sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ExportResult {
    pub uri: String,
    /// Whether a dataset or a corpus was sent.
    pub kind: Kind,
    pub name: Name,
    pub files: u64,
    pub bytes: u64,
    pub seconds: f64,
}

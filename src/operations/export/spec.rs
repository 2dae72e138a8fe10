//! The settings and the result of `export`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Result;
use crate::name::{Kind, Name};
use crate::s3::{Remote, S3};

/// Sends the dataset, or else the corpus, to S3.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExportSpec {
    /// A folder under an `s3://` prefix that the server allows.
    pub uri: String,
    /// Write even if the folder has objects. What is left of an earlier export is deleted, and
    /// other objects stay.
    #[serde(default)]
    pub overwrite: bool,
}

impl ExportSpec {
    pub(super) fn target(&self, s3: &S3) -> Result<Remote> {
        s3.to_export(&self.uri).map_err(|error| error.at("/export/uri"))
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

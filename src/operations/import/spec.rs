//! The settings of `import`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::corpus::read::ReadOptions;
use crate::error::{Code, Error};

/// Adds files on the server or on S3 to the corpus.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportSpec {
    /// A file, folder or glob under one of the server's import roots, or under an `s3://` prefix
    /// that it allows.
    pub uri: String,
    #[serde(flatten)]
    pub options: ReadOptions,
}

impl ImportSpec {
    pub(super) fn no_match(&self) -> Error {
        Code::UnknownInput
            .error(format!("No file matches `{}`. In a glob, only `**` crosses folders.", self.uri))
            .at("/import/uri")
    }
}

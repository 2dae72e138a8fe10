//! Parses and compares URIs of the form `s3://bucket/key`.

use std::fmt;
use std::str::FromStr;

use object_store::path::Path;
use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub bucket: String,
    /// It has no slash at either end, and no part that is empty, `.` or `..`.
    pub key: String,
}

impl Location {
    /// Returns the key of `path` in this folder.
    pub fn key_of(&self, path: &str) -> String {
        if self.key.is_empty() { path.into() } else { format!("{}/{path}", self.key) }
    }

    /// Returns whether `other` is this location or lies under it. A prefix ends at a slash.
    pub fn contains(&self, other: &Self) -> bool {
        let is_under = |rest: &str| self.key.is_empty() || rest.is_empty() || rest.starts_with('/');
        self.bucket == other.bucket && other.key.strip_prefix(&self.key).is_some_and(is_under)
    }
}

impl FromStr for Location {
    type Err = Error;

    fn from_str(uri: &str) -> Result<Self> {
        let parse = || {
            let rest = uri.strip_prefix("s3://")?;
            let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
            let is_bucket = bucket.starts_with(|c: char| c.is_ascii_alphanumeric())
                && bucket.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
            Some(Self {
                bucket: is_bucket.then_some(bucket)?.into(),
                key: Path::parse(key).ok()?.into(),
            })
        };
        parse().ok_or_else(|| {
            Code::InvalidRequest.error(
                "The URI must be as in `s3://bucket/prefix/`, with no part that is empty, `.` \
                 or `..`.",
            )
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s3://{}/{}", self.bucket, self.key)
    }
}

//! The place that `export` writes to, on S3 or on a disk. Every path here is relative to it.

use std::fmt;
use std::io::{Read, Write};

use itertools::{Either, Itertools};
use serde::{Deserialize, Serialize};

use super::folder::{Folder, OpenFolder};
use crate::error::Result;
use crate::s3::{Bucket, Remote};

#[derive(Clone, Serialize, Deserialize)]
pub enum Target {
    S3(Remote),
    Folder(Folder),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::S3(remote) => remote.location.fmt(f),
            Self::Folder(folder) => folder.path().display().fmt(f),
        }
    }
}

impl Target {
    pub fn open(&self) -> Result<Files> {
        Ok(match self {
            Self::S3(remote) => {
                Files::S3(Box::new(Bucket::open(remote)?), remote.location.key_of(""))
            }
            Self::Folder(folder) => Files::Folder(folder.open()?),
        })
    }
}

pub enum Files {
    /// Every key begins with the string.
    S3(Box<Bucket>, String),
    Folder(OpenFolder),
}

impl Files {
    /// Lists the path and the size of each file.
    pub fn list(&self) -> impl Iterator<Item = Result<(String, u64)>> {
        match self {
            Self::S3(bucket, prefix) => {
                Either::Left(bucket.list(prefix.clone()).map_ok(move |it| {
                    (it.key.strip_prefix(prefix).unwrap_or_default().to_owned(), it.bytes)
                }))
            }
            Self::Folder(folder) => Either::Right(folder.list()),
        }
    }

    pub fn size(&self, path: &str) -> Result<Option<u64>> {
        match self {
            Self::S3(bucket, prefix) => {
                Ok(bucket.describe(&format!("{prefix}{path}"))?.map(|object| object.bytes))
            }
            Self::Folder(folder) => folder.size(path),
        }
    }

    pub fn read(&self, path: &str) -> Result<Option<Box<dyn Read>>> {
        Ok(match self {
            Self::S3(bucket, prefix) => {
                bucket.read(&format!("{prefix}{path}"))?.map(|object| Box::new(object) as _)
            }
            Self::Folder(folder) => folder.read(path)?.map(|file| Box::new(file) as _),
        })
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        match self {
            Self::S3(bucket, prefix) => bucket.delete(&format!("{prefix}{path}")),
            Self::Folder(folder) => folder.delete(path),
        }
    }

    /// Writes a file of about `bytes`, which appears only if `fill` succeeds.
    pub fn write<T>(
        &self,
        path: &str,
        bytes: u64,
        fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::S3(bucket, prefix) => bucket.write(&format!("{prefix}{path}"), bytes, fill),
            Self::Folder(folder) => folder.write(path, fill),
        }
    }
}

//! Where an import's files are: under the server's import roots, or on S3.

use std::io::Read;
use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::corpus::{Found, Glob, ImportRoots};
use crate::error::Result;
use crate::s3::{Bucket, Remote, S3};

#[derive(Clone, Serialize, Deserialize)]
pub enum Origin {
    Folders(ImportRoots, String),
    S3(Remote),
}

/// Opens a file that was found. The inner error is that file's own.
pub type Opener<'a> = Box<dyn Fn(&Found) -> Result<std::io::Result<Box<dyn Read>>> + Sync + 'a>;

impl Origin {
    /// Fails if the operator does not allow an S3 `uri`.
    pub fn new(uri: &str, roots: &ImportRoots, s3: &S3) -> Result<Self> {
        Ok(match uri.starts_with("s3://") {
            true => Self::S3(s3.to_import(uri)?),
            false => Self::Folders(roots.clone(), uri.into()),
        })
    }

    /// Returns whether anything may match. S3 is not asked, since a listing can be slow.
    pub fn may_match(&self) -> Result<bool> {
        match self {
            Self::Folders(roots, uri) => Ok(roots.find(uri, true)?.next().is_some()),
            Self::S3(remote) => Glob::new(Path::new(&remote.location.key)).map(|_| true),
        }
    }

    pub fn find(&self, takes_hidden: bool) -> Result<Vec<Found>> {
        match self {
            // A walk gives the paths that it cannot read in no fixed order.
            Self::Folders(roots, uri) => {
                let by_name = |a: &Found, b: &Found| Path::new(&a.name).cmp(Path::new(&b.name));
                Ok(roots.find(uri, takes_hidden)?.sorted_by(by_name).collect())
            }
            Self::S3(remote) => Bucket::open(remote)?.find(&remote.location.key, takes_hidden),
        }
    }

    pub fn opener(&self) -> Result<Opener<'_>> {
        Ok(match self {
            Self::Folders(roots, _) => {
                Box::new(|found| Ok(roots.open(found).map(|file| Box::new(file) as _)))
            }
            Self::S3(remote) => {
                let bucket = Bucket::open(remote)?;
                Box::new(move |found| {
                    let object = bucket.read(&found.name)?.map(|object| Box::new(object) as _);
                    Ok(object.ok_or(std::io::ErrorKind::NotFound.into()))
                })
            }
        })
    }
}

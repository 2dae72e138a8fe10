//! Where an import's files are: under the server's import roots, or on S3.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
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

/// Opens a file that was found, or a range of it. The inner error is that file's own.
pub type Opener<'a> =
    Box<dyn Fn(&Found, Option<Range<u64>>) -> Result<io::Result<Box<dyn Read>>> + Sync + 'a>;

/// The ranges of a file that has changed would not fit together.
fn check_version(found: &Found, version: &str) -> io::Result<()> {
    match found.version == version {
        true => Ok(()),
        false => Err(io::Error::other("it has changed during the import")),
    }
}

fn open_file(
    roots: &ImportRoots,
    found: &Found,
    range: Option<Range<u64>>,
) -> io::Result<Box<dyn Read>> {
    let mut file = roots.open(found)?;
    let Some(range) = range else { return Ok(Box::new(file)) };
    let metadata = file.metadata()?;
    check_version(found, &Found::version_of(metadata.len(), metadata.modified()))?;
    file.seek(SeekFrom::Start(range.start))?;
    Ok(Box::new(file.take(range.end - range.start)))
}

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
            Self::Folders(roots, _) => Box::new(|found, range| Ok(open_file(roots, found, range))),
            Self::S3(remote) => {
                let bucket = Bucket::open(remote)?;
                Box::new(move |found, range| {
                    let Some((version, object)) = bucket.read_range(&found.name, range.clone())?
                    else {
                        return Ok(Err(io::ErrorKind::NotFound.into()));
                    };
                    let checked = range.map_or(Ok(()), |_| check_version(found, &version));
                    Ok(checked.map(|()| Box::new(object) as _))
                })
            }
        })
    }
}

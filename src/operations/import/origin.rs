//! Where an import's files are: under the server's import roots, or on S3.

use std::io::Read;
use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::corpus::read::clutter;
use crate::corpus::{Found, Glob, ImportRoots, Skip};
use crate::error::Result;
use crate::s3::{Bucket, Location, S3};

#[derive(Clone, Serialize, Deserialize)]
pub enum Origin {
    Folders(ImportRoots, String),
    S3(S3, Location),
}

/// Opens a file that was found. The inner error is that file's own.
pub type Opener<'a> = Box<dyn Fn(&Found) -> Result<std::io::Result<Box<dyn Read>>> + Sync + 'a>;

impl Origin {
    /// Fails if the operator does not allow an S3 `uri`.
    pub fn new(uri: &str, roots: &ImportRoots, s3: &S3) -> Result<Self> {
        Ok(match uri.starts_with("s3://") {
            true => Self::S3(s3.clone(), s3.to_import(uri)?),
            false => Self::Folders(roots.clone(), uri.into()),
        })
    }

    /// Whether anything matches, as far as can be told at once.
    pub fn may_match(&self) -> Result<bool> {
        match self {
            Self::Folders(roots, uri) => Ok(roots.find(uri)?.next().is_some()),
            Self::S3(_, location) => Glob::new(Path::new(&location.key)).map(|_| true),
        }
    }

    pub fn find(&self) -> Result<Vec<Found>> {
        let (s3, Location { bucket, key }) = match self {
            Self::Folders(roots, uri) => {
                // A walk gives the paths that it cannot read in no fixed order.
                return Ok(roots
                    .find(uri)?
                    .sorted_by(|a, b| Path::new(&a.name).cmp(Path::new(&b.name)))
                    .collect());
            }
            Self::S3(s3, location) => (s3, location),
        };
        let (bucket, glob) = (Bucket::open(s3, bucket)?, Glob::new(Path::new(key))?);
        let folder = key.split('/').take_while(|part| !Glob::is_pattern(part)).join("/");
        let mut objects: Vec<_> = bucket
            .list(&folder)?
            .filter_ok(|(name, _)| folder == *key || glob.matches(Path::new(name)))
            .try_collect()?;
        if objects.is_empty() && !key.is_empty() {
            objects.extend(bucket.size(key)?.map(|size| (key.clone(), size)));
        }
        // An empty object is how a folder, or `_SUCCESS`, is marked.
        let files = objects.into_iter().filter(|(_, size)| *size > 0).sorted();
        Ok(files
            .map(|(name, size)| Found {
                bytes: clutter(&name).map_or(Ok(size), |why| Err(Skip::PassedOver(why.into()))),
                name,
                root: 0,
            })
            .collect())
    }

    pub fn opener(&self) -> Result<Opener<'_>> {
        Ok(match self {
            Self::Folders(roots, _) => {
                Box::new(|found| Ok(roots.open(found).map(|file| Box::new(file) as _)))
            }
            Self::S3(s3, location) => {
                let bucket = Bucket::open(s3, &location.bucket)?;
                Box::new(move |found| {
                    let object = bucket.read(&found.name)?.map(|object| Box::new(object) as _);
                    Ok(object.ok_or(std::io::ErrorKind::NotFound.into()))
                })
            }
        })
    }
}

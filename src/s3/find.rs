//! Finds the objects that a key, a folder or a glob names.

use std::path::Path;

use itertools::Itertools;

use super::bucket::Bucket;
use crate::corpus::read::clutter;
use crate::corpus::{Found, Glob, Skip};
use crate::error::Result;

impl Bucket {
    /// Returns the matching objects, sorted by name.
    pub fn find(&self, key: &str) -> Result<Vec<Found>> {
        let glob = Glob::new(Path::new(key))?;
        let folder = key.split('/').take_while(|part| !Glob::is_pattern(part)).join("/");
        let mut objects: Vec<_> = self
            .list(&folder)?
            .filter_ok(|(name, _)| folder == key || glob.matches(Path::new(name)))
            .try_collect()?;
        if objects.is_empty() && !key.is_empty() {
            objects.extend(self.size(key)?.map(|size| (key.to_owned(), size)));
        }
        // An empty object only marks a folder or a finished write, as `_SUCCESS` does.
        let files = objects.into_iter().filter(|(_, size)| *size > 0).sorted();
        let found = |(name, size): (String, u64)| Found {
            bytes: clutter(&name).map_or(Ok(size), |why| Err(Skip::PassedOver(why.into()))),
            name,
            root: 0,
        };
        Ok(files.map(found).collect())
    }
}

//! Finds the objects that a key, a folder or a glob names.

use std::path::Path;

use itertools::Itertools;

use super::bucket::{Bucket, Listed, can_address};
use crate::corpus::read::{HIDDEN_REASON, clutter};
use crate::corpus::{Found, Glob, Skip};
use crate::error::Result;
use crate::name::FileName;

impl Bucket {
    /// Returns the matching objects, sorted by name.
    pub fn find(&self, key: &str, takes_hidden: bool) -> Result<Vec<Found>> {
        let glob = Glob::new(Path::new(key))?;
        let folder = key.split('/').take_while(|part| !Glob::is_pattern(part)).join("/");
        let is_folder = folder == key;
        // A listing takes any prefix, so it need not cover the whole folder of `part-00*`.
        let prefix = match is_folder && !key.is_empty() {
            true => format!("{key}/"),
            false => Glob::literal_prefix(key).into(),
        };
        let mut objects: Vec<_> = self
            .list(prefix)
            .filter_ok(|object| is_folder || glob.matches(Path::new(&object.key)))
            .try_collect()?;
        if objects.is_empty() && !key.is_empty() {
            objects.extend(self.describe(key)?);
        }
        // An empty object only marks a folder or a finished write, as `_SUCCESS` does.
        objects.retain(|object| object.bytes > 0);
        objects.sort_by(|a, b| a.key.cmp(&b.key));

        let skip_reason = |name: &str| {
            let within = Path::new(name).strip_prefix(&folder).unwrap_or(Path::new(name));
            let is_left_out = !takes_hidden && name != key && Glob::hides(Some(&glob), within);
            match clutter(name).or(is_left_out.then_some(HIDDEN_REASON)) {
                Some(why) => Some(Skip::PassedOver(why.into())),
                None if can_address(name) && FileName::try_from(name.to_owned()).is_ok() => None,
                None => Some(Skip::Unreadable(ODD_KEY.into())),
            }
        };
        let found = |Listed { key: name, bytes, version }| Found {
            bytes: skip_reason(&name).map_or(Ok(bytes), Err),
            // A name goes into the database, which takes no NUL.
            name: name.replace('\0', "\u{fffd}"),
            root: 0,
            version,
        };
        Ok(objects.into_iter().map(found).collect())
    }
}

const ODD_KEY: &str = "its key has a control character, or a part that is empty, `.` or `..`; copy \
                       it to a plainer key";

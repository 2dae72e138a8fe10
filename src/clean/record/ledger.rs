//! The lists that a cleaned corpus carries with it: of removed documents, and of changed ones.

use std::io::{BufRead, BufReader};
use std::marker::PhantomData;
use std::time::{Duration, Instant};

use itertools::Itertools;
use memchr::memmem::Finder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::corpus::quoted;
use crate::error::Result;
use crate::store::{Blob, NewObject, ObjectId, Store};

/// What a ledger holds about one document.
pub trait Entry: DeserializeOwned {
    /// The names of the ledger's files begin with this.
    const FILE_STEM: &str;
    /// It is false for a ledger that a corpus of format version 1 lacks.
    const IS_IN_EVERY_CORPUS: bool;

    fn position(&self) -> u64;
}

/// A JSONL file of entries, in order of position.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LedgerFile {
    pub blob: Blob,
    pub last_position: u64,
}

pub struct LedgerSearch {
    pub from: u64,
    /// Every entry that is wanted has all of these values, so a line that lacks one is not parsed.
    pub strings: Vec<String>,
    pub limit: usize,
    pub time: Duration,
}

pub struct Ledger<E> {
    files: Vec<LedgerFile>,
    entries: PhantomData<fn() -> E>,
}

impl<E: Entry> Ledger<E> {
    pub fn of(files: Vec<LedgerFile>) -> Self {
        Self { files, entries: PhantomData }
    }

    fn index_file() -> String {
        format!("{}.json", E::FILE_STEM)
    }

    pub fn write(self, object: &mut NewObject) -> Result<()> {
        let link = |(index, file): (usize, LedgerFile)| {
            let name = format!("{}-{index:06}.jsonl", E::FILE_STEM);
            Ok(LedgerFile { blob: object.link(&name, &file.blob)?, ..file })
        };
        let files = self.files.into_iter().enumerate().map(link).collect::<Result<Vec<_>>>()?;
        object.write_json(&Self::index_file(), &files).map(drop)
    }

    pub fn open(store: &Store, object: &ObjectId) -> Result<Self> {
        let index = object.path(&Self::index_file());
        if !E::IS_IN_EVERY_CORPUS && !store.path(&index).try_exists()? {
            return Ok(Self::of(Vec::new()));
        }
        let files: Vec<LedgerFile> = store.read_json(&index)?;
        let within = |file: LedgerFile| LedgerFile { blob: file.blob.within(object), ..file };
        Ok(Self::of(files.into_iter().map(within).collect()))
    }

    /// Reads the entries in order, from `position` on.
    pub fn entries(&self, store: &Store, position: u64) -> impl Iterator<Item = Result<E>> {
        let files = self.files.iter().filter(move |file| file.last_position >= position);
        let lines = files
            .map(|file| file.blob.open(store).map(|file| BufReader::new(file).lines()))
            .flatten_ok();
        let entries = lines.map(|line| Ok(serde_json::from_str::<E>(&line??)?));
        entries.filter_ok(move |entry| entry.position() >= position)
    }

    /// Returns the first entries that `search` selects, and the position to go on from unless the
    /// ledger has ended.
    pub fn search(
        &self,
        store: &Store,
        search: &LedgerSearch,
        matches: impl Fn(&E) -> bool,
    ) -> Result<(Vec<E>, Option<u64>)> {
        let started = Instant::now();
        let quoted = search.strings.iter().map(|string| quoted(string)).collect_vec();
        let finders = quoted.iter().map(Finder::new).collect_vec();
        let mut found = Vec::new();
        let mut line = Vec::new();
        let mut lines = 0u64;
        for file in self.files.iter().filter(|file| file.last_position >= search.from) {
            let mut reader = BufReader::with_capacity(1 << 16, file.blob.open(store)?);
            while reader.read_until(b'\n', &mut line)? > 0 {
                lines += 1;
                let is_late = lines.is_multiple_of(1024) && started.elapsed() > search.time;
                if is_late || finders.iter().all(|finder| finder.find(&line).is_some()) {
                    let entry: E = serde_json::from_slice(&line)?;
                    let position = entry.position();
                    let is_match = position >= search.from && matches(&entry);
                    if (is_match && found.len() == search.limit)
                        || (is_late && position > search.from)
                    {
                        return Ok((found, Some(position)));
                    }
                    found.extend(is_match.then_some(entry));
                }
                line.clear();
            }
        }
        Ok((found, None))
    }
}

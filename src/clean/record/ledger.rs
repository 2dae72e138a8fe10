//! The lists that a cleaned corpus carries with it: of removed documents, and of changed ones.

use std::io::{BufRead, BufReader};
use std::marker::PhantomData;

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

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
}

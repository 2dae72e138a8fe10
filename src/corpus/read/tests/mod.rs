mod archives;
mod columnar;
mod json;
mod properties;
mod tables;
mod text;
mod warc;
mod write;

use serde_json::Value;

use super::output::notes::SkippedLine;
use super::*;
use crate::corpus::{Corpus, Shard};
use crate::error::{Code, Result};
use crate::memory::{MemoryFlag, MemoryPool};
use crate::store::{NewObject, Store};

#[derive(Debug)]
struct Read {
    ids: Vec<String>,
    texts: Vec<String>,
    metas: Vec<Value>,
    report: FileReport,
}

impl Read {
    /// Returns each skip as `member:line reason`.
    fn skips(&self) -> Vec<String> {
        assert_eq!(self.report.skipped.count, self.report.skipped.examples.len() as u64);
        let describe = |skip: &SkippedLine| {
            format!("{}:{} {}", skip.member.as_deref().unwrap_or_default(), skip.line, skip.reason)
        };
        self.report.skipped.examples.iter().map(describe).collect()
    }

    /// Checks that the skips begin as `expected`, and that each warning has its part of `warnings`.
    #[track_caller]
    fn assert_notes(&self, expected: &[&str], warnings: &[&str]) {
        let skips = self.skips();
        assert!(
            skips.len() == expected.len()
                && skips.iter().zip(expected).all(|(skip, start)| skip.starts_with(start)),
            "{skips:#?}"
        );
        let given = &self.report.warnings;
        assert!(
            given.len() == warnings.len()
                && given.iter().zip(warnings).all(|(warning, part)| warning.contains(part)),
            "{given:#?}"
        );
    }
}

/// Reads `bytes` as an upload to `name?query` would.
fn try_read(name_and_query: &str, bytes: impl AsRef<[u8]>) -> Result<Read> {
    let (name, query) = name_and_query.split_once('?').unwrap_or((name_and_query, ""));
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let mut object = NewObject::create(&store).unwrap();
    let write = |index, file: [&[u8]; 2]| object.write_blob(&Shard::file_name(index), &file);
    let destination = Destination {
        write: &write,
        scratch: folder.path(),
        threads: 1,
        limits: Default::default(),
        memory: &MemoryPool::for_tasks(8 << 30, MemoryFlag::ApiMemory).consumer(),
    };
    let (shards, report) =
        ingest(name, bytes.as_ref(), &serde_urlencoded::from_str(query).unwrap(), &destination)?;
    Corpus::write_index(&mut object, &shards).unwrap();

    let mut read = Read { ids: Vec::new(), texts: Vec::new(), metas: Vec::new(), report };
    let objects = [object.finish()?];
    store.admit(&objects)?;
    Corpus::open(&store, &objects, &[])?.scan(&store, |_, documents| {
        for document in documents.iter() {
            read.ids.push(document.id.into());
            read.texts.push(document.text.into());
            assert!(!document.meta.contains(['\n', '\r']), "an export has each record on one line");
            read.metas.push(serde_json::from_str(document.meta).unwrap());
        }
        Ok(())
    })?;
    Ok(read)
}

#[track_caller]
fn read(name_and_query: &str, bytes: impl AsRef<[u8]>) -> Read {
    try_read(name_and_query, bytes).unwrap()
}

#[track_caller]
fn assert_refused(name_and_query: &str, bytes: impl AsRef<[u8]>, mention: &str) {
    let error = try_read(name_and_query, bytes).unwrap_err();
    assert!(error.code == Code::UnreadableFile && error.detail.contains(mention), "{error}");
}

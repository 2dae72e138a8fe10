//! The stages that deal with what the target folder of `export` holds already.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::target::{Files, Target};
use crate::error::{Code, Result};
use crate::pack::{CARD_FILE, LINEAGE_FILE, MANIFEST_FILE};
use crate::stages::{Stage, Task};
use crate::store::{FileEntry, Store};

/// Anything larger is not a manifest of ours.
const MAX_MANIFEST_BYTES: u64 = 64 << 20;

/// Refuses a folder that has objects, if it must be empty. Otherwise it gives the files of the
/// export that is there.
#[derive(Serialize, Deserialize)]
pub struct OpenTarget {
    pub target: Target,
    pub must_be_empty: bool,
}

/// Holds what the manifests of corpora and of datasets say about their files.
#[derive(Default, Deserialize)]
struct OldManifest {
    files: Vec<FileEntry>,
    /// Only a dataset has this, and with it two files that the manifest does not list.
    sequence_length: Option<u32>,
}

impl OpenTarget {
    fn old_files(&self, files: &Files) -> Result<Vec<String>> {
        let Some(object) = files.read(MANIFEST_FILE)? else {
            return Ok(Vec::new());
        };
        let mut json = Vec::new();
        std::io::copy(&mut std::io::Read::take(object, MAX_MANIFEST_BYTES), &mut json)?;
        // Another tool's manifest says nothing about what may be deleted.
        let manifest: OldManifest = serde_json::from_slice(&json).unwrap_or_default();
        let unlisted = manifest.sequence_length.map(|_| [CARD_FILE, LINEAGE_FILE]);
        let listed = manifest.files.into_iter().map(|file| file.path);
        Ok(listed.chain(unlisted.into_iter().flatten().map(String::from)).collect())
    }
}

impl Stage for OpenTarget {
    const NAME: &'static str = "open_target";
    const UNIT: &'static str = "tasks";
    type Output = Vec<String>;

    fn sizes(&self) -> Vec<u64> {
        vec![1]
    }

    fn prepare(&self, _: &Store) -> Result<impl Fn(&mut Task) -> Result<Vec<String>> + Sync> {
        let target = &self.target;
        let files = target.open()?;
        Ok(move |_: &mut Task| {
            if !self.must_be_empty {
                return self.old_files(&files);
            }
            let found = files.list().find(|file| !matches!(file, Ok((_, 0))));
            let refusal = match found {
                None => return Ok(Vec::new()),
                Some(Err(error)) => error,
                Some(Ok((path, _))) => Code::NameTaken.error(format!(
                    "`{target}` already has objects, such as `{path}`. Empty it, choose another, \
                     or set `overwrite`."
                )),
            };
            Err(refusal.at("/export/uri"))
        })
    }
}

/// Deletes the `old` files, and other parts of the files that were `sent`, which a reader's glob
/// would take for more of the same. An export that was interrupted leaves no list of those.
#[derive(Serialize, Deserialize)]
pub struct RemoveOld {
    pub target: Target,
    pub old: BTreeSet<String>,
    pub sent: BTreeSet<String>,
}

/// Returns what `path` has in common with the other parts of its file, or `None` if no export has
/// data under such a name. The parts of a corpus belong together in whichever format they are.
fn parts_name(path: &str) -> Option<String> {
    static CORPUS_PART: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^part-\d{5,}-of-\d{5,}\.(?:parquet|jsonl|jsonl\.gz|jsonl\.zst)$")
            .expect("the tests use it")
    });
    // Only `megatron` and `bin` give a single part no number.
    static DATASET_PART: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(.*)-\d{5,}-of-\d{5,}(\.\w+)$|^(.*)(\.bin|\.idx)$").expect("the tests use it")
    });
    if CORPUS_PART.is_match(path) {
        return Some("part".into());
    }
    Some(DATASET_PART.captures(path)?.extract::<2>().1.concat())
}

impl Stage for RemoveOld {
    const NAME: &'static str = "remove_old";
    const UNIT: &'static str = "tasks";
    type Output = ();

    fn sizes(&self) -> Vec<u64> {
        vec![1]
    }

    fn prepare(&self, _: &Store) -> Result<impl Fn(&mut Task) -> Result<()> + Sync> {
        let files = self.target.open()?;
        let wholes: HashSet<_> = self.sent.iter().filter_map(|path| parts_name(path)).collect();
        Ok(move |_: &mut Task| {
            for file in files.list() {
                let path = &file?.0;
                let is_old = self.old.contains(path)
                    || parts_name(path).is_some_and(|name| wholes.contains(&name));
                if is_old && !self.sent.contains(path) {
                    files.delete(path)?;
                }
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::parts_name;

    #[test]
    fn only_names_that_an_export_writes_are_parts_of_one_file() {
        for (sent, other, is_part) in [
            ("train-00000-of-00001.parquet", "train-00001-of-00002.parquet", true),
            ("train-00000-of-00001.parquet", "train.parquet", false),
            ("train.bin", "train-00001-of-00002.bin", true),
            ("train-00001-of-00002.idx", "train.idx", true),
            ("train.bin", "mine.bin", false),
            ("part-00000-of-00001.parquet", "part-00003-of-00009.jsonl.zst", true),
            ("part-00000-of-00001.parquet", "part-00003-of-00009.csv", false),
            ("part-00000-of-00001.jsonl", "part.jsonl", false),
        ] {
            assert_eq!(parts_name(other) == Some(parts_name(sent).unwrap()), is_part, "{other}");
        }
    }
}

//! Lets a spec give a path wherever it names another corpus. Those files are uploaded first.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::inputs::{self, FoundFiles};
use crate::corpus::read::ReadOptions;
use crate::name::Name;
use crate::store::sha256;

const MAX_STEM_CHARS: usize = 30;

/// Files that are uploaded to one corpus.
pub struct Upload {
    pub corpus: String,
    pub files: FoundFiles,
    pub read_options: ReadOptions,
}

/// Replaces each path that `spec` gives as a corpus with a name on the server, and returns the
/// uploads that will create those names.
pub fn name_files(spec: &mut Value, is_own_server: bool) -> Result<Vec<Upload>> {
    let mut uploads = Vec::new();
    let mut name = |source: &mut Value| -> Result<Option<String>> {
        // A server that has just been started has no corpora, so there a bare name may be a file's.
        let is_path =
            |path: &&str| path.contains('/') || (is_own_server && Path::new(path).exists());
        let Some(path) = source.as_str().filter(is_path).map(PathBuf::from) else {
            return Ok(None);
        };
        let stem = stem(&path);
        let files = inputs::find(&[path], false)?;
        let corpus = format!("{stem}-{}", &sha256(&serde_json::to_vec(&files.inputs)?)[..12]);
        *source = json!(corpus);
        if uploads.iter().all(|earlier: &Upload| earlier.corpus != corpus) {
            uploads.push(Upload { corpus, files, read_options: ReadOptions::default() });
        }
        Ok(Some(stem))
    };
    for (operation, keys) in [
        ("train_classifier", &["positive", "negative"][..]),
        ("clean", &["against", "blocklist", "allowlist"]),
    ] {
        for source in spec.get_mut(operation).into_iter().flat_map(|it| settings_named(it, keys)) {
            name(source)?;
        }
    }
    let entries = spec.pointer_mut("/pack/mix").and_then(Value::as_array_mut);
    for entry in entries.into_iter().flatten().filter_map(Value::as_object_mut) {
        // The corpora's names are hashes, which would mean nothing in the table of sources.
        let default_name = match entry.get_mut("corpus") {
            Some(source) => name(source)?,
            None => Some("files".into()),
        };
        if let Some(default_name) = default_name {
            entry.entry("name").or_insert(json!(default_name));
        }
    }
    Ok(uploads)
}

/// Returns the value of each setting that has one of the `keys`, or the items of its list.
pub fn settings_named<'a>(settings: &'a mut Value, keys: &[&str]) -> Vec<&'a mut Value> {
    match settings {
        Value::Array(items) => {
            items.iter_mut().flat_map(|item| settings_named(item, keys)).collect()
        }
        Value::Object(members) => members
            .iter_mut()
            .flat_map(|(key, value)| match (key.as_str(), value) {
                // The keys within these are the user's own.
                ("fields" | "settings", _) => Vec::new(),
                (key, value) if !keys.contains(&key) => settings_named(value, keys),
                (_, Value::Array(items)) => items.iter_mut().collect(),
                (_, value) => vec![value],
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// Returns the start of the file's name, if that can be a name on the server.
pub fn stem(path: &Path) -> String {
    let prefix = path.file_prefix().unwrap_or_default().to_string_lossy();
    let stem: String = prefix.chars().take(MAX_STEM_CHARS).collect();
    if Name::try_from(stem.clone()).is_ok() { stem } else { "files".into() }
}

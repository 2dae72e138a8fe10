//! Reads tokenizers and JSON files from a folder that the user names.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::pack::TOKENIZER_FOLDER;
use crate::tokenizer::{Roles, TOKENIZER_FILE, TokenizerFiles};

pub fn read_json(path: &Path) -> Result<Value> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_slice(&bytes).with_context(|| format!("{} is not JSON", path.display()))
}

/// Reads a `tokenizer.json`, and the roles of its special tokens from the files beside it. `path`
/// is the file, its folder, or a dataset's folder.
pub fn read_tokenizer(path: &Path) -> Result<TokenizerFiles> {
    let in_dataset = path.join(TOKENIZER_FOLDER).join(TOKENIZER_FILE);
    let in_folder = if path.is_dir() { path.join(TOKENIZER_FILE) } else { path.into() };
    let file = if !in_folder.exists() && in_dataset.exists() { &in_dataset } else { &in_folder };
    let json = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let configs: Vec<_> =
        Roles::FILES.iter().filter_map(|name| read_json(&file.with_file_name(name)).ok()).collect();
    let (files, _) = TokenizerFiles::import(
        json,
        Roles::default(),
        |loaded| Roles::suggested(&configs, loaded),
        &mut Vec::new(),
    )
    .with_context(|| format!("cannot load {}", file.display()))?;
    Ok(files)
}

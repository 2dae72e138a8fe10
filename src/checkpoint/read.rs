//! Reads tokenizers and JSON files from a folder that the user names.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::tokenizer::{Roles, TokenizerFiles, TokenizerFolder, TokenizerInfo};

pub fn read_json(path: &Path) -> Result<Value> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_slice(&bytes).with_context(|| format!("{} is not JSON", path.display()))
}

/// Reads a tokenizer, with the settings in the files beside it. `path` is its file, its folder, a
/// tar of that, or a dataset's folder.
pub fn read_tokenizer(path: &Path) -> Result<(TokenizerFiles, TokenizerInfo)> {
    let folder =
        TokenizerFolder::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let imported = folder.import(Roles::default(), &mut Vec::new());
    imported.with_context(|| format!("cannot load {}", path.display()))
}

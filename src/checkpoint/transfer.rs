//! Writes a copy of a model folder that has another tokenizer.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::config::{self, IdMap};
use super::read::{read_json, read_tokenizer};
use super::tokenizer::{lost_template_tokens, write_tokenizer};
use super::weights;
use crate::tokenizer::{
    CONFIG_FILE, TEMPLATE_FOLDER, TOKENIZER_FILE, Tokenizer, is_model_file, transfer_sources,
};

const MODEL_CONFIG: &str = "config.json";
const INDEX_SUFFIX: &str = ".safetensors.index.json";
/// These files are left out, because they would bring the old tokenizer or the old weights back.
const STALE_SUFFIXES: [&str; 16] = [
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "special_tokens_map.json",
    "added_tokens.json",
    "tiktoken.json",
    ".bin",
    ".bin.index.json",
    ".pt",
    ".pth",
    ".h5",
    ".msgpack",
    ".ot",
    ".onnx",
    ".tflite",
    ".gguf",
];

fn is_stale(name: &str) -> bool {
    STALE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        || (name != TOKENIZER_FILE && is_model_file(name))
}

/// Reports what a transfer did.
pub struct TransferReport {
    /// Counts the tokens that took one old row, which may be the unknown token's.
    pub kept: usize,
    /// Counts the tokens that got a mean of old rows.
    pub averaged: usize,
    pub tensors: Vec<String>,
    /// Names what was in the old folder and is not in the new one.
    pub left_out: Vec<String>,
    /// Lists the old special tokens that the chat template has and the new tokenizer lacks.
    pub lost_tokens: Vec<String>,
}

/// Writes the folder `out`, whole or not at all. `tokenizer` is a `tokenizer.json`, or a folder
/// with one.
pub fn transfer(model: &Path, tokenizer: &Path, out: &Path) -> Result<TransferReport> {
    let out = std::path::absolute(out)?;
    let is_free =
        !out.exists() || fs::read_dir(&out).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} exists; name a new folder", out.display());
    let model = &model
        .canonicalize()
        .with_context(|| format!("cannot open the model folder {}", model.display()))?;
    let within = out.ancestors().find_map(|folder| folder.canonicalize().ok());
    ensure!(
        !within.is_some_and(|folder| folder.starts_with(model)),
        "--out is inside the model folder, which is never changed"
    );

    let (old_files, old_info) = read_tokenizer(model)?;
    let (new_files, _) = read_tokenizer(tokenizer)?;
    let old = Tokenizer::load(old_files.json.clone())?;
    let new = Tokenizer::load(new_files.json.clone())?;
    let mut sources = transfer_sources((&new, &new_files.roles), (&old, &old_files.roles))?;
    let ids = IdMap::new((&old, &old_files.roles), (&new, &new_files.roles), &sources)?;
    let model_config = read_json(&model.join(MODEL_CONFIG))?;
    ids.check_positions(&model_config)?;
    let old_rows = config::vocab_size(&model_config).context("config.json has no vocab_size")?;
    // Gemma 3's text models have no row for the token that stands for an image.
    let vocabulary = old.vocabulary()?;
    let lacks_row = |id: &u32| {
        *id as usize >= old_rows && vocabulary.get(*id).is_some_and(|token| token.is_added)
    };
    sources.iter_mut().for_each(|rows| rows.retain(|id| !lacks_row(id)));
    if let Some(id) = sources.iter().flatten().find(|id| **id as usize >= old_rows) {
        bail!(
            "the model's tokenizer has the id {id}, but its config.json says that there are \
             {old_rows} rows"
        );
    }

    let parent = out.parent().context("--out has no parent folder")?;
    fs::create_dir_all(parent)?;
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o777);
    let partial = tempfile::Builder::new().permissions(mode).tempdir_in(parent)?;
    let write_json =
        |name: &str, value: &Value| fs::write(partial.path().join(name), format!("{value:#}\n"));
    let kept = sources.iter().filter(|rows| rows.len() == 1).count();
    let mut report = TransferReport {
        kept,
        averaged: sources.len() - kept,
        tensors: Vec::new(),
        left_out: Vec::new(),
        lost_tokens: lost_template_tokens(&old_files, &old_info, &new),
    };
    let mut indexes = Vec::new();
    let mut sizes = weights::Sizes::default();
    let mut paths =
        fs::read_dir(model)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if name == TEMPLATE_FOLDER {
            fs::create_dir(partial.path().join(&name))?;
            for entry in fs::read_dir(&path)? {
                let entry = entry?;
                fs::copy(entry.path(), partial.path().join(&name).join(entry.file_name()))?;
            }
        } else if path.is_dir() || is_stale(&name) {
            report.left_out.push(name);
        } else if name.ends_with(".safetensors") {
            let changed = weights::rewrite(
                &path,
                &partial.path().join(&name),
                old_rows,
                &sources,
                &mut sizes,
            );
            report
                .tensors
                .extend(changed.with_context(|| format!("cannot rewrite {}", path.display()))?);
        } else if name.ends_with(INDEX_SUFFIX) {
            indexes.push((read_json(&path)?, name));
        } else if [MODEL_CONFIG, "generation_config.json", "params.json"].contains(&&*name) {
            let mut config = read_json(&path)?;
            ids.update(&mut config);
            write_json(&name, &config)?;
        } else if name != TOKENIZER_FILE && name != CONFIG_FILE {
            fs::copy(&path, partial.path().join(&name))?;
        }
    }
    ensure!(
        !report.tensors.is_empty(),
        "no .safetensors file in {} has a tensor with {old_rows} rows",
        model.display()
    );
    for (mut index, name) in indexes {
        let mut shards = index["weight_map"]
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(_, shard)| shard.as_str());
        if let Some(shard) = shards.find(|shard| !partial.path().join(shard).exists()) {
            bail!("{name} lists {shard}, which is not in the model folder");
        }
        index["metadata"] =
            serde_json::json!({"total_size": sizes.bytes, "total_parameters": sizes.parameters});
        write_json(&name, &index)?;
    }

    write_tokenizer(partial.path(), (&new, new_files), &old_files, &model_config)?;
    fs::rename(partial.path(), &out)?;
    Ok(report)
}

//! Gathers a tokenizer's files from an upload or a folder.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{invalid, sentencepiece, tiktoken};
use crate::error::{Code, Result};
use crate::tokenizer::{CONFIG_FILE, TOKENIZER_FILE, Tokenizer};

/// These are the usual names of the file that has the vocabulary, in order of preference.
pub const MODEL_FILES: [&str; 4] =
    [TOKENIZER_FILE, "tekken.json", "tokenizer.model", "spiece.model"];
/// These may stand beside it. An earlier one takes precedence.
pub const CONFIG_FILES: [&str; 5] =
    [TEMPLATE_FILE, CONFIG_FILE, "chat_template.json", "special_tokens_map.json", "config.json"];
pub(super) const TEMPLATE_FILE: &str = "chat_template.jinja";
pub const TEMPLATE_FOLDER: &str = "additional_chat_templates";
pub(super) const TIKTOKEN_FILE: &str = "tiktoken.json";

/// Holds the files that make up a tokenizer.
#[derive(Default)]
pub struct TokenizerFolder {
    pub(super) model: Vec<u8>,
    /// Maps a path within the folder to its contents.
    pub(super) beside: BTreeMap<String, Vec<u8>>,
    /// What is given here overrides `tiktoken.json`.
    pub(super) tiktoken: tiktoken::Settings,
}

/// Returns how much a file of this name is preferred as the model, with the best at 0.
fn preference(name: &str) -> Option<usize> {
    let is_model = [".model", ".tiktoken"].iter().any(|suffix| name.ends_with(suffix))
        || name.contains(".model.v")
        || (name.starts_with("tekken") && name.ends_with(".json"));
    let usual = MODEL_FILES.iter().position(|usual| *usual == name);
    // macOS puts a hidden file of metadata beside each file in a tar.
    usual.or(is_model.then_some(MODEL_FILES.len())).filter(|_| !name.starts_with('.'))
}

/// Returns whether a file of this name may hold a tokenizer's vocabulary.
pub fn is_model_file(name: &str) -> bool {
    preference(name).is_some()
}

fn is_beside(path: &Path) -> bool {
    CONFIG_FILES.iter().chain(&[TIKTOKEN_FILE]).any(|name| path == Path::new(name))
        || (path.parent() == Some(Path::new(TEMPLATE_FOLDER))
            && path.extension().is_some_and(|extension| extension == "jinja"))
}

/// Returns the model's file among `paths`: the most preferred one in the outermost folder.
fn choose_model<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<&'a PathBuf> {
    let rank = |path: &Path| {
        let depth = path.components().filter(|part| part.as_os_str() != ".").count();
        Some((depth, preference(path.file_name()?.to_str()?)?))
    };
    let best = paths.filter(|path| rank(path).is_some()).min_set_by_key(|path| rank(path));
    match best[..] {
        [only] => Ok(only),
        [] => Err(invalid(
            "The folder has no `tokenizer.json`, `tekken.json`, SentencePiece `.model` or \
             `.tiktoken` file. `save_pretrained` in `transformers` writes a `tokenizer.json`.",
        )),
        _ => Err(invalid(format!(
            "The folder has several tokenizers: {}. Give one of them.",
            best.iter()
                .map(|path| path.display())
                .sorted_by_key(ToString::to_string)
                .take(5)
                .join(", ")
        ))),
    }
}

fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

fn is_tar(bytes: &[u8]) -> bool {
    matches!(bytes.get(257..263), Some(b"ustar\0" | b"ustar ")) && bytes[..257].contains(&0)
}

impl TokenizerFolder {
    pub fn new(model: Vec<u8>, beside: BTreeMap<String, Vec<u8>>) -> Self {
        Self { model, beside, ..Self::default() }
    }

    pub fn memory_to_unpack(upload: &[u8], max_bytes: usize) -> u64 {
        2 * if is_gzip(upload) { max_bytes } else { upload.len() } as u64
    }

    pub fn memory_to_import(&self) -> u64 {
        let bytes = self.model.len() as u64;
        match self.model.first() {
            // These two formats say in a few bytes what takes a `tokenizer.json` several times
            // more.
            _ if sentencepiece::is_model(&self.model) => 256 * bytes,
            Some(first) if first.is_ascii_alphanumeric() => 128 * bytes,
            _ => Tokenizer::memory_when_loaded(&self.model),
        }
    }

    /// Reads one file, or a tar of a folder. Either may be gzipped, and unpack to `max_bytes`.
    pub fn of_upload(mut bytes: Vec<u8>, max_bytes: usize) -> Result<Self> {
        let damaged = |error| invalid(format!("The archive is damaged or cut short: {error}."));
        if is_gzip(&bytes) {
            let packed = std::mem::take(&mut bytes);
            let mut reader =
                flate2::read::MultiGzDecoder::new(&packed[..]).take(max_bytes as u64 + 1);
            if reader.read_to_end(&mut bytes).map_err(damaged)? > max_bytes {
                let detail = format!(
                    "The file unpacks to over {} MiB. Leave the weights out.",
                    max_bytes >> 20
                );
                return Err(Code::TooLarge.error(detail));
            }
        }
        if !is_tar(&bytes) {
            return Ok(Self::new(bytes, BTreeMap::new()));
        }
        let mut files = BTreeMap::new();
        for entry in tar::Archive::new(&bytes[..]).entries().map_err(damaged)? {
            let entry = entry.map_err(damaged)?;
            // The contents are taken as they lie, so that a sparse file cannot grow.
            let start = entry.raw_file_position() as usize;
            let contents = bytes.get(start..start.saturating_add(entry.size() as usize));
            let contents = contents.filter(|_| entry.header().entry_type().is_file());
            files.insert(entry.path().map_err(damaged)?.into_owned(), contents);
        }
        let read = |path: &Path| {
            files[path].map(Vec::from).ok_or_else(|| {
                let path = path.display();
                invalid(format!("`{path}` is a link, or is cut short. `tar -h` follows links."))
            })
        };
        Self::gather(choose_model(files.keys())?, files.keys(), read)
    }

    /// Reads a file with those beside it, or the tokenizer in a folder or in its `tokenizer/`.
    pub fn open(path: &Path) -> Result<Self> {
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        let list =
            |name: &str| folder.join(".").join(name).read_dir().into_iter().flatten().flatten();
        let paths =
            ["", TEMPLATE_FOLDER, "tokenizer"].into_iter().flat_map(list).map(|entry| entry.path());
        let paths = paths.filter(|path| !path.is_dir()).collect_vec();
        let model = match path.file_name() {
            Some(name) if !path.is_dir() => &folder.join(".").join(name),
            _ => choose_model(paths.iter())?,
        };
        let read = |path: &Path| std::fs::read(path).map_err(|error| invalid(format!("{error}.")));
        let folder = Self::gather(model, paths.iter(), read)?;
        let is_archive = is_gzip(&folder.model) || is_tar(&folder.model);
        if is_archive { Self::of_upload(folder.model, u32::MAX as usize) } else { Ok(folder) }
    }

    fn gather<'a>(
        model: &Path,
        paths: impl Iterator<Item = &'a PathBuf>,
        read: impl Fn(&Path) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let mut beside = BTreeMap::new();
        for path in paths {
            if let Ok(within) = path.strip_prefix(model.parent().unwrap_or(model))
                && is_beside(within)
            {
                beside.insert(within.to_string_lossy().into(), read(path)?);
            }
        }
        Ok(Self::new(read(model)?, beside))
    }

    /// Gives what a tiktoken rank file lacks. `special_tokens` is a JSON object of ids.
    pub fn set_tiktoken(
        &mut self,
        pattern: Option<String>,
        special_tokens: Option<&str>,
    ) -> Result<()> {
        let special_tokens =
            special_tokens.map(serde_json::from_str).transpose().map_err(|_| {
                Code::InvalidRequest
                    .error(r#"`special_tokens` must be JSON, as in {"<|endoftext|>": 50256}."#)
            })?;
        self.tiktoken = tiktoken::Settings { pat_str: pattern, special_tokens };
        Ok(())
    }
}

//! Puts an uploaded model's files in a folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use super::bert::WEIGHTS_FILE;
use super::fasttext;
use super::model::{FASTTEXT_FILE, FOLDER_FILES, invalid_model};
use crate::error::{Code, Error, Result};

pub const MAX_MODEL_BYTES: u64 = 32 << 30;
const MAX_FOLDERS: usize = 100;
const HEAD_BYTES: u64 = 512;

pub fn model_too_large() -> Error {
    Code::TooLarge.error(format!("A model may have {} GiB.", MAX_MODEL_BYTES >> 30))
}

/// Reads a fastText model or a tar, either of which may be gzipped. Returns the folder under
/// `scratch` that has the model's files.
pub fn unpack(body: &mut dyn Read, scratch: &Path) -> Result<PathBuf> {
    let (head, body) = with_head(body)?;
    let body: Box<dyn Read> = match head[..] {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(body)),
        _ => Box::new(body),
    };
    let (head, body) = with_head(body)?;
    let mut body = body.take(MAX_MODEL_BYTES);
    let folder = if fasttext::has_magic(&head) {
        save(&mut body, &scratch.join(FASTTEXT_FILE)).map(|()| scratch.into())
    } else if head.get(257..262) == Some(b"ustar") {
        unpack_tar(&mut body, scratch)
    } else if head.starts_with(b"version https://git-lfs") {
        Err(invalid_model("it is only Git LFS's pointer to the file"))
    } else {
        Err(invalid_model(
            "it is neither a fastText `.bin` or `.ftz`, nor a tar of a model's folder",
        ))
    };
    if body.limit() == 0 { Err(model_too_large()) } else { folder }
}

fn with_head(mut input: impl Read) -> Result<(Vec<u8>, impl Read)> {
    let mut head = Vec::new();
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)?;
    Ok((head.clone(), io::Cursor::new(head).chain(input)))
}

/// An error of ours, such as that of a broken connection, stays what it is.
fn unreadable(error: io::Error) -> Error {
    error
        .downcast::<Error>()
        .unwrap_or_else(|error| invalid_model(format!("it is damaged ({error})")))
}

fn save(input: &mut impl Read, path: &Path) -> Result<()> {
    let mut file = BufWriter::with_capacity(1 << 20, File::create(path)?);
    let mut buffer = vec![0; 1 << 16];
    while let count @ 1.. = input.read(&mut buffer).map_err(unreadable)? {
        file.write_all(&buffer[..count])?;
    }
    Ok(file.flush()?)
}

/// Returns the shallowest folder that has weights, since a trainer leaves checkpoints below it.
fn unpack_tar(tar: &mut impl Read, scratch: &Path) -> Result<PathBuf> {
    // Each folder of the tar gets a numbered one, so no member's own path is ever written to.
    let mut folders = BTreeMap::<(usize, PathBuf), PathBuf>::new();
    for entry in tar::Archive::new(tar).entries().map_err(unreadable)? {
        let mut entry = entry.map_err(unreadable)?;
        let path = entry.path().map_err(unreadable)?.into_owned();
        let mut names = FOLDER_FILES.into_iter().chain([FASTTEXT_FILE]);
        let Some(name) = names.find(|name| path.ends_with(name)) else { continue };
        if matches!(entry.header().entry_type(), tar::EntryType::Symlink | tar::EntryType::Link) {
            let remedy = "Pack it with `tar ch --hard-dereference`";
            return Err(invalid_model(format!("its {name} is a link. {remedy}")));
        }
        let parent = path.ancestors().nth(name.split('/').count()).unwrap_or(&path);
        let place = (parent.components().count(), parent.into());
        let unused = scratch.join(folders.len().to_string());
        if folders.len() < MAX_FOLDERS || folders.contains_key(&place) {
            let folder = folders.entry(place).or_insert(unused);
            fs::create_dir_all(folder.join(name).with_file_name(""))?;
            save(&mut entry, &folder.join(name))?;
        }
    }
    let has_weights = |folder: &PathBuf| {
        [WEIGHTS_FILE, FASTTEXT_FILE].iter().any(|file| folder.join(file).exists())
    };
    folders.into_values().find(has_weights).ok_or_else(|| {
        invalid_model("the tar has no model.safetensors. `save_pretrained` writes one")
    })
}

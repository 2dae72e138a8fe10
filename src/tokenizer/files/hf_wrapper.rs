//! Calls into the `tokenizers` crate, which reports some bad files and texts by panicking.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value;
use tokenizers::ModelWrapper;
use tokenizers::models::unigram::Unigram;

use super::schema::File;
use crate::error::{Code, Result};

pub const CANNOT_ENCODE: &str = "The tokenizer cannot encode the text";

/// Runs `call`, and turns its error or panic into a message that begins with `failure`.
pub fn guarded<T>(failure: &str, call: impl FnOnce() -> tokenizers::Result<T>) -> Result<T> {
    let cause = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(panic) => {
            panic.downcast::<String>().map_or_else(|_| "it is inconsistent".into(), |text| *text)
        }
    };
    Err(Code::InvalidTokenizer.error(format!("{failure}: {cause}.")))
}

/// Without `allow_special`, the tokenizer reads special tokens as plain text.
pub fn load(json: &[u8], allow_special: bool) -> Result<tokenizers::Tokenizer> {
    guarded("The file is not a `tokenizer.json` that can be loaded", || {
        let mut tokenizer =
            tokenizers::Tokenizer::from_bytes(json).map_err(|error| explain(json, error))?;
        tokenizer.set_encode_special_tokens(!allow_special);
        if let ModelWrapper::Unigram(_) = tokenizer.get_model() {
            // Our build of the library parses scores more exactly than the Python wheels do, so
            // they are read again in the wheels' way.
            let File { model, .. } = serde_json::from_slice(json)?;
            let mut pieces = model.pieces().ok_or("its scores are not numbers")?;
            // The model would still find special tokens among its own pieces, so those pieces get
            // another spelling.
            for (id, token) in tokenizer.get_added_tokens_decoder() {
                if let Some((piece, _)) = pieces.get_mut(id as usize)
                    && token.special
                    && !allow_special
                {
                    *piece = format!("\u{10ffff}\0{id}");
                }
            }
            let unknown = model.unk_id.map(|id| id as usize);
            let has_bytes = model.byte_fallback == Some(true);
            tokenizer.with_model(Unigram::from(pieces, unknown, has_bytes)?);
        }
        Ok(tokenizer)
    })
}

fn explain(json: &[u8], error: tokenizers::Error) -> tokenizers::Error {
    match serde_json::from_slice::<Value>(json) {
        Ok(other) if other.get("model").is_none() => {
            "it has no `model`, so it may be a `tokenizer_config.json` or a `vocab.json`".into()
        }
        _ => error,
    }
}

/// Returns one more than the highest id, which is the vocabulary's size unless its ids have gaps.
pub fn id_limit(tokenizer: &tokenizers::Tokenizer) -> usize {
    tokenizer.get_vocab(true).into_values().max().map_or(0, |id| id as usize + 1)
}

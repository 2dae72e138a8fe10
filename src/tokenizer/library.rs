//! Calls into the `tokenizers` crate, which reports some bad files and texts by panicking.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::{Code, Result};

/// Runs `call`. `failure` opens the message if it fails or panics.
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

pub fn load(json: &[u8]) -> Result<tokenizers::Tokenizer> {
    guarded("The file is not a `tokenizer.json` that can be loaded", || {
        tokenizers::Tokenizer::from_bytes(json)
    })
}

/// One more than the highest id, which is the vocabulary's size unless its ids have gaps.
pub fn id_limit(tokenizer: &tokenizers::Tokenizer) -> usize {
    tokenizer.get_vocab(true).into_values().max().map_or(0, |id| id as usize + 1)
}

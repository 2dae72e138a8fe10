//! Imports tokenizers from other formats. Each is converted to a `tokenizer.json` of format 1.0,
//! which is what `transformers` reads, and which gives the same ids as the format's own library.

mod builder;
mod convert;
mod fancy_regex;
mod folder;
mod ranks;
mod sentencepiece;
mod settings;
mod tekken;
mod tiktoken;
mod version2;

pub use folder::{CONFIG_FILES, MODEL_FILES, TEMPLATE_FOLDER, TokenizerFolder, is_model_file};
pub use settings::kept_settings;

use crate::error::{Code, Error};

fn invalid(detail: impl Into<String>) -> Error {
    Code::InvalidTokenizer.error(detail.into())
}

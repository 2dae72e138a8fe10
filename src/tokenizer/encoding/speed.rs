//! Says which encoder serves a tokenizer, and warns of what makes a job slow.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{EncodeOptions, Tokenizer};
use crate::name::Name;

/// `fast` is corpusmill's own encoder. `library` is Hugging Face's `tokenizers` crate, which is
/// much slower. Both give the same ids.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EncoderKind {
    Fast,
    Library,
}

impl Tokenizer {
    /// Returns the encoder, and for the library the reason.
    pub fn encoder_kind(&self) -> (EncoderKind, Option<String>) {
        match &self.fast {
            Ok(_) => (EncoderKind::Fast, None),
            Err(reason) => {
                (EncoderKind::Library, Some(format!("The fast encoder cannot serve it: {reason}.")))
            }
        }
    }

    /// Returns a warning if encoding with `options` takes a slow path.
    pub fn speed_warning(&self, name: &Name, options: EncodeOptions) -> Option<String> {
        let reason = match (&self.fast, self.fast_path_for(options)) {
            (Err(reason), _) => reason,
            (_, None) => {
                "only a byte-level tokenizer has `dropout` and `segmentation` on the fast one"
            }
            (_, Some(fast)) => {
                return fast.splitter.needs_regex().then(|| {
                    format!(
                        "The tokenizer `{name}` cuts text with a regex engine, which is several \
                         times slower than a well-known pattern such as `gpt4`."
                    )
                });
            }
        };
        Some(format!(
            "The tokenizer `{name}` runs on the slow encoder, Hugging Face's library, because \
             {reason}. The ids are the same, but encoding takes many times as long."
        ))
    }
}

//! Encodes as much of a text's start as a model takes.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use tokenizers::{Tokenizer, TruncationParams};

use super::bert::TOKENIZER_FILE;

/// A long text is first cut to this many bytes for each token that the model takes.
const BYTES_PER_TOKEN: usize = 8;
/// That cut may change the last word's tokens, so those that are used must end this far before it.
const MARGIN_BYTES: usize = 512;
/// A text with too few tokens in this much has hardly any words, and encoding it takes much memory.
const MAX_READ_BYTES: usize = 1 << 20;

pub struct TruncatingTokenizer {
    tokenizer: Tokenizer,
    max_tokens: usize,
}

impl TruncatingTokenizer {
    pub fn load(folder: &Path, max_tokens: usize) -> Result<Self> {
        let json = std::fs::read(folder.join(TOKENIZER_FILE)).context(
            "it has no tokenizer.json. `AutoTokenizer.from_pretrained(…).save_pretrained(…)` \
             writes one",
        )?;
        let truncation = TruncationParams { max_length: max_tokens, ..Default::default() };
        let unusable = |error| anyhow!("its tokenizer.json cannot be used ({error})");
        let mut tokenizer = Tokenizer::from_bytes(json).map_err(unusable)?;
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(unusable)?;
        Ok(Self { tokenizer, max_tokens })
    }

    pub fn unknown_id(&self) -> Option<u32> {
        let model = serde_json::to_value(self.tokenizer.get_model()).ok()?;
        match model["unk_token"].as_str() {
            Some(token) => self.tokenizer.token_to_id(token),
            None => model["unk_id"].as_u64()?.try_into().ok(),
        }
    }

    pub fn encode(&self, text: &str, add_special_tokens: bool) -> Result<Vec<u32>> {
        let mut bytes = BYTES_PER_TOKEN * self.max_tokens;
        loop {
            let start = &text[..text.floor_char_boundary(bytes)];
            let encoding = self.tokenizer.encode(start, add_special_tokens);
            let encoding = encoding.map_err(|error| anyhow!(error))?;
            let last_end = encoding.get_offsets().iter().map(|(_, end)| *end).max().unwrap_or(0);
            let is_full =
                encoding.len() == self.max_tokens && last_end + MARGIN_BYTES <= start.len();
            if is_full || start.len() == text.len() || bytes >= MAX_READ_BYTES {
                return Ok(encoding.get_ids().into());
            }
            bytes *= 2;
        }
    }
}

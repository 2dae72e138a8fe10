//! Tells whether ids decode to a text, without decoding them all.
//!
//! The usual decoders treat each token but the first alike wherever it stands. So the library's
//! decoder is asked about each token once, and the comparison stops at the first difference.

use std::sync::OnceLock;

use serde::Deserialize;
use serde_json::Value;
use tokenizers::{Decoder as _, DecoderWrapper};

use crate::tokenizer::alphabet::unspell;
use crate::tokenizer::files::byte_level::byte_level_decoder;
use crate::tokenizer::files::fallback_byte;
use crate::tokenizer::files::schema::{File, steps};
use crate::tokenizer::wordpiece::BYTE_LEVEL_PREFIX;

pub struct Decoder {
    /// Without one, the library joins tokens with spaces.
    library: Option<DecoderWrapper>,
    /// It gives back exactly the bytes that a byte-level model's tokens spell.
    pub is_byte_level: bool,
    falls_back_to_bytes: bool,
    /// Holds what each id decodes to after another token.
    pieces: Vec<OnceLock<Box<[u8]>>>,
}

impl Decoder {
    /// Returns `None` if a token's neighbours may change what it decodes to.
    pub fn of(file: &File, id_limit: usize) -> Option<Self> {
        let prefix =
            file.model.continuing_subword_prefix.as_deref().filter(|prefix| !prefix.is_empty());
        let is_byte_level = match prefix {
            None => file.decoder["type"] == "ByteLevel",
            Some(prefix) => {
                prefix == BYTE_LEVEL_PREFIX && file.decoder == byte_level_decoder(Some(prefix))
            }
        };
        let steps = steps(&file.decoder);
        let is_one_char =
            |text: &Value| text.as_str().is_some_and(|text| text.parse::<char>().is_ok());
        let is_known = |step: &&Value| match step["type"].as_str() {
            Some("Replace") => is_one_char(&step["pattern"]["String"]),
            Some("Strip") => step["stop"] == 0 && step["start"] == 1,
            Some("Metaspace" | "WordPiece") => steps.len() == 1,
            Some("ByteFallback" | "Fuse") | None => true,
            Some(_) => false,
        };
        if !is_byte_level && !steps.iter().all(is_known) {
            return None;
        }
        Some(Self {
            library: Option::deserialize(&file.decoder).ok()?,
            is_byte_level,
            falls_back_to_bytes: steps.iter().any(|step| step["type"] == "ByteFallback"),
            pieces: (0..id_limit).map(|_| OnceLock::new()).collect(),
        })
    }

    /// `spelling` gives the token of an id, as the decoder gets it.
    pub fn gives<'a>(
        &self,
        text: &str,
        mut ids: impl Iterator<Item = u32>,
        spelling: impl Fn(u32) -> &'a str,
    ) -> bool {
        let Some(first) = ids.next() else { return text.is_empty() };
        let rest = text.as_bytes().strip_prefix(&self.piece(None, spelling(first))[..]);
        let rest = rest.and_then(|rest| {
            ids.try_fold(rest, |rest, id| {
                let piece = self.pieces[id as usize]
                    .get_or_init(|| self.piece(Some("a"), spelling(id)).into());
                rest.strip_prefix(&piece[..])
            })
        });
        rest.is_some_and(<[u8]>::is_empty)
    }

    /// Returns what `token` decodes to after the token `before`, which must decode to itself.
    fn piece(&self, before: Option<&str>, token: &str) -> Vec<u8> {
        if self.is_byte_level {
            let token = token.strip_prefix(BYTE_LEVEL_PREFIX).unwrap_or(token);
            return unspell(token).unwrap_or_else(|| token.into());
        } else if let Some(byte @ 0x80..) =
            fallback_byte(token).filter(|_| self.falls_back_to_bytes)
        {
            return vec![byte];
        }
        let tokens: Vec<_> = before.into_iter().chain([token]).map(String::from).collect();
        let text = match &self.library {
            Some(decoder) => decoder.decode(tokens).unwrap_or_default(),
            None => tokens.join(" "),
        };
        text.strip_prefix(before.unwrap_or_default()).unwrap_or(&text).into()
    }
}

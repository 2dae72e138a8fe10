//! Finds the tokens that no text encodes to.

use itertools::iproduct;

use super::{EncodeOptions, Tokenizer};
use crate::error::Result;
use crate::tokenizer::{Ids, Token};

/// A token that only continues a word needs something before it that it does not merge with. These
/// are rare characters of each class that a pre-tokenizer knows.
const BEFORE: [&str; 10] = ["", "\n", "q", "ж", "Ж", "7", "\u{e000}", "~", "龘", "a "];
/// A token that ends in a space needs something after it that does not take that space.
const AFTER: [&str; 6] = ["", " a", "ж", "7", "~~", " ~~"];

/// Returns whether some UTF-8 text has `bytes`, which may begin and end within characters.
fn occurs_in_utf8(bytes: &[u8]) -> bool {
    let continuations = bytes.iter().take_while(|byte| **byte & 0xc0 == 0x80).count();
    continuations <= 3
        && str::from_utf8(&bytes[continuations..]).err().is_none_or(|it| it.error_len().is_none())
}

impl Tokenizer {
    /// Returns the ids of the plain tokens that their own text does not give, alone or beside other
    /// characters.
    pub fn unreachable_tokens(&self) -> Result<Vec<u32>> {
        let vocabulary = self.vocabulary()?;
        let mut encoder = self.encoder(0)?;
        let mut ids = Ids::new(self.id_type());
        let mut is_reachable = |id: u32, token: &Token| -> Result<bool> {
            if self.takes_bytes() && token.is_inner.is_none() && !token.is_added {
                // If the token's bytes alone do not give it, no text around them can.
                ids.clear();
                self.encode_pre_token(&token.bytes, &mut ids)?;
                if !ids.iter_from(0).eq([id]) {
                    return Ok(false);
                }
            }
            let Ok(text) = str::from_utf8(&token.bytes) else {
                return Ok(occurs_in_utf8(&token.bytes));
            };
            // Some tokenizers put a space of their own before the text.
            let texts = [text, text.strip_prefix(' ').unwrap_or(text)];
            for (text, after, before) in iproduct!(texts, AFTER, BEFORE) {
                ids.clear();
                let probe = [before, text, after].concat();
                // A tokenizer without an unknown token refuses the characters that it lacks.
                let encoded = encoder.encode(&probe, EncodeOptions::default(), &mut ids);
                if encoded.is_ok() && ids.iter_from(0).any(|found| found == id) {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let mut unreachable = Vec::new();
        for (id, token) in vocabulary.plain().filter(|(id, _)| Some(*id) != vocabulary.unknown) {
            if !is_reachable(id, token)? {
                unreachable.push(id);
            }
        }
        Ok(unreachable)
    }
}

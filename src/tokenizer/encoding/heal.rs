//! Token healing: a prompt's last tokens may be the start of a longer one, which a model should be
//! free to choose.

use serde::Serialize;
use utoipa::ToSchema;

use super::Tokenizer;
use crate::error::Result;

/// A prompt with its last tokens removed, and the tokens with which a model may continue it.
#[derive(Debug, PartialEq, Serialize, ToSchema)]
pub struct Healed {
    /// The ids of the prompt, without those of `removed`.
    pub ids: Vec<u32>,
    /// The text taken off the prompt. It is the longest suffix that starts on a token boundary and
    /// is the beginning of a longer token.
    pub removed: String,
    /// The ids of the tokens that start with `removed` or are a prefix of it. If `removed` is
    /// empty, every id is allowed.
    pub allowed_ids: Vec<u32>,
}

impl Tokenizer {
    /// Heals `prompt`, which encodes to `ids`.
    pub fn heal(&self, prompt: &str, mut ids: Vec<u32>) -> Result<Healed> {
        let vocabulary = self.vocabulary()?;
        let index = self.by_bytes()?;
        let mut suffix = Vec::new();
        let mut found = None;
        for (at, id) in ids.iter().enumerate().rev() {
            let Some(token) = vocabulary.get(*id).filter(|token| !token.is_special) else { break };
            suffix.splice(..0, token.bytes.iter().copied());
            if suffix.len() >= index.longest() {
                break;
            }
            let fits = |id: &u32| {
                vocabulary.get(*id).is_some_and(|other| other.is_inner == token.is_inner)
            };
            let mut allowed: Vec<_> = index.extending(&suffix).filter(fits).collect();
            if !allowed.is_empty()
                && let Ok(removed) = str::from_utf8(&suffix)
            {
                allowed.extend(index.prefixes_of(&suffix).map(|(_, id)| id).filter(fits));
                found = Some((at, removed.to_owned(), allowed));
            }
        }
        let (at, mut removed, mut allowed_ids) = found.unwrap_or_else(|| {
            (ids.len(), String::new(), vocabulary.iter().map(|(id, _)| id).collect())
        });
        // Some tokenizers put a space of their own before the text.
        if at == 0 && removed.strip_prefix(' ') == Some(prompt) {
            removed.remove(0);
        }
        ids.truncate(at);
        allowed_ids.sort_unstable();
        Ok(Healed { ids, removed, allowed_ids })
    }
}

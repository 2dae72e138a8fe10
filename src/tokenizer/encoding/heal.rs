//! Token healing: a prompt's last tokens may be the start of a longer one, which a model should be free to choose.

use serde::Serialize;
use utoipa::ToSchema;

use super::Tokenizer;
use crate::error::Result;

/// Where a model should go on from, and with which tokens.
#[derive(Debug, PartialEq, Serialize, ToSchema)]
pub struct Healed {
    /// The prompt's ids, without those of `removed`.
    pub ids: Vec<u32>,
    /// The longest end of the prompt that starts with a token, and with which a longer token starts.
    pub removed: String,
    /// The tokens that start with `removed`, or with which it starts. If that is empty, all.
    pub allowed_ids: Vec<u32>,
}

impl Tokenizer {
    /// `ids` are those of `prompt`.
    pub fn heal(&self, prompt: &str, mut ids: Vec<u32>) -> Result<Healed> {
        let (vocabulary, index) = (self.vocabulary()?, self.by_bytes()?);
        let (mut suffix, mut found) = (Vec::new(), None);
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
            if let (Ok(removed), false) = (str::from_utf8(&suffix), allowed.is_empty()) {
                allowed.extend(index.of(&suffix).map(|(_, id)| id).filter(fits));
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

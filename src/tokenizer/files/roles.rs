//! Says which special token has which role. `tokenizer.json` does not record that.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Result;
use crate::store::{ObjectId, Store};

pub const CONFIG_FILE: &str = "tokenizer_config.json";

/// The tokens that end a document, fill a row and begin a document.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Roles {
    pub eos_token: Option<String>,
    pub pad_token: Option<String>,
    pub bos_token: Option<String>,
}

impl Roles {
    /// The files beside a `tokenizer.json` that may name its special tokens, the most telling first.
    pub const FILES: [&str; 3] = [CONFIG_FILE, "special_tokens_map.json", "config.json"];

    /// Each role's token in those `configs`, by its text or by its id.
    pub fn suggested(configs: &[Value], tokenizer: &tokenizers::Tokenizer) -> Self {
        let token = |role: &str| {
            configs.iter().find_map(|config| {
                let (named, id) = (&config[role], &config[format!("{role}_id")]);
                let by_id =
                    || tokenizer.id_to_token(id.get(0).unwrap_or(id).as_u64()?.try_into().ok()?);
                named.get("content").unwrap_or(named).as_str().map(str::to_owned).or_else(by_id)
            })
        };
        Self {
            eos_token: token("eos_token"),
            pad_token: token("pad_token"),
            bos_token: token("bos_token"),
        }
    }

    pub fn read(store: &Store, object: &ObjectId) -> Result<Self> {
        store.read_json(&object.path(CONFIG_FILE))
    }

    /// Each role's field name and token.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [
            ("eos_token", &self.eos_token),
            ("pad_token", &self.pad_token),
            ("bos_token", &self.bos_token),
        ]
        .into_iter()
        .filter_map(|(role, token)| Some((role, token.as_deref()?)))
    }

    /// These roles, with the gaps filled from `defaults`. Pad falls back to EOS.
    pub fn or(self, defaults: Roles) -> Self {
        let eos_token = self.eos_token.or(defaults.eos_token);
        let pad_token = self.pad_token.or(defaults.pad_token).or(eos_token.clone());
        Self { eos_token, pad_token, bos_token: self.bos_token.or(defaults.bos_token) }
    }
}

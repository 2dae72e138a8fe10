//! Says which special token has which role. `tokenizer.json` does not record that.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Result;
use crate::store::{ObjectId, Store};

pub const CONFIG_FILE: &str = "tokenizer_config.json";

/// Names the tokens that end a document, pad a row and begin a document.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Roles {
    pub eos_token: Option<String>,
    pub pad_token: Option<String>,
    pub bos_token: Option<String>,
}

impl Roles {
    /// Finds each role's token in `configs`, which give it by its text or by its id.
    pub fn suggested(configs: &[Value], tokenizer: &tokenizers::Tokenizer) -> Self {
        let token = |role: &str| {
            configs.iter().find_map(|config| {
                let named = &config[role];
                let id = &config[format!("{role}_id")];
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

    /// Returns the field name and the token of each role that has one.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [
            ("eos_token", &self.eos_token),
            ("pad_token", &self.pad_token),
            ("bos_token", &self.bos_token),
        ]
        .into_iter()
        .filter_map(|(role, token)| Some((role, token.as_deref()?)))
    }

    /// Fills the missing roles from `defaults`. The pad token falls back to EOS.
    pub fn or(self, defaults: Roles) -> Self {
        let eos_token = self.eos_token.or(defaults.eos_token);
        let pad_token = self.pad_token.or(defaults.pad_token).or(eos_token.clone());
        Self { eos_token, pad_token, bos_token: self.bos_token.or(defaults.bos_token) }
    }
}

//! Updates the vocabulary size and the token ids in a model's configuration.

use std::collections::HashMap;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::tokenizer::{Roles, Tokenizer};

/// A multimodal model keeps its text model's settings in this field.
const TEXT_CONFIG: &str = "text_config";
const POSITIONS_AFTER_PAD: [&str; 7] = [
    "roberta",
    "xlm-roberta",
    "xlm-roberta-xl",
    "camembert",
    "longformer",
    "data2vec-text",
    "mpnet",
];

pub fn vocab_size(config: &Value) -> Option<usize> {
    config["vocab_size"]
        .as_u64()
        .or(config[TEXT_CONFIG]["vocab_size"].as_u64())
        .map(|size| size as usize)
}

pub struct IdMap {
    vocab_size: usize,
    /// Maps each old id to the new id of the same token, or of the token that took over its role.
    new_ids: HashMap<u64, u32>,
    /// Maps each role's field, such as `eos_token_id`, to its new id.
    roles: HashMap<String, u32>,
}

impl IdMap {
    pub fn new(
        (old, old_roles): (&Tokenizer, &Roles),
        (new, new_roles): (&Tokenizer, &Roles),
        sources: &[Vec<u32>],
    ) -> Result<Self> {
        let single =
            sources.iter().zip(0..sources.len() as u32).filter(|(rows, _)| rows.len() == 1);
        let mut new_ids: HashMap<_, _> =
            single.rev().map(|(rows, id)| (rows[0].into(), id)).collect();
        let mut roles = HashMap::new();
        for (role, token) in new_roles.named() {
            roles.extend(new.token_id(token)?.map(|id| (format!("{role}_id"), id)));
        }
        for (role, token) in old_roles.named() {
            if let Some(old_id) = old.token_id(token)?
                && let Some(new_id) = roles.get(&format!("{role}_id"))
            {
                new_ids.entry(old_id.into()).or_insert(*new_id);
            }
        }
        Ok(Self { vocab_size: sources.len(), new_ids, roles })
    }

    /// Fails for a model that counts its positions from the id of its pad token, if that id
    /// changes.
    pub fn check_positions(&self, config: &Value) -> Result<()> {
        let mut updated = config.clone();
        self.update(&mut updated);
        let kind = config["model_type"].as_str().unwrap_or_default();
        let old_id = &config["pad_token_id"];
        if POSITIONS_AFTER_PAD.contains(&kind) && updated["pad_token_id"] != *old_id {
            bail!(
                "a `{kind}` model counts positions from its pad token's id, so the new tokenizer \
                 must give its pad token the id {old_id} too"
            );
        }
        Ok(())
    }

    pub fn update(&self, config: &mut Value) {
        for (field, value) in config.as_object_mut().into_iter().flatten() {
            let new_id = |id: &Value| self.new_ids.get(&id.as_u64()?).copied();
            match &*value {
                _ if field == TEXT_CONFIG => self.update(value),
                _ if field == "vocab_size" => *value = json!(self.vocab_size),
                Value::Array(ids)
                    if field.ends_with("_token_id") || field.ends_with("suppress_tokens") =>
                {
                    let ids = self
                        .roles
                        .get(field)
                        .copied()
                        .into_iter()
                        .chain(ids.iter().filter_map(new_id));
                    *value = itertools::Itertools::unique(ids).collect();
                }
                // These hold sequences or pairs of ids, which may mean something else in the new
                // vocabulary.
                Value::Array(_) if ["bad_words_ids", "forced_decoder_ids"].contains(&&**field) => {
                    *value = Value::Null
                }
                Value::Number(_)
                    if field.ends_with("_token_id") || field.ends_with("_token_index") =>
                {
                    *value = json!(self.roles.get(field).copied().or(new_id(value)))
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_that_holds_ids_follows_the_new_vocabulary() {
        let ids = IdMap {
            vocab_size: 9,
            new_ids: [(10, 1), (20, 2)].into(),
            roles: [("eos_token_id".into(), 7)].into(),
        };
        let mut config = json!({
            "text_config": {"vocab_size": 50, "eos_token_id": [10, 30]},
            "eos_token_id": 10, "bos_token_id": 20, "pad_token_id": 30, "image_token_index": 10,
            "begin_suppress_tokens": [30, 20], "bad_words_ids": [[10, 20]], "hidden_size": 10,
        });
        ids.update(&mut config);
        let expected = json!({
            "text_config": {"vocab_size": 9, "eos_token_id": [7, 1]},
            "eos_token_id": 7, "bos_token_id": 2, "pad_token_id": null, "image_token_index": 1,
            "begin_suppress_tokens": [2], "bad_words_ids": null, "hidden_size": 10,
        });
        assert_eq!(config, expected);

        let is_allowed = |kind, pad| {
            ids.check_positions(&json!({"model_type": kind, "pad_token_id": pad})).is_ok()
        };
        assert_eq!([is_allowed("roberta", 10), is_allowed("bert", 10)], [false, true]);
    }
}

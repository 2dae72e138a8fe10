//! Tells a tokenizer's format from its contents, converts it, and reads the files beside it.

use std::borrow::Cow;
use std::collections::HashSet;

use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::builder::{Converted, added_token};
use super::folder::{CONFIG_FILES, TEMPLATE_FILE, TEMPLATE_FOLDER, TIKTOKEN_FILE, TokenizerFolder};
use super::{invalid, sentencepiece, tekken, tiktoken, version2};
use crate::error::{Code, Result};
use crate::tokenizer::{Roles, TokenizerFiles, TokenizerInfo};

fn text_of(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(bytes);
    (!has_errors).then_some(text)
}

impl TokenizerFolder {
    /// Converts and checks the tokenizer. The `named` roles override those that the files give.
    pub fn import(
        self,
        named: Roles,
        warnings: &mut Vec<String>,
    ) -> Result<(TokenizerFiles, TokenizerInfo)> {
        let mut configs = self.configs(warnings);
        let text = text_of(&self.model);
        let json = match self.convert(text.as_deref(), &configs, warnings)? {
            Some(Converted { mut file, config }) => {
                add_configured_tokens(&mut file, &configs);
                configs.push(config);
                serde_json::to_vec(&file)?
            }
            None => text.unwrap_or_default().into_owned().into(),
        };
        TokenizerFiles::import(json, named, &configs, warnings)
    }

    /// Returns `None` for a text that needs no conversion, or that is in no other known format.
    fn convert(
        &self,
        text: Option<&str>,
        configs: &[Value],
        warnings: &mut Vec<String>,
    ) -> Result<Option<Converted>> {
        #[derive(Default, Deserialize)]
        struct Outline {
            version: Option<String>,
            config: Option<IgnoredAny>,
            vocab: Option<IgnoredAny>,
        }

        let tiktoken::Settings { pat_str, special_tokens } = self.tiktoken.clone();
        if let Some(text) = text.filter(|text| tiktoken::is_rank_file(text)) {
            let beside =
                self.beside.get(TIKTOKEN_FILE).map(|bytes| text_of(bytes).unwrap_or_default());
            let beside: tiktoken::Settings =
                serde_json::from_str(beside.as_deref().unwrap_or("{}")).map_err(|error| {
                    invalid(format!("`{TIKTOKEN_FILE}` cannot be read: {error}."))
                })?;
            let pat_str = pat_str.or(beside.pat_str);
            let special_tokens = special_tokens.or(beside.special_tokens);
            return tiktoken::convert(text, tiktoken::Settings { pat_str, special_tokens })
                .map(Some);
        } else if pat_str.is_some() || special_tokens.is_some() {
            let detail = "`pattern` and `special_tokens` are only for a tiktoken rank file, and \
                          this file's first line is not a token in base64 and its rank.";
            return Err(Code::InvalidRequest.error(detail));
        } else if sentencepiece::is_model(&self.model) {
            return sentencepiece::convert(&self.model, configs, warnings).map(Some);
        }
        let text = text.ok_or_else(|| {
            Code::MalformedRequest.error(
                "The file is not UTF-8, a tar or a SentencePiece model. If it is text, save it \
                 as UTF-8.",
            )
        })?;
        match serde_json::from_str(text).unwrap_or_default() {
            Outline { config: Some(_), vocab: Some(_), .. } => tekken::convert(text).map(Some),
            Outline { version: Some(version), .. } if version == "2.0" => {
                version2::convert(text).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Returns the files beside the model as configurations, in order of precedence.
    fn configs(&self, warnings: &mut Vec<String>) -> Vec<Value> {
        let mut configs = Vec::new();
        for name in CONFIG_FILES {
            let Some(bytes) = self.beside.get(name) else { continue };
            let config = text_of(bytes).and_then(|text| match name {
                TEMPLATE_FILE => Some(json!({"chat_template": self.templates(&text)})),
                // Python writes `Infinity` and `NaN`, although they are not JSON.
                _ => serde_json::from_str(&text)
                    .or_else(|_| {
                        serde_json::from_str(
                            &text.replace(": Infinity", ": null").replace(": NaN", ": null"),
                        )
                    })
                    .ok(),
            });
            match config {
                Some(config) => configs.push(config),
                None => {
                    warnings.push(format!("`{name}` cannot be read, so its settings are lost."))
                }
            }
        }
        configs
    }

    /// Returns the `default` chat template, or a list of it and the others.
    fn templates(&self, default: &str) -> Value {
        // Python reads a template in text mode, which changes its line ends.
        let named =
            |name: &str, text: &str| json!({"name": name, "template": text.replace("\r\n", "\n")});
        let others = self.beside.iter().filter_map(|(path, bytes)| {
            let name =
                path.strip_prefix(TEMPLATE_FOLDER)?.strip_prefix('/')?.strip_suffix(".jinja")?;
            Some(named(name, &text_of(bytes)?))
        });
        let mut all = [named("default", default)].into_iter().chain(others).collect_vec();
        if all.len() == 1 { all[0]["template"].take() } else { all.into() }
    }
}

/// Adds the tokens that `transformers` keeps in its configuration, since a converted file has no
/// place for them.
fn add_configured_tokens(file: &mut Value, configs: &[Value]) {
    let known = file["added_tokens"].as_array().into_iter().flatten();
    let mut known: HashSet<_> =
        known.filter_map(|token| token["content"].as_str().map(String::from)).collect();
    let listed = configs.iter().find_map(|config| config["added_tokens_decoder"].as_object());
    let listed = listed
        .into_iter()
        .flatten()
        .filter_map(|(id, token)| Some((id.parse::<usize>().ok()?, token)));
    for (id, token) in listed.sorted_by_key(|(id, _)| *id) {
        let content = token["content"].as_str().filter(|content| known.insert(content.to_string()));
        let Some((added, content)) = file["added_tokens"].as_array_mut().zip(content) else {
            continue;
        };
        let mut entry = added_token(id, content, token["special"] == true);
        for flag in ["single_word", "lstrip", "rstrip", "normalized"] {
            entry[flag] = json!(token[flag] == true);
        }
        added.push(entry);
        // Only a token of the model keeps its id after a gap.
        if let Some(vocab) = file["model"]["vocab"].as_object_mut() {
            vocab.entry(content).or_insert(json!(id));
        }
    }
}

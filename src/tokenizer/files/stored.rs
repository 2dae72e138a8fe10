//! A tokenizer as it is stored and served: the two files that `AutoTokenizer` opens.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::hf_wrapper;
use super::regex_guard::RegexGuards;
use super::roles::{CONFIG_FILE, Roles};
use super::vocabulary::MAX_VOCAB_SIZE;
use crate::error::{Code, Result};
use crate::store::{FileEntry, NewObject, ObjectId, Store, sha256};
use crate::tokenizer::{BERT_TOKENS, EncoderKind, Tokenizer, Trainer, kept_settings};

pub const TOKENIZER_FILE: &str = "tokenizer.json";

/// The algorithm, size and special tokens of a tokenizer, as its files give them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TokenizerInfo {
    /// The algorithm is `bpe`, `unigram`, `wordpiece` or `wordlevel`.
    pub algorithm: String,
    /// The size of the vocabulary, special tokens included. It is one more than the highest id.
    pub vocab_size: usize,
    pub special_tokens: Vec<String>,
    pub eos_token: Option<String>,
    pub pad_token: Option<String>,
    pub bos_token: Option<String>,
    /// The encoder that serves it. In a list, it is null for a tokenizer that version 0.1 stored.
    pub encoder: Option<EncoderKind>,
    /// Why it needs the slow encoder.
    pub encoder_reason: Option<String>,
}

impl TokenizerInfo {
    pub fn set_encoder(&mut self, tokenizer: &Tokenizer) {
        let (kind, reason) = tokenizer.encoder_kind();
        self.encoder = Some(kind);
        self.encoder_reason = reason;
    }
}

pub struct TokenizerFiles {
    pub json: Vec<u8>,
    pub roles: Roles,
    /// Holds what only other programs use, such as `mask_token` and `chat_template`.
    pub settings: Map<String, Value>,
}

impl TokenizerFiles {
    /// Checks a file that we did not train. The `named` roles must be in its vocabulary. `configs`
    /// give the other roles and settings, and a token of theirs that is not in it is ignored.
    pub fn import(
        json: Vec<u8>,
        named: Roles,
        configs: &[Value],
        warnings: &mut Vec<String>,
    ) -> Result<(Self, TokenizerInfo)> {
        let tokenizer = hf_wrapper::load(&json, true)?;
        let unreadable =
            |error| Code::InvalidTokenizer.error(format!("The file cannot be read: {error}."));
        RegexGuards::new(&serde_json::from_slice(&json).map_err(unreadable)?)?;
        if let Some(id) = tokenizer.get_vocab(true).into_values().duplicates().min() {
            return Err(Code::InvalidTokenizer.error(format!("Several tokens have the id {id}.")));
        }
        let vocab_size = hf_wrapper::id_limit(&tokenizer);
        if !(1..=MAX_VOCAB_SIZE).contains(&vocab_size) {
            let detail = format!(
                "A vocabulary needs from 1 to {MAX_VOCAB_SIZE} ids, and this has {vocab_size}."
            );
            return Err(Code::InvalidTokenizer.error(detail));
        }
        if let Some((role, token)) =
            named.named().find(|(_, token)| tokenizer.token_to_id(token).is_none())
        {
            return Err(Code::InvalidRequest
                .error(format!("`{role}` is `{token}`, which is not in the vocabulary.")));
        }
        let mut added: Vec<_> = tokenizer.get_added_tokens_decoder().into_iter().collect();
        added.sort_by_key(|(id, _)| *id);
        let special_tokens: Vec<_> =
            added.into_iter().filter(|(_, t)| t.special).map(|(_, t)| t.content).collect();

        let known =
            |token: Option<String>| token.filter(|token| tokenizer.token_to_id(token).is_some());
        let suggested = Roles::suggested(configs, &tokenizer);
        let sole_special = (special_tokens.len() == 1).then(|| special_tokens[0].clone());
        let is_only_unknown = |token: &String| {
            configs
                .iter()
                .any(|config| config["unk_token"] == **token && config["eos_token"] != **token)
        };
        let sole_special = sole_special.filter(|token| !is_only_unknown(token));
        let roles = named.or(Roles {
            eos_token: known(suggested.eos_token).or(sole_special),
            pad_token: known(suggested.pad_token),
            bos_token: known(suggested.bos_token),
        });
        if roles.eos_token.is_none() {
            warnings
                .push("The tokenizer has no EOS token, so `pack` will need `eos_token`.".into());
        }
        let algorithm = match tokenizer.get_model() {
            tokenizers::ModelWrapper::BPE(_) => "bpe",
            tokenizers::ModelWrapper::Unigram(_) => "unigram",
            tokenizers::ModelWrapper::WordPiece(_) => "wordpiece",
            tokenizers::ModelWrapper::WordLevel(_) => "wordlevel",
        };
        let mut settings = bert_roles(&special_tokens);
        settings.extend(kept_settings(configs, |token| tokenizer.token_to_id(token).is_some()));
        drop(tokenizer);
        let files = Self { json: without_call_settings(json, warnings)?, roles, settings };
        let mut info = files.info(algorithm, vocab_size, special_tokens);
        info.set_encoder(&Tokenizer::load(files.json.clone())?);
        Ok((files, info))
    }

    /// Makes the files of a tokenizer that we trained.
    pub fn trained(json: Vec<u8>, trainer: &Trainer, vocab_size: usize) -> (Self, TokenizerInfo) {
        let files =
            Self { json, roles: trainer.roles(), settings: bert_roles(&trainer.special_tokens) };
        let algorithm = json!(trainer.algorithm);
        let info = files.info(
            algorithm.as_str().expect("a variant is a string"),
            vocab_size,
            trainer.special_tokens.clone(),
        );
        (files, info)
    }

    fn info(
        &self,
        algorithm: &str,
        vocab_size: usize,
        special_tokens: Vec<String>,
    ) -> TokenizerInfo {
        let Roles { eos_token, pad_token, bos_token } = self.roles.clone();
        TokenizerInfo {
            algorithm: algorithm.into(),
            vocab_size,
            special_tokens,
            eos_token,
            pad_token,
            bos_token,
            encoder: Some(EncoderKind::Fast),
            encoder_reason: None,
        }
    }

    pub fn read(store: &Store, object: &ObjectId) -> Result<Self> {
        let config: Value = store.read_json(&object.path(CONFIG_FILE))?;
        let json = store.read(&object.path(TOKENIZER_FILE))?;
        Ok(Self {
            json,
            roles: Roles::read(store, object)?,
            settings: kept_settings(&[config], |_| true),
        })
    }

    /// Returns the files that version 0.1 made of the same import, when it kept fewer settings.
    pub fn as_first_released(&self, info: &TokenizerInfo) -> Self {
        let settings = bert_roles(&info.special_tokens);
        Self { json: self.json.clone(), roles: self.roles.clone(), settings }
    }

    /// Returns a tar of both files.
    pub fn archive(&self) -> Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        for (name, bytes) in
            [(TOKENIZER_FILE, &self.json), (CONFIG_FILE, &serde_json::to_vec(&self.config())?)]
        {
            let mut header = tar::Header::new_ustar();
            header.set_size(bytes.len() as u64);
            archive.append_data(&mut header, name, &bytes[..])?;
        }
        Ok(archive.into_inner()?)
    }

    /// Returns the contents of `tokenizer_config.json`.
    pub fn config(&self) -> Value {
        // A model's own class would rebuild the tokenizer its own way, and change the ids.
        let mut config = json!({
            "tokenizer_class": "PreTrainedTokenizerFast",
            "clean_up_tokenization_spaces": false,
        });
        self.roles.named().for_each(|(role, token)| config[role] = token.into());
        self.settings.iter().for_each(|(name, value)| config[name] = value.clone());
        config
    }

    /// Returns the fingerprint that [`Self::write`] would give without a prefix.
    pub fn fingerprint(&self) -> String {
        let config = format!("{:#}\n", self.config());
        let files = [(TOKENIZER_FILE, &self.json[..]), (CONFIG_FILE, config.as_bytes())];
        let entry = |(path, bytes): (&str, &[u8])| FileEntry {
            path: path.into(),
            bytes: bytes.len() as u64,
            sha256: sha256(bytes),
        };
        FileEntry::fingerprint(&files.map(entry))
    }

    /// Writes both files, with `prefix` before their names.
    pub fn write(&self, object: &mut NewObject, prefix: &str) -> Result<Vec<FileEntry>> {
        Ok(vec![
            object.write(&format!("{prefix}{TOKENIZER_FILE}"), &self.json)?,
            object.write_json(&format!("{prefix}{CONFIG_FILE}"), &self.config())?,
        ])
    }
}

/// Returns the roles of BERT's special tokens other than pad, if `special_tokens` has them all.
fn bert_roles(special_tokens: &[String]) -> Map<String, Value> {
    let is_bert =
        BERT_TOKENS.iter().all(|(_, token)| special_tokens.iter().any(|special| special == token));
    BERT_TOKENS[1..]
        .iter()
        .filter(|_| is_bert)
        .map(|(role, token)| (role.to_string(), json!(token)))
        .collect()
}

/// Clears padding, truncation and dropout, which would make the ids padded, partial or random. A
/// file with none of them is kept byte for byte.
fn without_call_settings(json: Vec<u8>, warnings: &mut Vec<String>) -> Result<Vec<u8>> {
    let mut file: Value = serde_json::from_slice(&json)?;
    let before = warnings.len();
    for (setting, pointer) in
        [("padding", "/padding"), ("truncation", "/truncation"), ("dropout", "/model/dropout")]
    {
        if file.pointer_mut(pointer).is_some_and(|value| !value.take().is_null()) {
            warnings.push(format!(
                "The file's {setting} setting was cleared, so that ids are those of the whole text."
            ));
        }
    }
    Ok(if warnings.len() == before { json } else { serde_json::to_vec(&file)? })
}

//! Exports a tokenizer in the file formats of other libraries. An export that would give different
//! ids there is refused.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::Vocabulary;
use super::schema::{File, steps};
use crate::error::{Code, Error, Result};
use crate::tokenizer::split::{GPT2, WELL_KNOWN};
use crate::tokenizer::{Ids, Tokenizer};

pub const EXPORTS: [&str; 5] =
    ["tokenizer.tiktoken", "tiktoken.json", "vocab.json", "merges.txt", "vocab.txt"];

struct Export<'a> {
    name: &'a str,
    tokenizer: &'a Tokenizer,
    file: File<'a>,
    vocabulary: &'a Vocabulary,
}

impl Tokenizer {
    /// Returns the contents of `name`, which is one of [`EXPORTS`]. `model_only` says that the
    /// reader of `vocab.json` and `merges.txt` brings the right pre-tokenizer itself.
    pub fn export(&self, name: &str, model_only: bool) -> Result<String> {
        let export =
            Export { name, tokenizer: self, file: self.file()?, vocabulary: self.vocabulary()? };
        let tokens = || export.vocabulary.iter();
        Ok(match name {
            "tokenizer.tiktoken" => export.tiktoken()?.0,
            "tiktoken.json" => {
                let specials = tokens()
                    .filter(|(_, token)| token.is_special)
                    .map(|(id, token)| (token.spelling.clone(), json!(id)));
                let (_, pattern) = export.tiktoken()?;
                let specials: Map<_, _> = specials.collect();
                format!("{:#}\n", json!({"pat_str": pattern, "special_tokens": specials}))
            }
            "vocab.json" => {
                export.gpt2_merges(model_only)?;
                format!(
                    "{}\n",
                    Value::Object(
                        tokens().map(|(id, token)| (token.spelling.clone(), json!(id))).collect()
                    )
                )
            }
            "merges.txt" => {
                let lines = export
                    .gpt2_merges(model_only)?
                    .into_iter()
                    .map(|(left, right)| format!("{left} {right}\n"));
                format!("#version: 0.2\n{}", lines.format(""))
            }
            "vocab.txt" => export.bert()?,
            other => return Err(Code::NotFound.error(format!("There is no export `{other}`."))),
        })
    }
}

impl Export<'_> {
    fn refusal(&self, reason: &str) -> Error {
        Code::InvalidTokenizer.error(format!(
            "`{}` could not give this tokenizer's ids: {reason}. Use `tokenizer.json`.",
            self.name
        ))
    }

    fn require(&self, holds: bool, or_else: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.refusal(or_else)) }
    }

    fn merges(&self) -> Result<Vec<(&str, &str)>> {
        let merges = self
            .file
            .model
            .merges()
            .filter(|_| self.vocabulary.is_byte_level && !self.file.model.has_affix());
        merges.ok_or_else(|| self.refusal("the format holds only byte-level BPE"))
    }

    /// Returns the one pattern that makes the pre-tokens. It fails if anything else touches the
    /// text, or if regex engines may read the pattern differently.
    fn pattern(&self) -> Result<&'static str> {
        self.require(self.file.normalizer.is_none(), "it has a normalizer")?;
        self.require(
            self.file.added_tokens.iter().all(|token| token.special),
            "it has added tokens that are not special",
        )?;
        let adds_space = |step: &&Value| step["add_prefix_space"] == true;
        self.require(
            !steps(&self.file.pre_tokenizer).iter().any(adds_space),
            "it adds a space before the text",
        )?;
        let known = match (self.tokenizer.takes_bytes(), &steps(&self.file.pre_tokenizer)[..]) {
            (true, [only]) => Some(if only["use_regex"] == false { r"[\s\S]+" } else { GPT2 }),
            (true, [split, last]) if last["use_regex"] == false => {
                WELL_KNOWN.into_iter().find(|pattern| split["pattern"]["Regex"] == *pattern)
            }
            _ => None,
        };
        known.ok_or_else(|| {
            self.refusal("its pre-tokenizer is not one of the well-known patterns alone")
        })
    }

    /// Returns the contents of the ranks file, and the pattern.
    fn tiktoken(&self) -> Result<(String, &'static str)> {
        let merges = self.merges()?;
        let pattern = self.pattern()?;
        let made: Vec<_> = merges
            .iter()
            .map(|(left, right)| self.tokenizer.token_id(&format!("{left}{right}")))
            .try_collect()?;
        self.require(
            made.is_sorted(),
            "tiktoken merges in the order of the ids, and this does not",
        )?;
        self.require(
            self.vocabulary.plain().filter(|(_, token)| token.bytes.len() == 1).count() == 256,
            "some bytes are no token",
        )?;
        let mut ranks = String::new();
        let mut ids = Ids::new(self.tokenizer.id_type());
        for (id, token) in self.vocabulary.plain() {
            let is_made = token.bytes.len() == 1 || made.binary_search(&Some(id)).is_ok();
            self.require(
                is_made || self.file.model.ignore_merges != Some(true),
                "it has tokens that no merge makes",
            )?;
            ids.clear();
            self.tokenizer.encode_pre_token(&token.bytes, &mut ids)?;
            // tiktoken would emit a token that the merges never reach.
            if ids.to_vec() == [id] {
                ranks += &format!("{} {id}\n", BASE64_STANDARD.encode(&token.bytes));
            }
        }
        Ok((ranks, pattern))
    }

    fn gpt2_merges(&self, model_only: bool) -> Result<Vec<(&str, &str)>> {
        let merges = self.merges()?;
        self.require(
            self.file.model.ignore_merges != Some(true),
            "it skips the merges for whole words",
        )?;
        self.require(
            merges.iter().all(|(left, _)| !left.starts_with("#version")),
            "a merge would be read as the header",
        )?;
        self.require(
            model_only || self.pattern().is_ok_and(|pattern| pattern == GPT2),
            "its readers cut text as GPT-2 does, and this tokenizer does not (if yours takes a \
             pre-tokenizer, add `?model_only=true`)",
        )?;
        Ok(merges)
    }

    fn bert(&self) -> Result<String> {
        let is_bert = self.file.model.continuing_subword_prefix.as_deref() == Some("##")
            && self.file.model.merges().is_none()
            && self.file.pre_tokenizer["type"] == "BertPreTokenizer"
            && self
                .file
                .normalizer
                .as_ref()
                .is_some_and(|normalizer| normalizer["type"] == "BertNormalizer");
        self.require(
            is_bert,
            "the format holds only WordPiece with BERT's normalizer and pre-tokenizer",
        )?;
        let is_line = |token: &str| !token.contains('\n') && token.trim_end() == token;
        let lines = self
            .vocabulary
            .iter()
            .map(|(_, token)| &*token.spelling)
            .filter(|token| is_line(token))
            .collect_vec();
        self.require(
            lines.len() == self.tokenizer.id_limit(),
            "a token's id is its line, and some id has no token that fits on one",
        )?;
        Ok(lines.join("\n") + "\n")
    }
}

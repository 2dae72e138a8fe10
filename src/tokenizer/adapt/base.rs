//! The base is the existing BPE tokenizer that is extended or pruned.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::error::{Code, Result};
use crate::tokenizer::files::fallback_byte;
use crate::tokenizer::split::{Scratch, Span};
use crate::tokenizer::{PreTokens, Token, Tokenizer, Trained};

/// SentencePiece writes a space as this character.
pub(super) const SPACE: char = '▁';

pub struct Base {
    pub(super) tokenizer: Tokenizer,
    /// A base that is not byte-level has characters as its alphabet, and falls back to bytes.
    pub(super) is_byte_level: bool,
    pub(super) merges: Vec<(String, String)>,
}

impl Base {
    pub fn open(json: Vec<u8>) -> Result<Self> {
        let tokenizer = Tokenizer::load(json)?;
        let file = tokenizer.file()?;
        let is_byte_level = tokenizer.vocabulary()?.is_byte_level;
        let reason = match file.model.merges() {
            None => "it is not BPE, so it has no merges to continue from",
            Some(_) if file.model.has_affix() => "its tokens mark where a word continues or ends",
            Some(_) if !is_byte_level && file.model.byte_fallback != Some(true) => {
                "it neither is byte-level nor has byte fallback, so some text would be unknown \
                 to it"
            }
            Some(merges) => {
                let merges =
                    merges.into_iter().map(|(left, right)| (left.into(), right.into())).collect();
                return Ok(Self { tokenizer, is_byte_level, merges });
            }
        };
        Err(Code::InvalidTokenizer.error(format!(
            "The base cannot be adapted: {reason}. Use a byte-level BPE, as GPT-2 has, or one with \
             byte fallback, as Llama 2 has."
        )))
    }

    /// Returns whether `token` must survive pruning, so that every text can still be encoded and
    /// added tokens keep working.
    pub(super) fn is_essential(&self, id: u32, token: &Token) -> Result<bool> {
        let is_unit = match self.is_byte_level {
            true => token.bytes.len() == 1,
            false => fallback_byte(&token.spelling).is_some() || token.spelling.chars().eq([SPACE]),
        };
        Ok(is_unit || token.is_added || self.tokenizer.vocabulary()?.unknown == Some(id))
    }

    pub fn pre_tokens(&self) -> PreTokens<'_> {
        let mut scratch = Scratch::default();
        Box::new(move |text, sink| {
            let mut outcome = Ok(());
            self.tokenizer.pre_tokens(text, &mut scratch, &mut |pre_token| {
                let pre_token =
                    str::from_utf8(pre_token).expect("BPE's pre-tokens are whole characters");
                let spans = match self.is_byte_level {
                    true => &[Span::new(0, pre_token.len() as u32)][..],
                    false => &words(pre_token),
                };
                outcome = outcome.clone().and_then(|()| sink(pre_token, spans));
            })?;
            outcome
        })
    }

    /// Returns each id and its token as the file spells it.
    pub(super) fn spellings(&self) -> Result<BTreeMap<u32, String>> {
        Ok(self
            .tokenizer
            .vocabulary()?
            .iter()
            .map(|(id, token)| (id, token.spelling.clone()))
            .collect())
    }

    /// Returns the base's file with other tokens and merges. Added tokens go in the model too,
    /// since the library would otherwise number them after it.
    pub(super) fn rewrite(
        &self,
        tokens: &BTreeMap<u32, String>,
        merges: &[(String, String)],
    ) -> Result<Trained> {
        let vocab: Map<_, _> =
            tokens.iter().map(|(id, token)| (token.clone(), json!(id))).collect();
        let mut file: Value = serde_json::from_slice(self.tokenizer.json())?;
        renumber(&mut file["post_processor"], &vocab);
        for token in
            file.get_mut("added_tokens").and_then(Value::as_array_mut).into_iter().flatten()
        {
            token["id"] = id_of(&token["content"], &vocab);
        }
        file["model"]["vocab"] = vocab.into();
        file["model"]["merges"] = json!(merges);
        let vocab_size = tokens.last_key_value().map_or(0, |(id, _)| *id as usize + 1);
        Ok(Trained { json: format!("{file:#}\n").into_bytes(), vocab_size })
    }
}

fn id_of(token: &Value, vocab: &Map<String, Value>) -> Value {
    token.as_str().and_then(|token| vocab.get(token)).cloned().unwrap_or_default()
}

/// Updates the ids of the tokens that a post-processor adds.
fn renumber(processor: &mut Value, vocab: &Map<String, Value>) {
    for (field, value) in processor.as_object_mut().into_iter().flatten() {
        match (&**field, value) {
            ("processors", Value::Array(inner)) => {
                inner.iter_mut().for_each(|inner| renumber(inner, vocab))
            }
            ("sep" | "cls", Value::Array(pair)) if pair.len() == 2 => {
                pair[1] = id_of(&pair[0], vocab)
            }
            ("special_tokens", Value::Object(specials)) => {
                specials.values_mut().for_each(|special| {
                    special["ids"] = special["tokens"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .map(|token| id_of(token, vocab))
                        .collect();
                })
            }
            _ => {}
        }
    }
}

/// Cuts `text` before each space that follows other text. SentencePiece learns no token across such
/// a place, though its file does not cut there.
fn words(text: &str) -> Vec<Span> {
    let starts = text
        .match_indices(SPACE)
        .map(|(at, _)| at)
        .filter(|at| *at > 0 && !text[..*at].ends_with(SPACE));
    let span = |start: &mut u32, end: usize| {
        Some(Span::new(std::mem::replace(start, end as u32), end as u32))
    };
    starts.chain([text.len()]).scan(0, span).filter(|span| span.start < span.end).collect()
}

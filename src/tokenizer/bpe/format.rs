//! Byte-level BPE in `tokenizer.json`: writing ours, and recognising anyone's.

use std::borrow::Cow;

use hashbrown::HashMap;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Trained;
use super::model::{Model, Rule};
use crate::tokenizer::alphabet::{byte_of, spell, stand_in, unspell};
use crate::tokenizer::pre_tokenizer::GPT2;
use crate::tokenizer::split::{Cut, Splitter};

impl Trained<'_> {
    /// The tokenizer in the file format of `tokenizers` 0.23.
    pub fn to_json(&self) -> Vec<u8> {
        let specials = &self.trainer.special_tokens;
        let spelled: Vec<String> = self.symbols.iter().map(|bytes| spell(bytes)).collect();
        let vocab: Map<_, _> =
            specials.iter().chain(&spelled).cloned().zip((0..).map(Value::from)).collect();
        let merges: Vec<_> = self
            .merges
            .iter()
            .map(|&(l, r)| [&spelled[l as usize], &spelled[r as usize]])
            .collect();
        let added_tokens = specials.iter().enumerate().map(|(id, content)| {
            json!({"id": id, "content": content, "single_word": false, "lstrip": false,
                   "rstrip": false, "normalized": false, "special": true})
        });
        let byte_level = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false});
        let pre_tokenizer = match self.trainer.pre_tokenizer.pattern() {
            Some(pattern) => json!({"type": "Sequence", "pretokenizers": [
                {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false},
                byte_level,
            ]}),
            None => byte_level.clone(),
        };
        let file = json!({
            "version": "1.0", "truncation": null, "padding": null,
            "added_tokens": added_tokens.collect::<Vec<_>>(),
            "normalizer": null, "pre_tokenizer": pre_tokenizer, "post_processor": null, "decoder": byte_level,
            "model": {
                "type": "BPE", "dropout": null, "unk_token": null, "continuing_subword_prefix": null,
                "end_of_word_suffix": null, "fuse_unk": false, "byte_fallback": false,
                "ignore_merges": false, "vocab": vocab, "merges": merges,
            },
        });
        format!("{file:#}\n").into_bytes()
    }
}

/// What our encoder needs of a file.
pub struct Loaded {
    pub model: Model,
    pub splitter: Splitter,
    pub normalizer: Option<Value>,
    pub added_tokens: Vec<AddedToken>,
    /// Each token as the file spells it.
    pub vocab: HashMap<Box<str>, u32>,
}

#[derive(Deserialize)]
pub struct AddedToken {
    pub content: String,
    pub special: bool,
}

#[derive(Deserialize)]
struct File<'a> {
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    normalizer: Option<Value>,
    pre_tokenizer: Value,
    #[serde(borrow)]
    model: Bpe<'a>,
}

#[derive(Deserialize)]
struct Bpe<'a> {
    r#type: Option<String>,
    unk_token: Option<String>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    byte_fallback: Option<bool>,
    ignore_merges: Option<bool>,
    vocab: HashMap<Box<str>, u32>,
    #[serde(borrow)]
    merges: Vec<MergeText<'a>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum MergeText<'a> {
    Line(#[serde(borrow)] Cow<'a, str>),
    Pair(#[serde(borrow)] Cow<'a, str>, #[serde(borrow)] Cow<'a, str>),
}

/// Reads `json` if it is a byte-level BPE whose ids we can reproduce exactly.
pub fn load(json: &[u8]) -> Option<Loaded> {
    let File { added_tokens, normalizer, pre_tokenizer, model: bpe } =
        serde_json::from_slice(json).ok()?;
    let splitter = splitter(&pre_tokenizer)?;
    let id = |token: &str| bpe.vocab.get(token).copied();
    let byte_ids = std::array::from_fn(|byte| id(stand_in(byte as u8).encode_utf8(&mut [0; 4])));
    let has_affix = [&bpe.continuing_subword_prefix, &bpe.end_of_word_suffix]
        .into_iter()
        .any(|affix| affix.as_ref().is_some_and(|affix| !affix.is_empty()));
    let needs_fallback =
        byte_ids.contains(&None) && (bpe.unk_token.is_some() || bpe.byte_fallback == Some(true));
    if bpe.r#type.as_ref().is_some_and(|kind| kind != "BPE") || has_affix || needs_fallback {
        return None;
    }

    let (mut rules, mut joined) = (Vec::with_capacity(bpe.merges.len()), String::new());
    for merge in &bpe.merges {
        let (left, right) = match merge {
            MergeText::Line(line) if line.starts_with("#version") => continue,
            MergeText::Line(line) => line.split_once(' ')?,
            MergeText::Pair(left, right) => (&**left, &**right),
        };
        joined.clear();
        joined.extend([left, right]);
        let seam = [left.chars().next_back()?, right.chars().next()?];
        // A merge of characters that stand for no byte can never apply.
        if let [Some(last), Some(first)] = seam.map(byte_of) {
            rules.push(Rule {
                left: id(left)?,
                right: id(right)?,
                merged: id(&joined)?,
                seam: [last, first],
            });
        }
    }
    let whole = match bpe.ignore_merges {
        Some(true) => {
            bpe.vocab.iter().filter_map(|(token, &id)| Some((unspell(token)?, id))).collect()
        }
        _ => HashMap::new(),
    };
    let model = Model::new(byte_ids, &rules, whole);
    Some(Loaded { model, splitter, normalizer, added_tokens, vocab: bpe.vocab })
}

/// The cuts of a pre-tokenizer that isolates matches or digits and ends in `ByteLevel`.
fn splitter(pre_tokenizer: &Value) -> Option<Splitter> {
    let steps = pre_tokenizer["pretokenizers"]
        .as_array()
        .map_or(std::slice::from_ref(pre_tokenizer), Vec::as_slice);
    let (last, earlier) = steps.split_last()?;
    if last["type"] != "ByteLevel" || last["add_prefix_space"] != false {
        return None;
    }
    let cut = |step: &Value| match step["type"].as_str()? {
        "Split" if step["behavior"] == "Isolated" => {
            Cut::pattern(step["pattern"]["Regex"].as_str()?).ok()
        }
        "Digits" => Some(Cut::Digits { individual: step["individual_digits"].as_bool()? }),
        _ => None,
    };
    let mut cuts = earlier.iter().map(cut).collect::<Option<Vec<_>>>()?;
    if last["use_regex"] != false {
        cuts.push(Cut::pattern(GPT2).ok()?);
    }
    Some(Splitter::chain(cuts))
}

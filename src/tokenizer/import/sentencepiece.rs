//! Converts SentencePiece's `.model` files, which are protocol buffers.

use std::cmp::Reverse;

use base64::prelude::{BASE64_STANDARD, Engine};
use hashbrown::HashMap;
use itertools::Itertools;
use prost::Message;
use serde_json::{Value, json};

use super::builder::{self, Converted, added_token, framing};
use super::invalid;
use super::ranks::last_merge;
use crate::error::Result;
use crate::tokenizer::files::byte_level::sequence;

const UNIGRAM: i32 = 1;
const BPE: i32 = 2;

const NORMAL: i32 = 1;
const UNKNOWN: i32 = 2;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;
const UNUSED: i32 = 5;

/// These four messages have only the fields that encoding depends on.
#[derive(Message)]
pub struct Model {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<Piece>,
    #[prost(message, optional, tag = "2")]
    trainer: Option<TrainerSpec>,
    #[prost(message, optional, tag = "3")]
    normalizer: Option<NormalizerSpec>,
}

#[derive(Message)]
struct Piece {
    #[prost(string, tag = "1")]
    text: String,
    #[prost(float, tag = "2")]
    score: f32,
    #[prost(int32, optional, tag = "3", default = "1")]
    kind: Option<i32>,
}

#[derive(Message)]
struct TrainerSpec {
    #[prost(int32, optional, tag = "3", default = "1")]
    model_type: Option<i32>,
    #[prost(bool, tag = "24")]
    treat_whitespace_as_suffix: bool,
    #[prost(bool, tag = "35")]
    byte_fallback: bool,
    #[prost(string, optional, tag = "46", default = "<s>")]
    bos_piece: Option<String>,
    #[prost(string, optional, tag = "47", default = "</s>")]
    eos_piece: Option<String>,
    #[prost(string, optional, tag = "48", default = "<pad>")]
    pad_piece: Option<String>,
}

#[derive(Message)]
struct NormalizerSpec {
    #[prost(bytes = "vec", tag = "2")]
    precompiled_charsmap: Vec<u8>,
    #[prost(bool, optional, tag = "3", default = "true")]
    add_dummy_prefix: Option<bool>,
    #[prost(bool, optional, tag = "4", default = "true")]
    remove_extra_whitespaces: Option<bool>,
    #[prost(bool, optional, tag = "5", default = "true")]
    escape_whitespaces: Option<bool>,
}

/// Every model begins with its first piece, which has a text and then a score.
pub fn is_model(bytes: &[u8]) -> bool {
    let [0x0a, _, 0x0a, length, rest @ ..] = bytes else { return false };
    rest.get(usize::from(*length)) == Some(&0x15)
}

fn replace(pattern: Value, content: &str) -> Value {
    json!({"type": "Replace", "pattern": pattern, "content": content})
}

pub fn convert(bytes: &[u8], configs: &[Value], warnings: &mut Vec<String>) -> Result<Converted> {
    let damaged = || invalid("The SentencePiece model is damaged or cut short.");
    let Model { pieces, trainer, normalizer } = Model::decode(bytes).map_err(|_| damaged())?;
    let (trainer, normalizer) = trainer.zip(normalizer).ok_or_else(damaged)?;
    let unsupported = [
        (![UNIGRAM, BPE].contains(&trainer.model_type()), "is neither BPE nor Unigram"),
        (trainer.treat_whitespace_as_suffix, "puts spaces after words"),
        (!normalizer.escape_whitespaces(), "does not write spaces as `▁`"),
        (pieces.iter().any(|piece| piece.kind() == UNUSED), "has pieces that are marked as unused"),
    ];
    if let Some((_, what)) = unsupported.into_iter().find(|(holds, _)| *holds) {
        return Err(invalid(format!(
            "The SentencePiece model {what}, and so cannot be converted."
        )));
    }
    let of_kind = |kind| pieces.iter().enumerate().filter(move |(_, piece)| piece.kind() == kind);
    let (unknown_id, unknown) = of_kind(UNKNOWN).next().ok_or_else(damaged)?;
    let is_bpe = trainer.model_type() == BPE;
    // BPE keeps a user's symbols whole, and Unigram only prefers them.
    let symbols = of_kind(USER_DEFINED).filter(|_| is_bpe).collect_vec();
    let added = of_kind(UNKNOWN).chain(of_kind(CONTROL)).chain(symbols.iter().copied());
    let added = added.sorted_by_key(|(id, _)| *id);
    let added = added.map(|(id, piece)| added_token(id, &piece.text, piece.kind() != USER_DEFINED));

    let model = if is_bpe { bpe(&pieces, &unknown.text)? } else { unigram(&pieces, unknown_id) };
    let mut file = builder::file(added.collect(), model);
    file["model"]["byte_fallback"] = json!(trainer.byte_fallback);
    let symbols = symbols.iter().map(|(_, piece)| &*piece.text).collect_vec();
    let mut steps = normalizers(&normalizer, &symbols);
    file["decoder"] = decoder(trainer.byte_fallback, normalizer.add_dummy_prefix());
    let spans_words = |piece: &Piece| piece.text.chars().skip(1).contains(&'▁');
    if !is_bpe && !pieces.iter().any(spans_words) {
        file["pre_tokenizer"] = json!({"type": "Metaspace", "replacement": "▁",
                                       "prepend_scheme": "never", "split": true});
    } else {
        steps.push(replace(json!({"String": " "}), "▁"));
    }
    file["normalizer"] = sequence("normalizers", steps);
    let added = |text: &str, setting: &str, default: bool| {
        let is_added =
            configs.iter().find_map(|config| config[setting].as_bool()).unwrap_or(default);
        let found = of_kind(CONTROL).find(|(_, piece)| is_added && piece.text == text);
        found.map(|(id, piece)| (&*piece.text, id))
    };
    file["post_processor"] = framing(
        added(trainer.bos_piece(), "add_bos_token", true),
        added(trainer.eos_piece(), "add_eos_token", false),
    );
    if !is_bpe || !normalizer.precompiled_charsmap.is_empty() {
        file["model"]["as_sentencepiece"] = json!(true);
        warnings.push(
            "The ids are those of `sentencepiece`. With the served `tokenizer.json`, \
             `transformers` may normalize or cut some words otherwise."
                .into(),
        );
    }
    let config = json!({
        "bos_token": trainer.bos_piece(), "eos_token": trainer.eos_piece(),
        "pad_token": trainer.pad_piece(), "unk_token": unknown.text,
    });
    Ok(Converted { file, config })
}

fn bpe(pieces: &[Piece], unknown: &str) -> Result<Value> {
    let normal = || pieces.iter().filter(|piece| piece.kind() == NORMAL);
    let ranks: HashMap<_, _> =
        normal().map(|piece| (piece.text.as_bytes(), -piece.score)).collect();
    // Of equal scores the leftmost wins, so a run of spaces grows from its start. The longer
    // token's merge must then come first.
    let in_order = normal().sorted_by_key(|piece| Reverse(piece.text.len()));
    let mut merges = Vec::new();
    for Piece { text, .. } in in_order.sorted_by(|a, b| b.score.total_cmp(&a.score)) {
        let cut = last_merge(text.as_bytes(), text.char_indices().map(|(at, _)| at), &ranks)?;
        merges.extend(cut.map(|at| json!([text[..at], text[at..]])));
    }
    let vocab = pieces.iter().enumerate().map(|(id, piece)| (piece.text.clone(), json!(id)));
    let mut model = builder::bpe(vocab.collect(), merges);
    model["unk_token"] = json!(unknown);
    model["fuse_unk"] = json!(true);
    Ok(model)
}

fn unigram(pieces: &[Piece], unknown_id: usize) -> Value {
    let score = |piece: &Piece| match piece.kind() {
        USER_DEFINED => 0.1 * (piece.text.len() as f64 - 1.0),
        _ => piece.score.into(),
    };
    let vocab = pieces.iter().map(|piece| json!([piece.text, score(piece)])).collect_vec();
    json!({"type": "Unigram", "unk_id": unknown_id, "vocab": vocab})
}

fn normalizers(spec: &NormalizerSpec, symbols: &[&str]) -> Vec<Value> {
    let mut steps = Vec::new();
    if !spec.precompiled_charsmap.is_empty() {
        let table = BASE64_STANDARD.encode(&spec.precompiled_charsmap);
        steps.push(json!({"type": "Precompiled", "precompiled_charsmap": table}));
    }
    if spec.remove_extra_whitespaces() {
        steps.push(replace(json!({"Regex": " {2,}"}), " "));
        steps.extend([r"\A ", r"[ ▁]{1,64}\z"].map(|edge| replace(json!({"Regex": edge}), "")));
    }
    if spec.add_dummy_prefix() {
        // The library normalizes an added token too, and with a prefix it would match only after
        // a space.
        let symbols = symbols.iter().map(|symbol| regex::escape(symbol)).join("|");
        steps.push(match symbols.is_empty() {
            true => json!({"type": "Prepend", "prepend": " "}),
            false => replace(json!({"Regex": format!(r"\A(?!(?:{symbols})\z)")}), " "),
        });
    }
    steps
}

fn decoder(has_bytes: bool, has_prefix: bool) -> Value {
    let mut steps = vec![replace(json!({"String": "▁"}), " ")];
    steps.extend(has_bytes.then(|| json!({"type": "ByteFallback"})));
    steps.push(json!({"type": "Fuse"}));
    steps.extend(
        has_prefix.then(|| json!({"type": "Strip", "content": " ", "start": 1, "stop": 0})),
    );
    sequence("decoders", steps)
}

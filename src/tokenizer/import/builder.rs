//! Builds the parts of a `tokenizer.json` that several conversions need.

use serde_json::{Map, Value, json};

/// Holds a converted file, and what its format said about the roles of its tokens.
pub struct Converted {
    pub file: Value,
    /// It has the fields of a `tokenizer_config.json`.
    pub config: Value,
}

pub fn added_token(id: usize, content: &str, special: bool) -> Value {
    json!({"id": id, "content": content, "single_word": false, "lstrip": false, "rstrip": false,
           "normalized": !special, "special": special})
}

pub fn bpe(vocab: Map<String, Value>, merges: Vec<Value>) -> Value {
    json!({"type": "BPE", "dropout": null, "unk_token": null, "continuing_subword_prefix": null,
           "end_of_word_suffix": null, "fuse_unk": false, "byte_fallback": false,
           "ignore_merges": false, "vocab": vocab, "merges": merges})
}

/// Returns a file that has only its added tokens and its model so far.
pub fn file(added_tokens: Vec<Value>, model: Value) -> Value {
    json!({"version": "1.0", "truncation": null, "padding": null, "added_tokens": added_tokens,
           "normalizer": null, "pre_tokenizer": null, "post_processor": null, "decoder": null,
           "model": model})
}

/// Returns a post-processor that puts `bos` before each text, and `eos` after it. Each is a token
/// and its id.
pub fn framing(bos: Option<(&str, usize)>, eos: Option<(&str, usize)>) -> Value {
    let framed = |text: &str, type_id: u32| {
        let special = |(token, _)| json!({"SpecialToken": {"id": token, "type_id": type_id}});
        let text = json!({"Sequence": {"id": text, "type_id": type_id}});
        [bos.map(special), Some(text), eos.map(special)].into_iter().flatten().collect::<Vec<_>>()
    };
    let entry = |(token, id): (&str, usize)| {
        (token.into(), json!({"id": token, "ids": [id], "tokens": [token]}))
    };
    let specials: Map<_, _> = bos.into_iter().chain(eos).map(entry).collect();
    let pair = [framed("A", 0), framed("B", 1)].concat();
    json!({"type": "TemplateProcessing", "single": framed("A", 0), "pair": pair,
           "special_tokens": specials})
}

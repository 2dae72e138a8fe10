//! Compares the fast path with the library on small files of each family.

use itertools::Itertools;
use proptest::prelude::*;
use serde_json::{Map, Value, json};

use crate::testing::{seeded, tricky_text};
use crate::tokenizer::files::byte_level::{byte_level, prefix_space};
use crate::tokenizer::split::GPT4;
use crate::tokenizer::tests::{REAL_TEXT, assert_encodes_as_the_library, train, trainer};
use crate::tokenizer::{EncodeOptions, PreTokenizer, Tokenizer};

const PIECES: [&str; 14] =
    ["<unk>", "<s>", "▁", "a", "b", "é", "\n", "中", "▁a", "ab", "▁ab", "▁▁", "é中", "b▁"];

fn texts() -> impl Strategy<Value = Vec<String>> {
    let near_the_tokens = "( |  |a|b|A|é|e\u{301}|中|▁|<s>|<x>|ba|\n|\r\n|q|ü|\\.|\u{b}){0,24}";
    prop::collection::vec(prop_oneof![1 => tricky_text(150), 3 => near_the_tokens], 24)
}

fn added_tokens() -> impl Strategy<Value = Value> {
    let token = |content: &'static str, may_strip: bool| {
        any::<[bool; 5]>().prop_map(move |[single_word, lstrip, rstrip, normalized, special]| {
            json!({"id": 0, "content": content, "single_word": single_word, "special": special,
                   "lstrip": lstrip && may_strip, "rstrip": rstrip && may_strip,
                   "normalized": normalized && !may_strip})
        })
    };
    let unknown = json!({"id": 0, "content": "<unk>", "single_word": false, "special": true,
                         "lstrip": false, "rstrip": false, "normalized": false});
    let tokens = [token("<x>", true), token("ba", false), token("A.", false), token("<x>a", false)];
    (tokens, 0..5usize).prop_map(move |(tokens, count)| {
        [unknown.clone()].into_iter().chain(tokens.into_iter().take(count)).collect()
    })
}

fn numbered(tokens: impl Iterator<Item = String>) -> Map<String, Value> {
    tokens.zip((0..).map(Value::from)).collect()
}

fn pieces(has_bytes: bool) -> impl Iterator<Item = String> {
    let bytes = (0..256).filter(move |_| has_bytes).map(|byte| format!("<0x{byte:02X}>"));
    PIECES.map(String::from).into_iter().chain(bytes)
}

fn character_bpe(has_bytes: bool, fuse_unk: bool) -> Value {
    let merges = [["a", "b"], ["▁", "a"], ["▁", "ab"], ["▁", "▁"], ["é", "中"], ["b", "▁"]];
    json!({"type": "BPE", "unk_token": "<unk>", "fuse_unk": fuse_unk, "byte_fallback": has_bytes,
           "vocab": numbered(pieces(has_bytes)), "merges": merges})
}

fn unigram(has_bytes: bool) -> Value {
    let vocab = pieces(has_bytes).zip([-1.0, -2.0, -1.0].into_iter().cycle()).collect_vec();
    json!({"type": "Unigram", "unk_id": 0, "byte_fallback": has_bytes, "vocab": vocab})
}

fn metaspace(scheme: &str, split: bool) -> Value {
    json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split})
}

fn replace(from: &str, to: &str) -> Value {
    json!({"type": "Replace", "pattern": {"String": from}, "content": to})
}

fn file(normalizers: Value, cuts: Value, decoder: &Value, model: Value) -> Value {
    json!({"normalizer": {"type": "Sequence", "normalizers": normalizers}, "decoder": decoder,
           "pre_tokenizer": {"type": "Sequence", "pretokenizers": cuts}, "model": model})
}

fn assert_all_are_fast_and_right(files: Vec<Value>) {
    proptest!(seeded(12), |(texts in texts(), added in added_tokens())| {
        for mut file in files.clone() {
            file["added_tokens"] = added.clone();
            prop_assert!(assert_encodes_as_the_library(&file, &texts));
        }
    });
}

#[test]
fn sentencepieces_models_encode_as_in_the_library() {
    let strip = json!({"type": "Strip", "content": " ", "start": 1, "stop": 0});
    let steps = json!([replace("▁", " "), {"type": "ByteFallback"}, {"type": "Fuse"}, strip]);
    let llama = &json!({"type": "Sequence", "decoders": steps});
    let t5 = &metaspace("always", true);
    let prepend = json!({"type": "Prepend", "prepend": "▁"});
    let idle = json!({"type": "Split", "pattern": {"String": " "},
                      "behavior": "MergedWithPrevious", "invert": false});
    let nfkc = json!([{"type": "NFKC"}]);
    assert_all_are_fast_and_right(vec![
        file(json!([prepend, replace(" ", "▁")]), json!([]), llama, character_bpe(true, true)),
        file(json!([replace(" ", "▁")]), json!([idle]), llama, character_bpe(true, true)),
        file(json!([]), json!([metaspace("first", false)]), llama, character_bpe(true, true)),
        file(nfkc.clone(), json!([metaspace("first", true)]), t5, character_bpe(false, true)),
        file(json!([]), json!([metaspace("never", false)]), t5, character_bpe(false, false)),
        file(nfkc, json!([{"type": "WhitespaceSplit"}, t5]), t5, unigram(false)),
        file(json!([{"type": "Lowercase"}]), json!([t5]), llama, unigram(true)),
    ]);
}

#[test]
fn berts_model_encodes_as_in_the_library() {
    let tokens = ["<unk>", "a", "ab", "##b", "##a", "e", "é", "##é", "中", ".", "<", "A", "q"];
    let model = json!({"type": "WordPiece", "unk_token": "<unk>", "continuing_subword_prefix": "##",
                       "max_input_chars_per_word": 5,
                       "vocab": numbered(tokens.map(String::from).into_iter())});
    let bert = |is_on: bool, lowercase: bool| {
        json!({"type": "BertNormalizer", "clean_text": is_on, "handle_chinese_chars": is_on,
               "strip_accents": null, "lowercase": lowercase})
    };
    let decoder = json!({"type": "WordPiece", "prefix": "##", "cleanup": true});
    let normalizers = [
        json!([bert(true, true)]),
        json!([{"type": "NFC"}, bert(true, false)]),
        json!([bert(false, true)]),
        json!([]),
    ];
    let file = |normalizers| {
        file(normalizers, json!([{"type": "BertPreTokenizer"}]), &decoder, model.clone())
    };
    assert_all_are_fast_and_right(normalizers.map(file).into());
}

#[test]
fn byte_level_models_take_any_normalizer_and_a_prefix_space() {
    let model = &train(&trainer(PreTokenizer::Gpt2, 400), &REAL_TEXT[..1])["model"];
    let file = |normalizers, cuts| file(normalizers, cuts, &byte_level(), model.clone());
    let gpt2 = json!({"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true});
    let matches = |pattern| {
        json!({"type": "Split", "pattern": {"Regex": pattern},
                                   "behavior": "Removed", "invert": true})
    };
    let digits = json!({"type": "Digits", "individual_digits": true});
    assert_all_are_fast_and_right(vec![
        file(json!([{"type": "NFC"}]), json!([gpt2])),
        file(json!([{"type": "NFKD"}, {"type": "StripAccents"}]), json!([digits, gpt2])),
        file(json!([]), json!([prefix_space(), matches(GPT4), byte_level()])),
        file(json!([]), json!([matches(r"\w+"), byte_level()])),
    ]);
}

#[test]
fn a_file_that_it_cannot_serve_gets_a_reason() {
    let file = file(json!([]), json!([{"type": "Whitespace"}]), &Value::Null, unigram(false));
    let tokenizer = Tokenizer::load(file.to_string().into()).unwrap();
    let name = "old".to_owned().try_into().unwrap();
    let warning = tokenizer.speed_warning(&name, EncodeOptions::default()).unwrap();
    assert!(warning.contains("its pre-tokenizer (Whitespace) is not a known kind"), "{warning}");
}

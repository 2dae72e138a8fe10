//! Writes a trained tokenizer in the file format of `tokenizers` 0.23.

use serde_json::{Map, Value, json};

use super::{Trained, Trainer};
use crate::tokenizer::files::byte_level::{
    byte_level, byte_level_decoder, isolate, sequence, word_cutter,
};
use crate::tokenizer::wordpiece::{
    BERT_PREFIX, BYTE_LEVEL_PREFIX, MAX_BERT_WORD_CHARS, MAX_WORD_BYTES,
};
use crate::tokenizer::{Normalizer, PreTokenizer};

/// Keeps the library's Unigram encoder from finding a special token in plain text.
const SPECIAL_SCORE: f64 = -1e9;

/// Holds a model's tokens as a file spells them, without the special ones.
pub enum ModelFile<'a> {
    /// Each merge is given as the indexes of its two tokens.
    Bpe(&'a [String], &'a [(u32, u32)]),
    Unigram(Vec<(String, f64)>),
    Wordpiece(&'a [String]),
}

impl Trainer {
    pub(super) fn save(&self, model: ModelFile) -> Trained {
        let specials = &self.special_tokens;
        let is_bert = self.pre_tokenizer == PreTokenizer::Bert;
        let is_wordpiece = matches!(model, ModelFile::Wordpiece(_));
        let vocab = |tokens: &[String]| -> Value {
            specials
                .iter()
                .chain(tokens)
                .cloned()
                .zip((0..).map(Value::from))
                .collect::<Map<_, _>>()
                .into()
        };
        let (tokens, mut model, vocab, merges) = match model {
            ModelFile::Bpe(tokens, merges) => {
                let model = json!({
                    "type": "BPE",
                    "dropout": null,
                    "unk_token": null,
                    "continuing_subword_prefix": null,
                    "end_of_word_suffix": null,
                    "fuse_unk": false,
                    "byte_fallback": false,
                    "ignore_merges": false,
                });
                let merges = merges
                    .iter()
                    .map(|&(left, right)| json!([tokens[left as usize], tokens[right as usize]]));
                (tokens.len(), model, vocab(tokens), Some(merges.collect()))
            }
            ModelFile::Unigram(pieces) => {
                let count = pieces.len();
                let specials = specials.iter().map(|token| (token.clone(), SPECIAL_SCORE));
                let vocab = specials.chain(pieces).map(|piece| json!(piece)).collect();
                (
                    count,
                    json!({"type": "Unigram", "unk_id": null, "byte_fallback": false}),
                    vocab,
                    None,
                )
            }
            ModelFile::Wordpiece(tokens) => {
                // At byte level nothing is unknown, but the field must be there.
                let (unknown, prefix, longest) = if is_bert {
                    ("[UNK]", BERT_PREFIX, MAX_BERT_WORD_CHARS)
                } else {
                    ("", BYTE_LEVEL_PREFIX, MAX_WORD_BYTES)
                };
                let model = json!({
                    "type": "WordPiece",
                    "unk_token": unknown,
                    "continuing_subword_prefix": prefix,
                    "max_input_chars_per_word": longest,
                });
                (tokens.len(), model, vocab(tokens), None)
            }
        };
        model["vocab"] = vocab;
        if let Some(merges) = merges {
            model["merges"] = merges;
        }

        let added_tokens = specials.iter().enumerate().map(|(id, content)| {
            json!({"id": id, "content": content, "single_word": false, "lstrip": false,
                   "rstrip": false, "normalized": false, "special": true})
        });
        let normalizers = self.normalizer.and_then(Normalizer::to_json).into_iter();
        let normalizers =
            normalizers.chain(is_bert.then(|| json!(Normalizer::bert(self.normalizer))));
        let cuts = self.pre_tokenizer.pattern().map(isolate).into_iter().chain([byte_level()]);
        let cuts = cuts.chain(is_wordpiece.then(word_cutter));
        let mut file = json!({
            "version": "1.0", "truncation": null, "padding": null,
            "added_tokens": added_tokens.collect::<Vec<_>>(),
            "normalizer": sequence("normalizers", normalizers.collect()),
            "pre_tokenizer": sequence("pretokenizers", cuts.collect()),
            "post_processor": null,
            "decoder": byte_level_decoder(is_wordpiece.then_some(BYTE_LEVEL_PREFIX)),
        });
        if is_bert {
            let with_id =
                |token: &str| json!([token, specials.iter().position(|special| special == token)]);
            file["pre_tokenizer"] = json!({"type": "BertPreTokenizer"});
            file["post_processor"] =
                json!({"type": "BertProcessing", "sep": with_id("[SEP]"), "cls": with_id("[CLS]")});
            file["decoder"] = json!({"type": "WordPiece", "prefix": BERT_PREFIX, "cleanup": true});
        }
        file["model"] = model;
        Trained { json: format!("{file:#}\n").into_bytes(), vocab_size: specials.len() + tokens }
    }
}

//! Recognizes the byte-level files whose ids our own encoder reproduces exactly.

use hashbrown::HashMap;
use serde_json::Value;

use super::model::Model;
use crate::tokenizer::alphabet::{byte_of, stand_in, unspell};
use crate::tokenizer::files::byte_level::{byte_level_decoder, word_cutter};
use crate::tokenizer::files::schema::{AddedToken, File, ModelFields, steps};
use crate::tokenizer::split::{Cut, GPT2, Splitter};
use crate::tokenizer::tables::PrefixIndex;
use crate::tokenizer::{bpe, unigram, wordpiece};

/// Holds what the fast path needs from a file.
pub struct FastFile {
    pub model: Model,
    pub splitter: Splitter,
    pub normalizer: Option<Value>,
    pub added_tokens: Vec<AddedToken>,
    /// Maps each token, as the file spells it, to its id.
    pub vocab: Vocab,
    /// Every byte is a token and the decoder gives it back, so text that is not normalized
    /// round-trips.
    pub is_lossless: bool,
}

type Vocab = HashMap<Box<str>, u32>;

pub fn load(json: &[u8]) -> Option<FastFile> {
    let File { added_tokens, normalizer, pre_tokenizer, decoder, model: fields } =
        serde_json::from_slice(json).ok()?;
    let kind = fields.r#type.as_deref().unwrap_or("BPE");
    let mut cuts = steps(&pre_tokenizer);
    if kind == "WordPiece" {
        cuts.pop_if(|last| **last == word_cutter())?;
    }
    let splitter = splitter(&cuts)?;
    let (vocab, scores): (Vocab, Vec<f64>) = if kind == "Unigram" {
        fields
            .pieces()?
            .into_iter()
            .zip(0..)
            .map(|((token, score), id)| ((token.into(), id), score))
            .unzip()
    } else {
        (serde_json::from_str(fields.vocab.get()).ok()?, Vec::new())
    };
    let id_of_byte = |prefix: &str, byte: usize| {
        vocab.get(&*format!("{prefix}{}", stand_in(byte as u8))).copied()
    };
    let has_bytes = |prefix: &str| (0..256).all(|byte| id_of_byte(prefix, byte).is_some());
    // Special tokens are left out, since the library would find them in plain text.
    let specials: std::collections::BTreeSet<_> = added_tokens
        .iter()
        .filter(|token| token.special)
        .map(|token| token.content.clone())
        .collect();
    let index = |prefix: &str| {
        let plain = vocab.iter().filter(|(token, _)| !specials.contains(&***token));
        let tokens: Vec<_> = plain
            .filter_map(|(token, id)| Some((unspell(token.strip_prefix(prefix)?)?, *id)))
            .collect();
        let index = PrefixIndex::new(tokens.iter().map(|(bytes, id)| (&bytes[..], *id)));
        (0..=u8::MAX).all(|byte| index.prefixes_of(&[byte]).next().is_some()).then_some(index)
    };
    let prefix = fields.continuing_subword_prefix.as_deref().filter(|_| kind == "WordPiece");
    let model = match (kind, prefix) {
        ("BPE", _) => {
            let needs_fallback = !has_bytes("")
                && (fields.unk_token.is_some() || fields.byte_fallback == Some(true));
            let byte_ids = std::array::from_fn(|byte| id_of_byte("", byte));
            Model::Bpe(
                bpe_model(&fields, &vocab, byte_ids)
                    .filter(|_| !fields.has_affix() && !needs_fallback)?
                    .into(),
            )
        }
        ("Unigram", _) if scores.len() == vocab.len() && fields.unk_id.is_none() => {
            Model::Unigram(unigram::Model { tokens: index("")?, scores })
        }
        (_, Some(prefix @ wordpiece::BYTE_LEVEL_PREFIX))
            if fields.max_input_chars_per_word >= Some(wordpiece::MAX_WORD_BYTES) =>
        {
            Model::Wordpiece(wordpiece::Model { first: index("")?, inner: index(prefix)? })
        }
        _ => return None,
    };
    let decodes = if prefix.is_some() {
        decoder == byte_level_decoder(prefix)
    } else {
        decoder["type"] == "ByteLevel"
    };
    let is_lossless = decodes && has_bytes("");
    // Some files wrap one normalizer, or none, in a `Sequence`.
    let normalizer = normalizer.and_then(|whole| match steps(&whole)[..] {
        [] => None,
        [only] => Some(only.clone()),
        _ => Some(whole),
    });
    Some(FastFile { model, splitter, normalizer, added_tokens, vocab, is_lossless })
}

fn bpe_model(
    fields: &ModelFields,
    vocab: &Vocab,
    byte_ids: [Option<u32>; 256],
) -> Option<bpe::Model> {
    let id = |token: &str| vocab.get(token).copied();
    let mut rules = Vec::new();
    let mut joined = String::new();
    for (left, right) in fields.merges().filter(|merges| merges.len() <= bpe::MAX_RULES)? {
        joined.clear();
        joined.extend([left, right]);
        let seam = [left.chars().next_back()?, right.chars().next()?];
        // A merge of characters that stand for no byte can never apply.
        if let [Some(last), Some(first)] = seam.map(byte_of) {
            rules.push(bpe::Rule {
                left: id(left)?,
                right: id(right)?,
                merged: id(&joined)?,
                seam: [last, first],
            });
        }
    }
    let whole = (fields.ignore_merges == Some(true)).then_some(vocab).into_iter().flatten();
    Some(bpe::Model::new(
        byte_ids,
        &rules,
        whole.filter_map(|(token, &id)| Some((unspell(token)?, id))).collect(),
    ))
}

/// Returns our splitter for a pre-tokenizer, if it only isolates matches or digits and ends in
/// `ByteLevel`.
fn splitter(steps: &[&Value]) -> Option<Splitter> {
    let (last, earlier) = steps.split_last()?;
    if last["type"] != "ByteLevel" || last["add_prefix_space"] != false {
        return None;
    }
    let cut = |step: &&Value| match step["type"].as_str()? {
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

//! The fields of a `tokenizer.json` that we read ourselves.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use hashbrown::HashMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// Maps each token, as the file spells it, to its id.
pub type Vocab = HashMap<Box<str>, u32>;

#[derive(Clone, Deserialize)]
pub struct AddedToken {
    pub content: String,
    pub special: bool,
    #[serde(default)]
    pub single_word: bool,
    #[serde(default)]
    pub lstrip: bool,
    #[serde(default)]
    pub rstrip: bool,
    #[serde(default)]
    pub normalized: bool,
}

/// Holds a `tokenizer.json` whose vocabulary is still unparsed.
#[derive(Deserialize)]
pub struct File<'a> {
    #[serde(default)]
    pub added_tokens: Vec<AddedToken>,
    pub normalizer: Option<Value>,
    #[serde(default)]
    pub pre_tokenizer: Value,
    #[serde(default)]
    pub decoder: Value,
    #[serde(borrow)]
    pub model: ModelFields<'a>,
}

#[derive(Deserialize)]
pub struct ModelFields<'a> {
    r#type: Option<String>,
    pub unk_token: Option<String>,
    pub unk_id: Option<u32>,
    pub continuing_subword_prefix: Option<String>,
    pub end_of_word_suffix: Option<String>,
    pub max_input_chars_per_word: Option<usize>,
    pub byte_fallback: Option<bool>,
    pub fuse_unk: Option<bool>,
    pub ignore_merges: Option<bool>,
    /// Our import of a SentencePiece model sets this, and other readers ignore it. It asks for that
    /// library's ids where this format cannot say how to get them.
    #[serde(default)]
    pub as_sentencepiece: bool,
    #[serde(borrow)]
    pub vocab: &'a RawValue,
    #[serde(borrow)]
    #[serde(rename = "merges")]
    raw_merges: Option<&'a RawValue>,
    #[serde(skip)]
    merges: OnceLock<Option<Vec<Merge<'a>>>>,
}

#[derive(Deserialize)]
struct Merge<'a>(#[serde(borrow)] Cow<'a, str>, #[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Newer files list each merge as a pair, and older ones as a line with a space in it.
fn parse_merges(json: &str) -> Option<Vec<Merge<'_>>> {
    serde_json::from_str(json).ok().or_else(|| {
        let lines: Vec<Text> = serde_json::from_str(json).ok()?;
        let lines = lines.into_iter().filter(|line| !line.0.starts_with("#version"));
        let merges = lines.map(|Text(line)| match line {
            Cow::Borrowed(line) => {
                line.split_once(' ').map(|(left, right)| Merge(left.into(), right.into()))
            }
            Cow::Owned(line) => line
                .split_once(' ')
                .map(|(left, right)| Merge(left.to_owned().into(), right.to_owned().into())),
        });
        merges.collect()
    })
}

impl File<'_> {
    /// Gives each added token its id, and puts it in the model's `vocab`. As in the library, those
    /// that the model lacks are numbered from its `size`, whatever ids the file claims, and a later
    /// entry replaces an earlier one.
    pub fn number_added_tokens(&self, vocab: &mut Vocab, size: usize) -> BTreeMap<u32, AddedToken> {
        let repeated = size.saturating_sub(vocab.len());
        let mut by_id = BTreeMap::new();
        for token in self.added_tokens.iter().filter(|token| !token.content.is_empty()) {
            let next = (vocab.len() + repeated) as u32;
            by_id
                .insert(*vocab.entry(token.content.as_str().into()).or_insert(next), token.clone());
        }
        by_id
    }
}

impl ModelFields<'_> {
    /// Returns the model's type. Older files leave it out, and then its fields tell.
    pub fn kind(&self) -> &str {
        match &self.r#type {
            Some(kind) => kind,
            None if self.raw_merges.is_some() => "BPE",
            None if self.vocab.get().starts_with('[') => "Unigram",
            None if self.max_input_chars_per_word.is_some() => "WordPiece",
            None => "WordLevel",
        }
    }

    /// Returns the two tokens of each merge, in order. Only BPE has any.
    pub fn merges(&self) -> Option<Vec<(&str, &str)>> {
        let merges = self.merges.get_or_init(|| parse_merges(self.raw_merges?.get())).as_ref()?;
        Some(merges.iter().map(|Merge(left, right)| (&**left, &**right)).collect())
    }

    /// Returns each token and its id. For Unigram, it also returns each id's score.
    pub fn tokens(&self) -> Option<(Vocab, Vec<f64>)> {
        if self.kind() != "Unigram" {
            return Some((serde_json::from_str(self.vocab.get()).ok()?, Vec::new()));
        }
        let pieces = self.pieces()?.into_iter().zip(0..);
        Some(pieces.map(|((token, score), id)| ((token.into(), id), score)).unzip())
    }

    /// Returns a Unigram model's pieces, with their scores as [`score`] reads them.
    pub fn pieces(&self) -> Option<Vec<(String, f64)>> {
        let pieces: Vec<(String, &RawValue)> = serde_json::from_str(self.vocab.get()).ok()?;
        pieces.into_iter().map(|(piece, number)| Some((piece, score(number.get())?))).collect()
    }

    /// Returns whether tokens carry a prefix that continues a word, or a suffix that ends one.
    pub fn has_affix(&self) -> bool {
        let affixes = [&self.continuing_subword_prefix, &self.end_of_word_suffix];
        affixes.into_iter().flatten().any(|affix| !affix.is_empty())
    }
}

/// Parses a score as Hugging Face's wheels do. They divide its digits by a power of ten, which can
/// miss the nearest float by one bit. That bit decides ties, such as between the ways to cut a row
/// of dashes.
fn score(number: &str) -> Option<f64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    match format!("{whole}{fraction}").parse::<i64>() {
        Ok(digits) if fraction.len() <= 22 => {
            Some(digits as f64 / 10f64.powi(fraction.len() as i32))
        }
        _ => number.parse().ok(),
    }
}

/// Returns the steps of a normalizer, pre-tokenizer or decoder, whether or not it is a `Sequence`.
pub fn steps(part: &Value) -> Vec<&Value> {
    let listed = ["normalizers", "pretokenizers", "decoders", "processors"]
        .iter()
        .find_map(|field| part[field].as_array());
    listed.map_or_else(|| vec![part], |listed| listed.iter().flat_map(steps).collect())
}

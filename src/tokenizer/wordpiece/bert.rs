//! BERT's words, and the WordPiece model that has characters as its alphabet.

use itertools::Itertools;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::{OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer};

use crate::tokenizer::Ids;
use crate::tokenizer::normalize::CharMap;
use crate::tokenizer::split::Span;
use crate::tokenizer::tables::PrefixIndex;

pub const BERT_PREFIX: &str = "##";
/// BERT makes a longer word `[UNK]`.
pub const MAX_BERT_WORD_CHARS: usize = 100;
pub const BERT_TOKENS: [(&str, &str); 5] = [
    ("pad_token", "[PAD]"),
    ("unk_token", "[UNK]"),
    ("cls_token", "[CLS]"),
    ("sep_token", "[SEP]"),
    ("mask_token", "[MASK]"),
];

/// Runs BERT's normalizer and pre-tokenizer in one pass.
pub struct BertWords(CharMap);

impl BertWords {
    pub fn new(normalizer: BertNormalizer) -> Self {
        Self(CharMap::of(normalizer.into(), spaced))
    }

    /// Replaces `normal` with the normalized text, and returns the spans of the words in that.
    pub fn split<'a>(
        &self,
        text: &str,
        normal: &'a mut String,
    ) -> (&'a str, impl Iterator<Item = Span> + use<'a>) {
        normal.clear();
        self.0.apply(text, normal);
        let ends = normal.bytes().positions(|byte| byte == b' ').chain([normal.len()]);
        let spans = ends.scan(0, |start, end| {
            Some(Span::new(std::mem::replace(start, end as u32 + 1), end as u32))
        });
        (normal, spans.filter(|span| span.start < span.end))
    }
}

/// Returns `text` with one space wherever a word would end if letters stood around it.
fn spaced(text: String) -> String {
    let mut text = PreTokenizedString::from(format!("a{text}a"));
    BertPreTokenizer.pre_tokenize(&mut text).expect("it takes any text");
    let words = text.get_splits(OffsetReferential::Normalized, OffsetType::None);
    let joined = words.iter().map(|(word, ..)| word).join(" ");
    joined[1..joined.len() - 1].into()
}

/// Encodes text that has not been normalized or cut into words yet.
pub struct BertModel {
    pub words: BertWords,
    pub first: PrefixIndex,
    pub inner: PrefixIndex,
    pub unknown: u32,
    pub max_word_chars: usize,
}

impl BertModel {
    pub fn encode_all<'a>(
        &self,
        texts: impl Iterator<Item = &'a str>,
        ids: &mut Ids,
        mut ended: impl FnMut(&Ids),
    ) {
        let mut normal = String::new();
        for text in texts {
            let (normal, words) = self.words.split(text, &mut normal);
            words.for_each(|word| self.encode_word(&normal[word.range()], ids));
            ended(ids);
        }
    }

    fn encode_word(&self, word: &str, ids: &mut Ids) {
        let start = ids.len();
        let mut rest = word.as_bytes();
        let mut tokens = &self.first;
        if word.len() <= self.max_word_chars || word.chars().count() <= self.max_word_chars {
            while let Some((length, id)) = tokens.prefixes_of(rest).next() {
                ids.push(id);
                rest = &rest[length..];
                tokens = &self.inner;
            }
        }
        if !rest.is_empty() {
            ids.truncate(start);
            ids.push(self.unknown);
        }
    }
}

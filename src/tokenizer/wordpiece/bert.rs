//! Cuts text into BERT's words for training. BERT's normalizer and pre-tokenizer treat each
//! character alone, so the slow library is asked about each character only once.

use hashbrown::HashMap;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::{Normalizer, OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer};

use crate::error::Result;
use crate::tokenizer::files::hf_wrapper::guarded;
use crate::tokenizer::split::{Sink, Span};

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

pub struct BertWords {
    normalizer: BertNormalizer,
    /// These two tables hold what each character becomes, with a space wherever a word ends.
    ascii: Vec<String>,
    others: HashMap<char, String>,
    spaced: String,
    spans: Vec<Span>,
}

fn replacement(normalizer: &BertNormalizer, c: char) -> Result<String> {
    let mut text = PreTokenizedString::from(format!("a{c}a"));
    guarded("BERT's pre-tokenizer failed", || {
        text.normalize(|text| normalizer.normalize(text))?;
        BertPreTokenizer.pre_tokenize(&mut text)
    })?;
    let words = text.get_splits(OffsetReferential::Normalized, OffsetType::None);
    let joined = words.iter().map(|(word, ..)| *word).collect::<Vec<_>>().join(" ");
    Ok(joined[1..joined.len() - 1].into())
}

impl BertWords {
    pub fn new(normalizer: BertNormalizer) -> Result<Self> {
        let ascii = ('\0'..='\x7f').map(|c| replacement(&normalizer, c)).collect::<Result<_>>()?;
        Ok(Self {
            normalizer,
            ascii,
            others: HashMap::new(),
            spaced: String::new(),
            spans: Vec::new(),
        })
    }

    pub fn split(&mut self, text: &str, sink: &mut Sink) -> Result<()> {
        let Self { normalizer, ascii, others, spaced, spans } = self;
        spaced.clear();
        for c in text.chars() {
            match ascii.get(c as usize).or_else(|| others.get(&c)).map(String::as_str) {
                Some(known) if known.len() == 1 => spaced.push(known.as_bytes()[0].into()),
                Some(known) => spaced.push_str(known),
                None => spaced.push_str(others.entry(c).or_insert(replacement(normalizer, c)?)),
            }
        }
        spans.clear();
        let mut start = 0;
        for end in memchr::memchr_iter(b' ', spaced.as_bytes()).chain([spaced.len()]) {
            spans.extend((start < end).then(|| Span::new(start as u32, end as u32)));
            start = end + 1;
        }
        sink(spaced, spans)
    }
}

//! Reads a `tokenizer.json` into the steps of the fast path.

use hashbrown::{HashMap, HashSet};
use serde_json::Value;

use super::Reason;
use super::added_tokens::AddedTokens;
use super::decoder::Decoder;
use super::model::Model;
use super::pre_tokenizer::{Family, METASPACE, Spaces, take_word_cutter};
use super::read_model::ModelReader;
use super::superwords::SuperwordModel;
use crate::tokenizer::alphabet::unspell;
use crate::tokenizer::files::schema::{AddedToken, File, Vocab, steps};
use crate::tokenizer::normalize::{Step, normalize};
use crate::tokenizer::split::{Cut, Splitter};

pub struct FastPath {
    /// These are looked for before the normalizer runs, and `normalized_tokens` after it.
    pub(super) raw_tokens: AddedTokens,
    pub(super) normalizer: Vec<Step>,
    pub(super) normalized_tokens: AddedTokens,
    pub(super) spaces: Option<Spaces>,
    pub as_sentencepiece: bool,
    pub splitter: Splitter,
    pub model: Model,
    pub(super) superwords: Option<SuperwordModel>,
    pub decoder: Option<Decoder>,
    pub added_tokens: Vec<AddedToken>,
    /// The added tokens are in it too.
    pub vocab: Vocab,
    pub is_byte_level: bool,
    /// Marks the bytes for which a byte-level model has no token, if there are any.
    pub missing_bytes: Option<[bool; 256]>,
    /// Holds the added tokens that decode to other text than their own.
    pub(super) misdecoded: HashSet<u32>,
    /// The library decodes an added token that the normalizer changes from its normal form.
    pub normal_spellings: HashMap<u32, String>,
}

impl FastPath {
    pub fn read(json: &[u8]) -> Result<Self, Reason> {
        let file: File = serde_json::from_slice(json).map_err(|_| "it has an unknown field")?;
        let as_sentencepiece = file.model.as_sentencepiece;
        let mut cuts = steps(&file.pre_tokenizer);
        let cuts_words = take_word_cutter(&mut cuts);
        let mut normalizers = file.normalizer.iter().flat_map(steps).collect::<Vec<_>>();
        let all_normalizers = normalizers.len();
        let family = Family::of(cuts, &mut normalizers)?;
        let defers_a_step = normalizers.len() < all_normalizers;
        let mut normalizer = normalizers
            .into_iter()
            .map(|step| read_step(step, as_sentencepiece))
            .collect::<Result<Vec<_>, _>>()?;

        let reader = ModelReader::new(&file.model, &file.added_tokens)?;
        let is_byte_level = matches!(family, Family::ByteLevel(_));
        let missing_bytes = reader.byte_ids().map(|id| is_byte_level && id.is_none());
        let normalized = || file.added_tokens.iter().filter(|token| token.normalized);
        let (model, cuts, spaces) = match family {
            Family::ByteLevel(cuts) => (reader.byte_level(cuts_words)?, cuts, None),
            _ if cuts_words => return Err("its pre-tokenizer is not a known kind".into()),
            Family::SentencePiece(spaces) => {
                if defers_a_step && normalized().any(|token| token.lstrip || token.rstrip) {
                    return Err("its added tokens strip spaces that it has replaced".into());
                }
                normalizer.extend(defers_a_step.then(|| Step::replace(METASPACE, " ")));
                let (model, seams) = reader.sentencepiece(spaces)?;
                (model, vec![Cut::Seams(seams)], Some(spaces))
            }
            Family::Bert(mut bert) => {
                // Added tokens are looked for in normal text, so the model cannot do that work.
                if defers_a_step && normalized().any(|token| !token.special) {
                    normalizer.push(read_step(&serde_json::json!(bert), false)?);
                    bert = tokenizers::normalizers::BertNormalizer::new(false, false, None, false);
                }
                let cut = Cut::BertRuns { isolates_han: bert.handle_chinese_chars };
                (reader.bert(bert)?, vec![cut], None)
            }
        };

        let has_long_pre_tokens = is_byte_level && matches!(cuts[..], [] | [Cut::Superwords(..)]);
        let superwords = if has_long_pre_tokens { reader.superwords(&model)? } else { None };

        let mut vocab = reader.vocab;
        let added = file.number_added_tokens(&mut vocab, 0);
        let misdecodes =
            |content: &str| unspell(content).is_some_and(|bytes| bytes != content.as_bytes());
        let mut misdecoded = HashSet::new();
        let mut normal_spellings = HashMap::new();
        let mut raw_tokens = Vec::new();
        let mut normalized_tokens = Vec::new();
        for (id, mut token) in added {
            let content = token.content.clone();
            if token.normalized {
                let normal = normalize(&normalizer, &content).map_err(|error| error.detail)?;
                token.content = normal.into();
                normal_spellings.insert(id, token.content.clone());
            }
            if token.content.is_empty() {
                return Err("its normalizer deletes one of its added tokens".into());
            } else if token.lstrip
                || token.rstrip
                || misdecodes(&content)
                || token.content != content
            {
                misdecoded.insert(id);
            }
            if token.normalized { &mut normalized_tokens } else { &mut raw_tokens }
                .push((token, id));
        }
        let finder = |tokens| AddedTokens::new(tokens).ok_or("it has too many added tokens");
        Ok(Self {
            raw_tokens: finder(raw_tokens)?,
            normalizer,
            normalized_tokens: finder(normalized_tokens)?,
            spaces,
            as_sentencepiece,
            splitter: Splitter::chain(cuts),
            model,
            superwords,
            decoder: Decoder::of(&file, vocab.values().max().map_or(0, |id| *id as usize + 1)),
            added_tokens: file.added_tokens.clone(),
            vocab,
            is_byte_level,
            missing_bytes: missing_bytes.contains(&true).then_some(missing_bytes),
            misdecoded,
            normal_spellings,
        })
    }
}

fn read_step(step: &Value, as_sentencepiece: bool) -> Result<Step, Reason> {
    let name = step["type"].as_str().unwrap_or_default();
    let read = if as_sentencepiece { Step::read_as_sentencepiece } else { Step::read };
    read(step).ok_or_else(|| format!("its normalizer ({name}) is not a known kind"))
}

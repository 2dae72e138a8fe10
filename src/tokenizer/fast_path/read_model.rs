//! Builds our models from a file's `model`.

use hashbrown::{HashMap, HashSet};
use tokenizers::normalizers::BertNormalizer;

use super::Reason;
use super::model::Model;
use super::pre_tokenizer::{METASPACE, Spaces};
use super::superwords::SuperwordModel;
use crate::tokenizer::alphabet::{byte_of, stand_in, unspell};
use crate::tokenizer::files::fallback_byte;
use crate::tokenizer::files::schema::{AddedToken, ModelFields, Vocab};
use crate::tokenizer::split::Seams;
use crate::tokenizer::tables::PrefixIndex;
use crate::tokenizer::{bpe, unigram, wordpiece};

pub struct ModelReader<'a> {
    fields: &'a ModelFields<'a>,
    pub vocab: Vocab,
    /// Only Unigram has any.
    scores: Vec<f64>,
    specials: HashSet<&'a str>,
}

fn require(holds: bool, or_else: &str) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(or_else.into()) }
}

impl<'a> ModelReader<'a> {
    pub fn new(fields: &'a ModelFields<'a>, added: &'a [AddedToken]) -> Result<Self, Reason> {
        // Each of these takes a while to parse, and no task can start before both have been.
        let tokens = std::thread::scope(|scope| {
            scope.spawn(|| fields.merges());
            fields.tokens()
        });
        let (vocab, scores) = tokens.ok_or("its vocabulary cannot be read")?;
        require(scores.len() <= vocab.len(), "it lists a token twice")?;
        let specials = added.iter().filter(|token| token.special).map(|token| &*token.content);
        Ok(Self { fields, vocab, scores, specials: specials.collect() })
    }

    pub fn id_limit(&self) -> usize {
        self.vocab.values().max().map_or(0, |id| *id as usize + 1)
    }

    fn id(&self, token: &str) -> Option<u32> {
        self.vocab.get(token).copied()
    }

    /// Special tokens are left out, since the library would find them in plain text.
    fn plain(&self) -> impl Iterator<Item = (&str, u32)> {
        let all = self.vocab.iter().map(|(token, id)| (&**token, *id));
        all.filter(|(token, _)| !self.specials.contains(token))
    }

    pub fn byte_ids(&self) -> [Option<u32>; 256] {
        std::array::from_fn(|byte| self.id(stand_in(byte as u8).encode_utf8(&mut [0; 4])))
    }

    /// A merge of characters that stand for no byte can never apply, and is left out.
    fn byte_level_rules(&self) -> Result<Vec<bpe::Rule>, Reason> {
        self.rules(|left, right| {
            Some([byte_of(left.chars().next_back()?)?, byte_of(right.chars().next()?)?])
        })
    }

    /// Returns the two halves of the byte-level `model`, if it has merges across spaces.
    pub fn superwords(&self, model: &Model) -> Result<Option<SuperwordModel>, Reason> {
        let Model::Bpe(whole) = model else { return Ok(None) };
        let halves = bpe::LateMerges::split(whole, &self.byte_level_rules()?, self.id_limit());
        let halves = halves.map_err(|error| error.detail)?;
        Ok(halves.map(|(words, late_merges)| SuperwordModel {
            words: Model::Bpe(words.into()),
            late_merges,
        }))
    }

    pub fn byte_level(&self, cuts_words: bool) -> Result<Model, Reason> {
        let fields = self.fields;
        let index = |prefix: &str| {
            let tokens: Vec<_> = self
                .plain()
                .filter_map(|(token, id)| Some((unspell(token.strip_prefix(prefix)?)?, id)))
                .collect();
            let index = PrefixIndex::new(tokens.iter().map(|(bytes, id)| (&bytes[..], *id)));
            let is_whole = (0..=u8::MAX).all(|byte| index.prefixes_of(&[byte]).next().is_some());
            require(is_whole, "it is byte-level, but lacks some bytes").map(|()| index)
        };
        match (fields.kind(), fields.continuing_subword_prefix.as_deref(), cuts_words) {
            ("BPE", _, false) => {
                let byte_ids = self.byte_ids();
                let has_fallback = fields.unk_token.is_some() || fields.byte_fallback == Some(true);
                require(
                    !(byte_ids.contains(&None) && has_fallback),
                    "it is byte-level, but has a fallback for some bytes",
                )?;
                let rules = self.byte_level_rules()?;
                let whole = self.vocab.iter().filter(|_| fields.ignore_merges == Some(true));
                let whole = whole.filter_map(|(token, &id)| Some((unspell(token)?, id)));
                let model = bpe::Model::new(byte_ids, &rules, whole.collect(), self.id_limit());
                Ok(Model::Bpe(model.map_err(|error| error.detail)?.into()))
            }
            ("Unigram", _, false) if fields.unk_id.is_none() => {
                Ok(Model::Unigram(unigram::Model {
                    tokens: index("")?,
                    scores: self.scores.clone(),
                }))
            }
            ("WordPiece", Some(prefix @ wordpiece::BYTE_LEVEL_PREFIX), true)
                if fields.max_input_chars_per_word >= Some(wordpiece::MAX_WORD_BYTES) =>
            {
                Ok(Model::Wordpiece(wordpiece::Model { first: index("")?, inner: index(prefix)? }))
            }
            _ => Err(self.mismatch()),
        }
    }

    /// Returns the model, and the places at which its text may be cut.
    pub fn sentencepiece(&self, spaces: Spaces) -> Result<(Model, Seams), Reason> {
        require(self.id(METASPACE).is_some(), "it has no token for a space")?;
        let splits_at = |byte: u8| spaces.splits && byte == b' ';
        match self.fields.kind() {
            "BPE" => {
                let (model, has_unknown) = self.character_bpe()?;
                // A cut between two unknown characters would give two unknown tokens.
                let is_cut = |first, second| {
                    splits_at(second)
                        || (!model.may_join(first, second) && (!has_unknown || second == b' '))
                };
                let seams = Seams::new(is_cut);
                Ok((Model::Bpe(model.into()), seams))
            }
            "Unigram" => {
                let model = Model::CharacterUnigram(self.character_unigram()?);
                Ok((model, Seams::new(|_, second| splits_at(second))))
            }
            _ => Err(self.mismatch()),
        }
    }

    /// Returns the id of each byte's token, if the model falls back to bytes. An ASCII character
    /// that is a token needs none.
    fn fallback_ids(&self) -> Result<Option<[Option<u32>; 256]>, Reason> {
        if self.fields.byte_fallback != Some(true) {
            return Ok(None);
        }
        let ids = std::array::from_fn(|byte| {
            self.ascii_id(byte as u8).or(self.id(&format!("<0x{byte:02X}>")))
        });
        require(!ids.contains(&None), "its byte fallback lacks some bytes").map(|()| Some(ids))
    }

    fn ascii_id(&self, byte: u8) -> Option<u32> {
        match byte {
            b' ' => self.id(METASPACE),
            _ => self.id(str::from_utf8(&[byte]).ok()?),
        }
    }

    /// Also returns whether a character can be unknown.
    fn character_bpe(&self) -> Result<(bpe::Model, bool), Reason> {
        let fields = self.fields;
        require(fields.ignore_merges != Some(true), "it skips the merges for whole words")?;
        let fallback = self.fallback_ids()?;
        let unknown = fields.unk_token.as_deref().filter(|_| fallback.is_none());
        let is_fallback = |token| {
            Some(token) == unknown || (fallback.is_some() && fallback_byte(token).is_some())
        };
        let merges = fields.merges().unwrap_or_default();
        require(
            !merges.iter().any(|(left, right)| is_fallback(*left) || is_fallback(*right)),
            "it merges the tokens that it falls back to",
        )?;
        let unknown = unknown.and_then(|token| self.id(token));
        require(fallback.is_some() || unknown.is_some(), "it drops the characters that it lacks")?;
        let rules = self.rules(|left, right| {
            let last = if left.ends_with(METASPACE) { b' ' } else { left.bytes().next_back()? };
            let first = if right.starts_with(METASPACE) { b' ' } else { right.bytes().next()? };
            Some([last, first]).filter(|_| !left.contains(' ') && !right.contains(' '))
        })?;
        let byte_ids =
            fallback.unwrap_or_else(|| std::array::from_fn(|byte| self.ascii_id(byte as u8)));
        let ids = self.vocab.iter().filter_map(|(token, id)| Some((token.parse().ok()?, *id)));
        let fuses_unknown = fields.fuse_unk == Some(true);
        let characters = bpe::Characters { ids: ids.collect(), unknown, fuses_unknown };
        let model = bpe::Model::new(byte_ids, &rules, HashMap::new(), self.id_limit());
        let model = model.map_err(|error| error.detail)?.with_characters(characters);
        Ok((model, unknown.is_some()))
    }

    fn character_unigram(&self) -> Result<unigram::CharacterModel, Reason> {
        let unknown = self.fields.unk_id.ok_or("it has no unknown token")?;
        let byte_ids = self.fallback_ids()?.map(|ids| Box::new(ids.map(Option::unwrap_or_default)));
        // The library takes the text `<0x41>` for that byte, and `sentencepiece` does not.
        let is_byte = |token| {
            self.fields.as_sentencepiece && byte_ids.is_some() && fallback_byte(token).is_some()
        };
        let tokens = self
            .plain()
            .filter(|(token, _)| !token.is_empty() && !token.contains(' ') && !is_byte(*token));
        let tokens = tokens.map(|(token, id)| (token.replace(METASPACE, " "), id)).collect();
        let model = unigram::CharacterModel::new(tokens, self.scores.clone(), unknown, byte_ids);
        model.ok_or_else(|| "its vocabulary is too large".into())
    }

    pub fn bert(&self, normalizer: BertNormalizer) -> Result<Model, Reason> {
        let fields = self.fields;
        let model = || {
            let index =
                |prefix: &str| {
                    let tokens = self.vocab.iter();
                    PrefixIndex::new(tokens.filter_map(|(token, id)| {
                        Some((token.strip_prefix(prefix)?.as_bytes(), *id))
                    }))
                };
            Some(wordpiece::BertModel {
                unknown: self.id(fields.unk_token.as_deref()?)?,
                max_word_chars: fields.max_input_chars_per_word?,
                first: index(""),
                inner: index(fields.continuing_subword_prefix.as_deref()?),
                words: wordpiece::BertWords::new(normalizer),
            })
        };
        let model = (fields.kind() == "WordPiece").then(model).flatten();
        model.map(|model| Model::Bert(model.into())).ok_or_else(|| self.mismatch())
    }

    /// Returns the merges for which `seam` gives the bytes that they join.
    fn rules(
        &self,
        seam: impl Fn(&str, &str) -> Option<[u8; 2]>,
    ) -> Result<Vec<bpe::Rule>, Reason> {
        require(!self.fields.has_affix(), "its tokens mark where a word continues or ends")?;
        let merges = self.fields.merges().filter(|merges| merges.len() <= bpe::MAX_RULES);
        let mut joined = String::new();
        let mut rules = Vec::new();
        for (left, right) in merges.ok_or("it has too many merges")? {
            let Some(seam) = seam(left, right) else { continue };
            joined.clear();
            joined.extend([left, right]);
            let id = |token| self.id(token).ok_or("it merges tokens that it lacks");
            rules.push(bpe::Rule {
                left: id(left)?,
                right: id(right)?,
                merged: id(&joined)?,
                seam,
            });
        }
        Ok(rules)
    }

    fn mismatch(&self) -> Reason {
        format!("its {} model is not a known kind for its pre-tokenizer", self.fields.kind())
    }
}

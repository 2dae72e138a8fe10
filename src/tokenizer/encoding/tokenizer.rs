//! A tokenizer in memory. Most files are read for the fast path, and the library can read any file.

use std::sync::{Mutex, OnceLock};

use serde_json::Value;
use tokenizers::{
    Model as _, NormalizedString, Normalizer as _, OffsetReferential, OffsetType, PreTokenizer as _,
};

use super::EncodeOptions;
use super::loss::Losses;
use super::segmenter::Segmenter;
use crate::error::{Code, Error, Result};
use crate::tokenizer::fast_path::{Buffers, FastPath, Part};
use crate::tokenizer::files::RegexGuards;
use crate::tokenizer::files::hf_wrapper::{self, CANNOT_ENCODE, guarded};
use crate::tokenizer::files::schema::{File, steps};
use crate::tokenizer::tables::PrefixIndex;
use crate::tokenizer::{IdType, Ids, Scratch, Vocabulary};

/// Holds a loaded `tokenizer.json`, which many threads may use at once.
pub struct Tokenizer {
    json: Vec<u8>,
    /// The error says why the fast path cannot serve the file.
    pub(super) fast: Result<FastPath, String>,
    /// Keeps the warm caches that no encoder holds at present.
    idle: Mutex<Vec<Buffers>>,
    /// Holds the library's tokenizer without and with `allow_special`. It is slow to load and the
    /// fast path seldom needs it, so it is loaded on first use.
    library: [OnceLock<Result<tokenizers::Tokenizer>>; 2],
    vocabulary: OnceLock<Result<Vocabulary>>,
    by_bytes: OnceLock<PrefixIndex>,
    segmenter: OnceLock<Result<Segmenter>>,
    guard: OnceLock<Result<RegexGuards>>,
    pub(super) losses: OnceLock<Result<Losses>>,
    id_limit: usize,
}

impl Tokenizer {
    /// Loads a file that [`TokenizerFiles`](crate::tokenizer::TokenizerFiles) has checked.
    pub fn load(json: Vec<u8>) -> Result<Self> {
        let mut tokenizer = Self {
            fast: FastPath::read(&json),
            json,
            idle: Mutex::default(),
            library: Default::default(),
            vocabulary: OnceLock::new(),
            by_bytes: OnceLock::new(),
            segmenter: OnceLock::new(),
            guard: OnceLock::new(),
            losses: OnceLock::new(),
            id_limit: 0,
        };
        tokenizer.id_limit = match &tokenizer.fast {
            Ok(fast) => fast.vocab.values().max().map_or(0, |&id| id as usize + 1),
            Err(_) => hf_wrapper::id_limit(tokenizer.library(false)?),
        };
        Ok(tokenizer)
    }

    pub(in crate::tokenizer) fn json(&self) -> &[u8] {
        &self.json
    }

    pub(in crate::tokenizer) fn file(&self) -> Result<File<'_>> {
        Ok(serde_json::from_slice(&self.json)?)
    }

    /// Returns the fast path if its model takes bytes. Every other model, when it is asked about
    /// one pre-token, takes that as the library spells it.
    pub(super) fn byte_level(&self) -> Option<&FastPath> {
        self.fast.as_ref().ok().filter(|fast| fast.is_byte_level)
    }

    pub(in crate::tokenizer) fn takes_bytes(&self) -> bool {
        self.byte_level().is_some()
    }

    /// Returns the fast path if it can follow `options`.
    pub(super) fn fast_path_for(&self, options: EncodeOptions) -> Option<&FastPath> {
        self.fast.as_ref().ok().filter(|fast| {
            (!options.is_varied() || fast.is_byte_level)
                && (!options.allow_special || fast.can_find_special_tokens())
        })
    }

    /// Returns idle buffers, or else new ones with a cache that suits `expected_bytes` of text.
    /// Only the fast path has any.
    pub(super) fn take_buffers(&self, expected_bytes: u64) -> Result<Option<Buffers>> {
        let warm = self.idle.lock().expect("never held in a panic").pop();
        if warm.is_some() || self.fast.is_err() {
            return Ok(warm);
        }
        Buffers::for_text(expected_bytes, self.id_type()).map(Some)
    }

    pub(super) fn return_buffers(&self, buffers: Buffers) {
        self.idle.lock().expect("never held in a panic").push(buffers);
    }

    /// Returns the tokens that are not special, indexed by the text that they stand for.
    pub(in crate::tokenizer) fn by_bytes(&self) -> Result<&PrefixIndex> {
        let tokens = self.vocabulary()?.plain().map(|(id, token)| (&token.bytes[..], id));
        Ok(self.by_bytes.get_or_init(|| PrefixIndex::new(tokens)))
    }

    pub(super) fn segmenter(&self) -> Result<&Segmenter> {
        let build = || Segmenter::new(&self.file()?, self.vocabulary()?, self.takes_bytes());
        self.segmenter.get_or_init(build).as_ref().map_err(Error::clone)
    }

    pub(in crate::tokenizer) fn normalize(&self, text: &str) -> Result<String> {
        let normalizer = self.library(false)?.get_normalizer();
        let mut text = NormalizedString::from(text);
        guarded(CANNOT_ENCODE, || {
            normalizer.map_or(Ok(()), |normalizer| normalizer.normalize(&mut text))
        })?;
        Ok(text.get().into())
    }

    pub fn vocabulary(&self) -> Result<&Vocabulary> {
        let read = || match &self.fast {
            Ok(fast) => {
                let spellings = fast.vocab.iter().map(|(token, id)| (token.to_string(), *id));
                Ok(Vocabulary::new(&self.file()?, spellings))
            }
            Err(_) => Vocabulary::read(&self.json),
        };
        self.vocabulary.get_or_init(read).as_ref().map_err(Error::clone)
    }

    /// Calls `visit` with each pre-token of `text`, in the form that [`Self::encode_pre_token`]
    /// takes. Added tokens are passed over.
    pub fn pre_tokens(
        &self,
        text: &str,
        scratch: &mut Scratch,
        visit: &mut dyn FnMut(&[u8]),
    ) -> Result<()> {
        let Some(fast) = self.byte_level() else {
            let library = self.library(false)?;
            let mut parts = self.extract(text, false)?;
            guarded(CANNOT_ENCODE, || {
                library.get_pre_tokenizer().map_or(Ok(()), |cutter| cutter.pre_tokenize(&mut parts))
            })?;
            let parts = parts.get_splits(OffsetReferential::Normalized, OffsetType::None);
            parts
                .iter()
                .filter(|(.., added)| added.is_none())
                .for_each(|(part, ..)| visit(part.as_bytes()));
            return Ok(());
        };
        let longest = fast.model.max_word_bytes();
        fast.parts(text, false, |part| {
            let Part::Text(part, _) = part else { return Ok(()) };
            fast.splitter.split(part, scratch, &mut |text, spans| {
                spans
                    .iter()
                    .flat_map(|span| text.as_bytes()[span.range()].chunks(longest))
                    .for_each(&mut *visit);
                Ok(())
            })
        })
        .map(drop)
    }

    pub fn encode_pre_token(&self, pre_token: &[u8], ids: &mut Ids) -> Result<()> {
        if let Some(fast) = self.byte_level() {
            fast.model.encode_all(std::iter::once(pre_token), ids, |_| {});
            return Ok(());
        }
        let model = self.library(false)?.get_model();
        let text = String::from_utf8_lossy(pre_token);
        guarded(CANNOT_ENCODE, || model.tokenize(&text))?
            .iter()
            .for_each(|token| ids.push(token.id));
        Ok(())
    }

    fn guards(&self) -> Result<&RegexGuards> {
        self.guard.get_or_init(|| RegexGuards::new(&self.file()?)).as_ref().map_err(Error::clone)
    }

    /// Fails if the file's regexes would take the library too long on `text`.
    pub(in crate::tokenizer) fn check_regex_cost(&self, text: &str) -> Result<()> {
        let guards = self.guards()?;
        guards.normalizer.check(|| Ok(text))?;
        guards.pre_tokenizer.check(|| self.normalize(text))
    }

    /// Has the library normalize `text` and find the added tokens in it.
    pub(super) fn extract(
        &self,
        text: &str,
        allow_special: bool,
    ) -> Result<tokenizers::PreTokenizedString> {
        self.check_regex_cost(text)?;
        let library = self.library(allow_special)?;
        guarded(CANNOT_ENCODE, || {
            Ok(library.get_added_vocabulary().extract_and_normalize(library.get_normalizer(), text))
        })
    }

    /// Returns one more than the highest id.
    pub fn id_limit(&self) -> usize {
        self.id_limit
    }

    pub fn id_type(&self) -> IdType {
        IdType::holding(self.id_limit)
    }

    /// Returns whether a text can be encoded in little more memory than it and its ids take.
    pub fn streams(&self, options: EncodeOptions) -> bool {
        !options.is_varied() && self.fast_path_for(options).is_some()
    }

    /// Returns how often each id is used by `pre_tokens`, which come with their counts, and how
    /// many of their occurrences encode to a single token.
    pub fn uses<'a>(
        &self,
        pre_tokens: impl Iterator<Item = (&'a [u8], u64)>,
    ) -> Result<(Vec<u64>, u64)> {
        let mut ids = Ids::new(self.id_type());
        let mut uses = vec![0; self.id_limit];
        let mut single_tokens = 0;
        for (pre_token, count) in pre_tokens {
            ids.clear();
            self.encode_pre_token(pre_token, &mut ids)?;
            ids.width().for_each(ids.as_bytes(), |id| uses[id as usize] += count);
            single_tokens += if ids.len() == 1 { count } else { 0 };
        }
        Ok((uses, single_tokens))
    }

    pub fn token_id(&self, token: &str) -> Result<Option<u32>> {
        match &self.fast {
            Ok(fast) => Ok(fast.vocab.get(token).copied()),
            Err(_) => Ok(self.library(false)?.token_to_id(token)),
        }
    }

    pub fn is_special(&self, token: &str) -> Result<bool> {
        Ok(match &self.fast {
            Ok(fast) => {
                fast.added_tokens.iter().any(|added| added.special && added.content == token)
            }
            Err(_) => self.library(false)?.get_added_vocabulary().is_special_token(token),
        })
    }

    /// Returns the text of `ids`, special tokens included. Bytes that are not UTF-8 become U+FFFD.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        let library = self.library(false)?;
        if let Some(index) = ids.iter().position(|&id| library.id_to_token(id).is_none()) {
            let detail = format!(
                "No token has the id {}: ids run from 0 to {}.",
                ids[index],
                self.id_limit - 1
            );
            return Err(Code::InvalidRequest.error(detail).at(format!("/{index}")));
        }
        let spelled =
            || Ok(ids.iter().filter_map(|id| library.id_to_token(*id)).collect::<String>());
        self.guards()?.decoder.check(spelled)?;
        let decode = |ids: &[u32]| {
            guarded("The tokenizer cannot decode the ids", || library.decode(ids, false))
        };
        if !self.takes_bytes() {
            return decode(ids);
        }
        // The byte-level decoder would take the `«` in a special token for a byte's stand-in.
        let added = library.get_added_vocabulary().get_added_tokens_decoder();
        let special = |id: &u32| added.get(id).filter(|token| token.special);
        let runs = ids.chunk_by(|a, b| special(a).is_none() && special(b).is_none());
        runs.map(|run| {
            special(&run[0]).map_or_else(|| decode(run), |token| Ok(token.content.clone()))
        })
        .collect()
    }

    /// Returns whether `ids` decode to `text`.
    pub(super) fn decodes_to(&self, ids: &Ids, text: &str) -> Result<bool> {
        let fast = self.fast.as_ref().ok();
        let Some((fast, decoder)) = fast.and_then(|fast| Some((fast, fast.decoder.as_ref()?)))
        else {
            return Ok(self.decode(&ids.to_vec())? == text);
        };
        let vocabulary = self.vocabulary()?;
        let spelling = |id| {
            let listed = || vocabulary.get(id).map_or("", |token| &token.spelling);
            fast.normal_spellings.get(&id).map_or_else(listed, String::as_str)
        };
        Ok(decoder.gives(text, ids.iter_from(0), spelling))
    }

    /// Returns the special token that the post-processor puts before a text, if it puts just one.
    pub fn added_bos(&self) -> Result<Option<&str>> {
        #[derive(serde::Deserialize)]
        struct Outline {
            #[serde(default)]
            post_processor: Value,
        }

        let processor = serde_json::from_slice::<Outline>(&self.json)?.post_processor;
        let first = |step: &&Value| match step["single"].as_array().map(Vec::as_slice) {
            Some([special, text, ..]) if text.get("Sequence").is_some() => {
                let ids = &step["special_tokens"][special["SpecialToken"]["id"].as_str()?]["ids"];
                ids[0].as_u64().filter(|_| ids[1].is_null())
            }
            _ => step["cls"][1].as_u64(),
        };
        let Some(id) = steps(&processor).iter().find_map(first) else { return Ok(None) };
        Ok(self.vocabulary()?.get(id as u32).map(|token| &*token.spelling))
    }

    pub(super) fn library(&self, allow_special: bool) -> Result<&tokenizers::Tokenizer> {
        let loaded = self.library[usize::from(allow_special)]
            .get_or_init(|| hf_wrapper::load(&self.json, allow_special));
        loaded.as_ref().map_err(Error::clone)
    }
}

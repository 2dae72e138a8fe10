//! A tokenizer in memory. A byte-level file is read for the fast path, and the library can read any
//! file.

use std::borrow::Cow;
use std::sync::{Mutex, OnceLock};

use aho_corasick::AhoCorasick;
use tokenizers::{
    Model as _, NormalizedString, Normalizer as _, OffsetReferential, OffsetType, PreTokenizer as _,
};

use super::EncodeOptions;
use super::fast_path::{self, FastFile};
use super::loss::Losses;
use super::pre_token_cache::PreTokenCache;
use super::segmenter::Segmenter;
use crate::error::{Code, Error, Result};
use crate::tokenizer::files::RegexGuards;
use crate::tokenizer::files::hf_wrapper::{self, CANNOT_ENCODE, guarded};
use crate::tokenizer::files::schema::File;
use crate::tokenizer::tables::PrefixIndex;
use crate::tokenizer::{IdType, Ids, Normalizer, Scratch, Vocabulary};

/// Holds a loaded `tokenizer.json`, which many threads may use at once.
pub struct Tokenizer {
    json: Vec<u8>,
    fast: Option<Fast>,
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

/// An encoder on the fast path reuses this memory from text to text.
pub(super) type Buffers = (PreTokenCache, Scratch);

struct Fast {
    file: FastFile,
    /// Finds the added tokens that count without and with `allow_special`.
    added: [Option<AhoCorasick>; 2],
    /// Keeps the warm caches that no encoder holds at present.
    idle: Mutex<Vec<Buffers>>,
}

impl Fast {
    fn new(file: FastFile) -> Result<Self> {
        let normalizer = file.normalizer.as_ref().and_then(Normalizer::of);
        let finder = |allow_special: bool| {
            let tokens = file.added_tokens.iter().filter(|token| allow_special || !token.special);
            // The library may look for a token in its normal form.
            let normal = |text| normalizer.map_or(Cow::from(text), |known| known.apply(text));
            let contents: Vec<_> = tokens
                .flat_map(|token| [token.content.clone(), normal(token.content.as_str()).into()])
                .collect();
            (!contents.is_empty())
                .then(|| AhoCorasick::new(contents))
                .transpose()
                .map_err(Error::internal)
        };
        Ok(Self { added: [finder(false)?, finder(true)?], file, idle: Mutex::default() })
    }

    /// Returns whether normalizing `text` and looking for added tokens in it would change nothing.
    fn is_plain(&self, text: &str, allow_special: bool) -> bool {
        let normalized = self.file.normalizer.as_ref().is_none_or(|normalizer| {
            Normalizer::of(normalizer).is_some_and(|known| known.apply(text) == text)
        });
        normalized
            && !self.added[usize::from(allow_special)]
                .as_ref()
                .is_some_and(|added| added.is_match(text))
    }
}

impl Tokenizer {
    /// Loads a file that [`TokenizerFiles`](crate::tokenizer::TokenizerFiles) has checked.
    pub fn load(json: Vec<u8>) -> Result<Self> {
        let fast = fast_path::load(&json).map(Fast::new).transpose()?;
        let mut tokenizer = Self {
            json,
            fast,
            library: Default::default(),
            vocabulary: OnceLock::new(),
            by_bytes: OnceLock::new(),
            segmenter: OnceLock::new(),
            guard: OnceLock::new(),
            losses: OnceLock::new(),
            id_limit: 0,
        };
        tokenizer.id_limit = match tokenizer.complete_fast_file() {
            Some(file) => file.vocab.values().max().map_or(0, |&id| id as usize + 1),
            None => hf_wrapper::id_limit(tokenizer.library(false)?),
        };
        Ok(tokenizer)
    }

    /// Returns the fast path's file if its vocabulary is complete. Added tokens outside the model
    /// get their ids from the library.
    fn complete_fast_file(&self) -> Option<&FastFile> {
        let file = &self.fast.as_ref()?.file;
        file.added_tokens
            .iter()
            .all(|token| file.vocab.contains_key(&*token.content))
            .then_some(file)
    }

    pub(in crate::tokenizer) fn json(&self) -> &[u8] {
        &self.json
    }

    pub(in crate::tokenizer) fn file(&self) -> Result<File<'_>> {
        Ok(serde_json::from_slice(&self.json)?)
    }

    pub(super) fn fast_file(&self) -> Option<&FastFile> {
        self.fast.as_ref().map(|fast| &fast.file)
    }

    /// Returns idle buffers, or else new ones with a cache that suits `expected_bytes` of text.
    /// Only the fast path has any.
    pub(super) fn take_buffers(&self, expected_bytes: u64) -> Result<Option<Buffers>> {
        let Some(fast) = &self.fast else { return Ok(None) };
        let warm = fast.idle.lock().expect("never held in a panic").pop();
        if warm.is_some() {
            return Ok(warm);
        }
        Ok(Some((PreTokenCache::for_text(expected_bytes, self.id_type())?, Scratch::default())))
    }

    pub(super) fn return_buffers(&self, buffers: Buffers) {
        if let Some(fast) = &self.fast {
            fast.idle.lock().expect("never held in a panic").push(buffers);
        }
    }

    /// Returns the tokens that are not special, indexed by the text that they stand for.
    pub(in crate::tokenizer) fn by_bytes(&self) -> Result<&PrefixIndex> {
        let tokens = self.vocabulary()?.plain().map(|(id, token)| (&token.bytes[..], id));
        Ok(self.by_bytes.get_or_init(|| PrefixIndex::new(tokens)))
    }

    pub(super) fn segmenter(&self) -> Result<&Segmenter> {
        let build = || Segmenter::new(&self.file()?, self.vocabulary()?, self.is_fast());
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
        let read = || {
            let file = self.file()?;
            Ok(match self.complete_fast_file() {
                Some(ours) => Vocabulary::new(
                    &file,
                    ours.vocab.iter().map(|(token, id)| (token.to_string(), *id)),
                ),
                // Without `allow_special`, the library has Unigram's special tokens under two
                // spellings.
                None => Vocabulary::new(&file, self.library(true)?.get_vocab(true).into_iter()),
            })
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
        let Some(fast) = &self.fast else {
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
        let longest = fast.file.model.max_word_bytes();
        self.plain_parts(text, false, |part, _| {
            fast.file.splitter.split(part, scratch, &mut |text, spans| {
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
        if let Some(fast) = &self.fast {
            fast.file.model.encode_all(std::iter::once(pre_token), ids, |_| {});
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

    /// Calls `visit` with each part of `text`, which is either plain text or added tokens, and
    /// leaves the other argument empty. Returns whether the only part was `text` itself, unchanged.
    pub(super) fn plain_parts(
        &self,
        text: &str,
        allow_special: bool,
        mut visit: impl FnMut(&str, &[tokenizers::Token]) -> Result<()>,
    ) -> Result<bool> {
        if self.fast.as_ref().is_some_and(|fast| fast.is_plain(text, allow_special)) {
            return visit(text, &[]).map(|()| true);
        }
        for (part, _, added) in self
            .extract(text, allow_special)?
            .get_splits(OffsetReferential::Normalized, OffsetType::None)
        {
            visit(if added.is_some() { "" } else { part }, added.as_deref().unwrap_or_default())?;
        }
        Ok(false)
    }

    /// Returns one more than the highest id.
    pub fn id_limit(&self) -> usize {
        self.id_limit
    }

    pub fn id_type(&self) -> IdType {
        IdType::holding(self.id_limit)
    }

    /// Returns whether the fast path serves this file.
    pub fn is_fast(&self) -> bool {
        self.fast.is_some()
    }

    /// Returns whether `text` can be encoded in little more memory than its ids take.
    pub fn streams(&self, text: &str, options: EncodeOptions) -> bool {
        let is_plain = |fast: &Fast| fast.is_plain(text, options.allow_special);
        !options.add_special_tokens
            && !options.is_varied()
            && self.fast.as_ref().is_some_and(is_plain)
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
        match self.fast.as_ref().and_then(|fast| fast.file.vocab.get(token)) {
            Some(&id) => Ok(Some(id)),
            None => Ok(self.library(false)?.token_to_id(token)),
        }
    }

    pub fn is_special(&self, token: &str) -> Result<bool> {
        Ok(match &self.fast {
            Some(fast) => {
                fast.file.added_tokens.iter().any(|added| added.special && added.content == token)
            }
            None => self.library(false)?.get_added_vocabulary().is_special_token(token),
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
        if self.fast.is_none() {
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

    pub(super) fn library(&self, allow_special: bool) -> Result<&tokenizers::Tokenizer> {
        let loaded = self.library[usize::from(allow_special)]
            .get_or_init(|| hf_wrapper::load(&self.json, allow_special));
        loaded.as_ref().map_err(Error::clone)
    }
}

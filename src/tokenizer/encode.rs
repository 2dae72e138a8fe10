//! Encoding and decoding. Byte-level files take our own path, and any other the library's.

use std::sync::{Mutex, OnceLock};

use aho_corasick::AhoCorasick;
use tokenizers::{Model as _, OffsetReferential, OffsetType, PreTokenizer as _};

use super::cache::Cache;
use super::library::{self, guarded};
use super::load::{File, Loaded, Model, load};
use super::{IdType, Ids, Normalizer, Vocabulary, split, wordpiece};
use crate::error::{Code, Error, Result};

const CANNOT_ENCODE: &str = "The tokenizer cannot encode the text";

#[derive(Clone, Copy, Debug, Default)]
pub struct EncodeOptions {
    /// Read special tokens in the text as such, rather than as plain text.
    pub allow_special: bool,
    /// Add what the file's post-processor adds, such as `[CLS]`.
    pub add_special_tokens: bool,
}

/// A loaded `tokenizer.json`, which threads share.
pub struct Tokenizer {
    json: Vec<u8>,
    fast: Option<Fast>,
    /// The library's tokenizer without and with `allow_special`. It is slow to load and our own
    /// path seldom needs it, so it is loaded on first use.
    library: [OnceLock<Result<tokenizers::Tokenizer>>; 2],
    vocabulary: OnceLock<Result<Vocabulary>>,
    id_limit: usize,
}

struct Fast {
    file: Loaded,
    /// Finds the added tokens that count without and with `allow_special`.
    added: [Option<AhoCorasick>; 2],
    /// Warm caches that no encoder holds at present.
    idle: Mutex<Vec<(Cache, split::Scratch)>>,
}

enum Part<'a> {
    Plain(&'a str),
    Added(u32),
}

impl Fast {
    fn new(file: Loaded) -> Result<Self> {
        let finder = |allow_special: bool| {
            let tokens = file.added_tokens.iter().filter(|token| allow_special || !token.special);
            let contents: Vec<_> = tokens.map(|token| &token.content).collect();
            (!contents.is_empty())
                .then(|| AhoCorasick::new(contents))
                .transpose()
                .map_err(Error::internal)
        };
        Ok(Self { added: [finder(false)?, finder(true)?], file, idle: Mutex::default() })
    }

    /// Whether normalizing `text` and looking for added tokens in it would change nothing.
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
    /// Loads a file that [`TokenizerFiles`](super::TokenizerFiles) has checked.
    pub fn load(json: Vec<u8>) -> Result<Self> {
        let fast = load(&json).map(Fast::new).transpose()?;
        let (library, vocabulary) = Default::default();
        let mut tokenizer = Self { json, fast, library, vocabulary, id_limit: 0 };
        tokenizer.id_limit = match tokenizer.whole_file() {
            Some(file) => file.vocab.values().max().map_or(0, |&id| id as usize + 1),
            None => library::id_limit(tokenizer.library(false)?),
        };
        Ok(tokenizer)
    }

    /// Our reading of the file, unless it has added tokens outside the model, which get their ids from the library.
    fn whole_file(&self) -> Option<&Loaded> {
        let file = &self.fast.as_ref()?.file;
        file.added_tokens
            .iter()
            .all(|token| file.vocab.contains_key(&*token.content))
            .then_some(file)
    }

    pub fn vocabulary(&self) -> Result<&Vocabulary> {
        let read = || {
            let file: File = serde_json::from_slice(&self.json)?;
            Ok(match self.whole_file() {
                Some(ours) => Vocabulary::new(
                    &file,
                    ours.vocab.iter().map(|(token, id)| (token.to_string(), *id)),
                ),
                None => Vocabulary::new(&file, self.library(false)?.get_vocab(true).into_iter()),
            })
        };
        self.vocabulary.get_or_init(read).as_ref().map_err(Error::clone)
    }

    /// Calls `visit` with each pre-token of `text`, in the form that [`Self::encode_pre_token`] takes. Added tokens are passed over.
    pub fn pre_tokens(
        &self,
        text: &str,
        scratch: &mut split::Scratch,
        visit: &mut dyn FnMut(&[u8]),
    ) -> Result<()> {
        let Some(fast) = &self.fast else {
            let (library, mut parts) = (self.library(false)?, self.extract(text, false)?);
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
        let longest = if matches!(fast.file.model, Model::Wordpiece(_)) {
            wordpiece::LONGEST_WORD
        } else {
            usize::MAX
        };
        self.plain_parts(fast, text, false, |part| match part {
            Part::Added(_) => Ok(()),
            Part::Plain(part) => fast.file.splitter.split(part, scratch, &mut |text, spans| {
                spans
                    .iter()
                    .flat_map(|span| text.as_bytes()[span.range()].chunks(longest))
                    .for_each(&mut *visit);
                Ok(())
            }),
        })
        .map(drop)
    }

    pub fn encode_pre_token(&self, pre_token: &[u8], ids: &mut Ids) -> Result<()> {
        if let Some(fast) = &self.fast {
            fast.file.model.encode(pre_token, ids);
            return Ok(());
        }
        let (model, text) = (self.library(false)?.get_model(), String::from_utf8_lossy(pre_token));
        guarded(CANNOT_ENCODE, || model.tokenize(&text))?
            .iter()
            .for_each(|token| ids.push(token.id));
        Ok(())
    }

    /// The library normalizes `text`, and finds the added tokens.
    fn extract(&self, text: &str, allow_special: bool) -> Result<tokenizers::PreTokenizedString> {
        let library = self.library(allow_special)?;
        guarded(CANNOT_ENCODE, || {
            Ok(library.get_added_vocabulary().extract_and_normalize(library.get_normalizer(), text))
        })
    }

    /// Calls `visit` with the added tokens of `text` and what lies between them. Says whether that was just the text.
    fn plain_parts(
        &self,
        fast: &Fast,
        text: &str,
        allow_special: bool,
        mut visit: impl FnMut(Part) -> Result<()>,
    ) -> Result<bool> {
        if fast.is_plain(text, allow_special) {
            return visit(Part::Plain(text)).map(|()| true);
        }
        for (part, _, added) in self
            .extract(text, allow_special)?
            .get_splits(OffsetReferential::Normalized, OffsetType::None)
        {
            match added {
                Some(tokens) => tokens.iter().try_for_each(|token| visit(Part::Added(token.id)))?,
                None => visit(Part::Plain(part))?,
            }
        }
        Ok(false)
    }

    /// One more than the highest id.
    pub fn id_limit(&self) -> usize {
        self.id_limit
    }

    pub fn id_type(&self) -> IdType {
        IdType::holding(self.id_limit)
    }

    /// Whether our own encoder serves this file.
    pub fn is_fast(&self) -> bool {
        self.fast.is_some()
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

    /// An encoder for one thread. `expected_bytes` of text sizes its cache, if no warm one is idle.
    pub fn encoder(&self, expected_bytes: u64) -> Result<Encoder<'_>> {
        let buffers = self.fast.as_ref().map(|fast| {
            let warm = fast.idle.lock().expect("never held in a panic").pop();
            warm.map_or_else(
                || Cache::for_text(expected_bytes).map(|cache| (cache, Default::default())),
                Ok,
            )
        });
        Ok(Encoder { tokenizer: self, buffers: buffers.transpose()? })
    }

    /// The text of `ids`, special tokens included. Bytes that are not UTF-8 become U+FFFD.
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

    fn library(&self, allow_special: bool) -> Result<&tokenizers::Tokenizer> {
        let loaded = self.library[usize::from(allow_special)].get_or_init(|| {
            let mut tokenizer = library::load(&self.json)?;
            if !allow_special {
                library::ignore_special_tokens(&mut tokenizer)?;
            }
            Ok(tokenizer)
        });
        loaded.as_ref().map_err(Error::clone)
    }
}

/// Encodes on one thread. Its cache goes back to the tokenizer when it is dropped.
pub struct Encoder<'a> {
    tokenizer: &'a Tokenizer,
    buffers: Option<(Cache, split::Scratch)>,
}

impl Encoder<'_> {
    /// Appends the ids of `text` to `ids`, which must be of the tokenizer's [`IdType`].
    pub fn encode(&mut self, text: &str, options: EncodeOptions, ids: &mut Ids) -> Result<()> {
        self.append(text, options, ids).map(drop)
    }

    /// Replaces `ids` with those of `text`, and says whether they decode to it.
    pub fn round_trip(&mut self, text: &str, ids: &mut Ids) -> Result<bool> {
        ids.clear();
        Ok(self.append(text, EncodeOptions::default(), ids)?
            || self.tokenizer.decode(&ids.to_vec())? == text)
    }

    /// Says whether the ids are sure to spell the text.
    fn append(&mut self, text: &str, options: EncodeOptions, ids: &mut Ids) -> Result<bool> {
        assert_eq!(ids.width(), self.tokenizer.id_type());
        let (Some(fast), Some((cache, scratch)), false) =
            (&self.tokenizer.fast, &mut self.buffers, options.add_special_tokens)
        else {
            let library = self.tokenizer.library(options.allow_special)?;
            let encoding =
                guarded(CANNOT_ENCODE, || library.encode_fast(text, options.add_special_tokens))?;
            encoding.get_ids().iter().for_each(|&id| ids.push(id));
            return Ok(false);
        };
        let was_plain =
            self.tokenizer.plain_parts(fast, text, options.allow_special, |part| match part {
                Part::Added(id) => {
                    ids.push(id);
                    Ok(())
                }
                Part::Plain(part) => fast.file.splitter.split(part, scratch, &mut |text, spans| {
                    cache.encode(&fast.file.model, text.as_bytes(), spans, ids);
                    Ok(())
                }),
            })?;
        Ok(was_plain && fast.file.is_lossless)
    }
}

impl Drop for Encoder<'_> {
    fn drop(&mut self) {
        if let Some(fast) = &self.tokenizer.fast {
            fast.idle.lock().expect("never held in a panic").extend(self.buffers.take());
        }
    }
}

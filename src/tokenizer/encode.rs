//! Encoding and decoding. Byte-level BPE takes our own path, and any other file the library's.

use std::sync::{Mutex, OnceLock};

use aho_corasick::AhoCorasick;
use icu_normalizer::ComposingNormalizerBorrowed;
use tokenizers::{OffsetReferential, OffsetType};

use super::bpe::{self, Cache};
use super::library::{self, guarded};
use super::{IdType, Ids, split};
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
    id_limit: usize,
}

struct Fast {
    file: bpe::Loaded,
    /// Finds the added tokens that count without and with `allow_special`.
    added: [Option<AhoCorasick>; 2],
    /// Warm caches that no encoder holds at present.
    idle: Mutex<Vec<(Cache, split::Scratch)>>,
}

impl Fast {
    fn new(file: bpe::Loaded) -> Result<Self> {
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
            normalizer["type"] == "NFC"
                && ComposingNormalizerBorrowed::new_nfc().is_normalized(text)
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
        let fast = bpe::load(&json).map(Fast::new).transpose()?;
        let mut tokenizer = Self { json, fast, library: Default::default(), id_limit: 0 };
        tokenizer.id_limit = match tokenizer.fast.as_ref().map(|fast| &fast.file) {
            // Added tokens outside the model's vocabulary get their ids from the library.
            Some(file)
                if file
                    .added_tokens
                    .iter()
                    .all(|token| file.vocab.contains_key(&*token.content)) =>
            {
                file.vocab.values().max().map_or(0, |&id| id as usize + 1)
            }
            _ => library::id_limit(tokenizer.library(false)?),
        };
        Ok(tokenizer)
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
        assert_eq!(ids.width(), self.tokenizer.id_type());
        let library = || self.tokenizer.library(options.allow_special);
        let (Some(fast), Some((cache, scratch)), false) =
            (&self.tokenizer.fast, &mut self.buffers, options.add_special_tokens)
        else {
            let library = library()?;
            let encoding =
                guarded(CANNOT_ENCODE, || library.encode_fast(text, options.add_special_tokens))?;
            encoding.get_ids().iter().for_each(|&id| ids.push(id));
            return Ok(());
        };
        let mut encode_plain = |text: &str, ids: &mut Ids| {
            fast.file.splitter.split(text, scratch, &mut |text, spans| {
                cache.encode(&fast.file.model, text.as_bytes(), spans, ids);
                Ok(())
            })
        };
        if fast.is_plain(text, options.allow_special) {
            return encode_plain(text, ids);
        }
        // The library normalizes and finds the added tokens, and we encode what lies between them.
        let library = library()?;
        let parts = guarded(CANNOT_ENCODE, || {
            Ok(library.get_added_vocabulary().extract_and_normalize(library.get_normalizer(), text))
        })?;
        for (part, _, added) in parts.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            match added {
                Some(tokens) => tokens.iter().for_each(|token| ids.push(token.id)),
                None => encode_plain(part, ids)?,
            }
        }
        Ok(())
    }
}

impl Drop for Encoder<'_> {
    fn drop(&mut self) {
        if let Some(fast) = &self.tokenizer.fast {
            fast.idle.lock().expect("never held in a panic").extend(self.buffers.take());
        }
    }
}

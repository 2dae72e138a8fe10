//! Turns text into ids. What the fast path cannot do goes through the library.

use std::cell::RefCell;

use tokenizers::{Encoding, OffsetType, PreTokenizer, Token};

use super::EncodeOptions;
use super::tokenizer::Tokenizer;
use crate::error::Result;
use crate::tokenizer::Ids;
use crate::tokenizer::alphabet::{spell, unspell};
use crate::tokenizer::fast_path::{Buffers, Part};
use crate::tokenizer::files::hf_wrapper::{CANNOT_ENCODE, guarded};

/// Stands for a text's own ids among those that a post-processor adds.
const TEXT: u32 = u32::MAX;

/// Encodes on one thread. Its cache goes back to the tokenizer when it is dropped.
pub struct Encoder<'a> {
    tokenizer: &'a Tokenizer,
    buffers: Option<Buffers>,
}

impl Encoder<'_> {
    /// Appends the ids of `text` to `ids`, which must be of the tokenizer's
    /// [`IdType`](crate::tokenizer::IdType).
    pub fn encode(&mut self, text: &str, options: EncodeOptions, ids: &mut Ids) -> Result<()> {
        self.append(text, options, ids).map(drop)
    }

    /// Replaces `ids` with those of `text`, and says whether they decode to it.
    pub fn round_trip(
        &mut self,
        text: &str,
        options: EncodeOptions,
        ids: &mut Ids,
    ) -> Result<bool> {
        ids.clear();
        Ok(self.append(text, options, ids)? || self.tokenizer.decodes_to(ids, text)?)
    }

    /// Appends the ids of `text`, and returns whether they are certain to decode to it.
    fn append(&mut self, text: &str, options: EncodeOptions, ids: &mut Ids) -> Result<bool> {
        assert_eq!(ids.width(), self.tokenizer.id_type());
        let (Some(fast), Some(buffers)) =
            (self.tokenizer.fast_path_for(options), &mut self.buffers)
        else {
            self.tokenizer
                .encode_with_library(text, options, OffsetType::None)?
                .get_ids()
                .iter()
                .for_each(|&id| ids.push(id));
            return Ok(false);
        };
        if options.add_special_tokens {
            for id in self.tokenizer.frame()? {
                match id {
                    TEXT => self.encode(
                        text,
                        EncodeOptions { add_special_tokens: false, ..options },
                        ids,
                    )?,
                    id => ids.push(id),
                }
            }
            return Ok(false);
        } else if !options.is_varied() {
            return fast.encode(text, options.allow_special, buffers, ids);
        }
        let mut cutter = self.tokenizer.cutter(text, options)?;
        fast.parts(text, options.allow_special, |part| match part {
            Part::Added(id) => {
                ids.push(id);
                Ok(())
            }
            Part::Text(text, _) => {
                fast.splitter.split(text, &mut buffers.scratch, &mut |text, spans| {
                    let mut words = spans.iter().flat_map(|span| {
                        text.as_bytes()[span.range()].chunks(fast.model.max_word_bytes())
                    });
                    words.try_for_each(|word| cutter.cut(word, &mut |id, _| ids.push(id)))
                })
            }
        })?;
        Ok(false)
    }
}

impl Drop for Encoder<'_> {
    fn drop(&mut self) {
        if let Some(buffers) = self.buffers.take() {
            self.tokenizer.return_buffers(buffers);
        }
    }
}

impl Tokenizer {
    /// Returns an encoder for one thread. `expected_bytes` of text sizes its cache, unless a warm
    /// one is idle.
    pub fn encoder(&self, expected_bytes: u64) -> Result<Encoder<'_>> {
        Ok(Encoder { tokenizer: self, buffers: self.take_buffers(expected_bytes)? })
    }

    /// Returns the ids of `text` and the range of code points that each stands for, as Hugging
    /// Face's library gives them.
    pub fn encode_with_offsets(
        &self,
        text: &str,
        options: EncodeOptions,
    ) -> Result<(Vec<u32>, Vec<[usize; 2]>)> {
        let encoding = self.encode_with_library(text, options, OffsetType::Char)?;
        Ok((
            encoding.get_ids().to_vec(),
            encoding.get_offsets().iter().map(|&range| range.into()).collect(),
        ))
    }

    /// Returns the ids that the post-processor makes of [`TEXT`].
    fn frame(&self) -> Result<Vec<u32>> {
        let library = self.library(false)?;
        let text = Encoding::from_tokens(vec![Token::new(TEXT, String::new(), (0, 0))], 0);
        Ok(guarded(CANNOT_ENCODE, || library.post_process(text, None, true))?.get_ids().into())
    }

    /// Runs the library's whole pipeline. If the options ask for dropout or another segmentation,
    /// our cutter takes the model's place.
    fn encode_with_library(
        &self,
        text: &str,
        options: EncodeOptions,
        offsets: OffsetType,
    ) -> Result<Encoding> {
        let library = self.library(options.allow_special)?;
        let add = options.add_special_tokens;
        if !options.is_varied() {
            self.check_regex_cost(text)?;
            return guarded(CANNOT_ENCODE, || match offsets {
                OffsetType::None => library.encode_fast(text, add),
                _ => library.encode_char_offsets(text, add),
            });
        }
        let cutter = RefCell::new(self.cutter(text, options)?);
        let mut parts = self.extract(text, options.allow_special)?;
        guarded(CANNOT_ENCODE, || {
            library.get_pre_tokenizer().map_or(Ok(()), |cuts| cuts.pre_tokenize(&mut parts))?;
            parts.tokenize(|word| {
                // Our own encoder works on bytes, and the library on their stand-ins.
                let bytes = unspell(word.get()).filter(|_| self.takes_bytes());
                let mut tokens = Vec::<Token>::new();
                cutter.borrow_mut().cut(
                    bytes.as_deref().unwrap_or(word.get().as_bytes()),
                    &mut |id, range| {
                        let start = tokens.last().map_or(0, |last| last.offsets.1);
                        let range = bytes.as_ref().map_or(range, |bytes| {
                            (start, start + spell(&bytes[range.0..range.1]).len())
                        });
                        tokens.push(Token::new(
                            id,
                            library.id_to_token(id).unwrap_or_default(),
                            range,
                        ));
                    },
                )?;
                Ok(tokens)
            })?;
            library.post_process(parts.into_encoding(None, 0, offsets)?, None, add)
        })
    }
}

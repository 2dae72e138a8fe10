//! Runs the steps of the fast path on a text.

use super::added_tokens::Part;
use super::model::Model;
use super::pre_token_cache::{PreTokenCache, added_token_key};
use super::read::FastPath;
use super::superwords::SuperwordBuffers;
use crate::error::Result;
use crate::tokenizer::normalize::normalize;
use crate::tokenizer::split::Span;
use crate::tokenizer::unigram::RunningScore;
use crate::tokenizer::{IdType, Ids, Scratch};

/// The cache is quick only on many pre-tokens at once, so fewer than this wait for more.
const MIN_DIRECT_SPANS: usize = 64;
const MAX_WAITING_SPANS: usize = 2048;

/// An encoder reuses this memory from text to text.
pub struct Buffers {
    queue: Queue,
    pub scratch: Scratch,
    spaced: String,
    running_score: RunningScore,
    superwords: SuperwordBuffers,
}

/// Holds the cache, and copies of the pre-tokens that wait for it.
struct Queue {
    cache: PreTokenCache,
    text: Vec<u8>,
    spans: Vec<Span>,
}

impl Buffers {
    pub fn for_text(bytes: u64, id_type: IdType) -> Result<Self> {
        let cache = PreTokenCache::for_text(bytes, id_type)?;
        let queue = Queue { cache, text: Vec::new(), spans: Vec::new() };
        Ok(Self {
            queue,
            scratch: Scratch::default(),
            spaced: String::new(),
            running_score: RunningScore::default(),
            superwords: SuperwordBuffers::new(id_type),
        })
    }
}

impl Queue {
    fn push(&mut self, model: &Model, text: &[u8], spans: &[Span], ids: &mut Ids) {
        let ([first, ..], [.., last]) = (spans, spans) else { return };
        if spans.len() >= MIN_DIRECT_SPANS {
            self.flush(model, ids);
            return self.cache.encode(model, text, spans, ids);
        }
        let shift = (self.text.len() as u32).wrapping_sub(first.start);
        let shifted =
            |span: &Span| Span::new(span.start.wrapping_add(shift), span.end.wrapping_add(shift));
        self.spans.extend(spans.iter().map(shifted));
        self.text.extend_from_slice(&text[first.start as usize..last.end as usize]);
        if self.spans.len() >= MAX_WAITING_SPANS {
            self.flush(model, ids);
        }
    }

    fn flush(&mut self, model: &Model, ids: &mut Ids) {
        self.cache.encode(model, &self.text, &self.spans, ids);
        self.text.clear();
        self.spans.clear();
    }
}

impl FastPath {
    /// Appends the ids of `text`, and returns whether they are certain to decode to it.
    pub fn encode(
        &self,
        text: &str,
        allow_special: bool,
        Buffers { queue, scratch, spaced, running_score, superwords }: &mut Buffers,
        ids: &mut Ids,
    ) -> Result<bool> {
        let is_verbatim = self.parts(text, allow_special, |part| match part {
            Part::Added(id) => {
                queue.push(&self.model, &added_token_key(id), &[Span::new(0, 4)], ids);
                Ok(())
            }
            Part::Text(text, is_first) => {
                let text = self.spaces.map_or(text, |spaces| spaces.apply(text, is_first, spaced));
                running_score.total = 0.0;
                self.splitter.split(text, scratch, &mut |text, spans| {
                    match &self.model {
                        whole if let Some(model) = &self.superwords => {
                            queue.flush(whole, ids);
                            model.encode(
                                whole,
                                text.as_bytes(),
                                spans,
                                (&mut queue.cache, superwords),
                                ids,
                            );
                        }
                        Model::CharacterUnigram(model) if self.as_sentencepiece => {
                            queue.flush(&self.model, ids);
                            spans.iter().for_each(|span| {
                                running_score.encode(model, &text[span.range()], ids)
                            });
                        }
                        model => queue.push(model, text.as_bytes(), spans, ids),
                    }
                    Ok(())
                })
            }
        });
        // This also runs after an error, so that nothing is left for the next text.
        queue.flush(&self.model, ids);
        Ok(is_verbatim? && self.keeps_bytes_of(text))
    }

    /// Calls `visit` with the added tokens of `text` and the normalized text between them. Returns
    /// whether those parts spell `text` itself.
    pub fn parts(
        &self,
        text: &str,
        allow_special: bool,
        mut visit: impl FnMut(Part) -> Result<()>,
    ) -> Result<bool> {
        let mut is_unchanged = true;
        let mut decodes = true;
        let mut visit = |part: Part| {
            decodes &= !matches!(part, Part::Added(id) if self.misdecoded.contains(&id));
            visit(part)
        };
        self.raw_tokens.split(text, allow_special, |part| {
            let Part::Text(raw, is_first) = part else { return visit(part) };
            let normal = normalize(&self.normalizer, raw)?;
            is_unchanged &= std::ptr::eq(&*normal, raw) || normal == raw;
            self.normalized_tokens.split(&normal, allow_special, |part| match part {
                Part::Text(text, opens) => visit(Part::Text(text, is_first && opens)),
                added => visit(added),
            })
        })?;
        Ok(is_unchanged && decodes)
    }

    /// Returns whether `allow_special` works here. BERT's model normalizes its own text, which is
    /// too late for a special token that is looked for in normal text.
    pub fn can_find_special_tokens(&self) -> bool {
        !matches!(self.model, Model::Bert(_)) || self.normalized_tokens.is_empty()
    }

    pub fn has_missing_bytes(&self, text: &str) -> bool {
        self.missing_bytes.as_ref().is_some_and(|missing| {
            // Reading all bytes without a branch is quicker than stopping early.
            text.bytes().fold(false, |found, byte| found | missing[usize::from(byte)])
        })
    }

    fn keeps_bytes_of(&self, text: &str) -> bool {
        self.is_byte_level
            && self.decoder.as_ref().is_some_and(|decoder| decoder.is_byte_level)
            && !self.splitter.adds_space()
            && !self.splitter.drops_text()
            && !self.has_missing_bytes(text)
    }
}

//! The sums from which metrics come. They are integers, so the order of adding them cannot matter.

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};

use super::words::count_words;
use crate::error::Result;
use crate::tokenizer::{EncodeOptions, Encoder, Ids, Tokenizer};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub documents: u64,
    pub bytes: u64,
    pub chars: u64,
    pub words: u64,
    pub tokens: u64,
    pub round_trips: u64,
    pub lossy_documents: u64,
    /// Lists each id that was seen with its count, in order of id.
    pub histogram: Vec<(u32, u64)>,
}

impl Tally {
    /// Returns how often `id` was seen.
    pub fn count(&self, id: u32) -> u64 {
        self.histogram.binary_search_by_key(&id, |(id, _)| *id).map_or(0, |at| self.histogram[at].1)
    }

    /// Counts what does not depend on the tokenizer.
    pub(super) fn add_text(&mut self, text: &str) {
        self.documents += 1;
        self.bytes += text.len() as u64;
        self.chars += text.chars().count() as u64;
        self.words += count_words(text);
    }

    pub fn add(&mut self, other: &Tally) {
        self.documents += other.documents;
        self.bytes += other.bytes;
        self.chars += other.chars;
        self.words += other.words;
        self.tokens += other.tokens;
        self.round_trips += other.round_trips;
        self.lossy_documents += other.lossy_documents;
        let aligned = self.histogram.iter().merge_join_by(&other.histogram, |a, b| a.0.cmp(&b.0));
        let sum = |pair: EitherOrBoth<&(u32, u64)>| {
            pair.map_any(|a| *a, |b| *b).reduce(|a, b| (a.0, a.1 + b.1))
        };
        self.histogram = aligned.map(sum).collect();
    }
}

/// Tallies texts under one tokenizer, on one thread.
pub struct Tallier<'a> {
    encoder: Encoder<'a>,
    tokenizer: &'a Tokenizer,
    options: EncodeOptions,
    ids: Ids,
    /// Holds a count for each id, and is all zero between calls. The counts are 32-bit so that they
    /// stay in the processor's cache.
    counts: Vec<u32>,
}

impl<'a> Tallier<'a> {
    pub fn new(
        tokenizer: &'a Tokenizer,
        options: EncodeOptions,
        expected_bytes: u64,
    ) -> Result<Self> {
        let encoder = tokenizer.encoder(expected_bytes)?;
        let ids = Ids::new(tokenizer.id_type());
        Ok(Self { encoder, tokenizer, options, ids, counts: vec![0; tokenizer.id_limit()] })
    }

    /// `texts` must come from one shard, so that no 32-bit count can overflow.
    pub fn tally(&mut self, texts: &[&str]) -> Result<Tally> {
        let mut tally = Tally::default();
        let mut seen = Vec::new();
        // With much text, scanning all counts once costs less than recording each id as it is seen.
        let is_dense = texts.iter().map(|text| text.len()).sum::<usize>() > self.counts.len();
        for text in texts {
            if self.encoder.round_trip(text, self.options, &mut self.ids)? {
                tally.round_trips += 1;
            } else if self.tokenizer.loses(text, &self.ids, 0)? {
                tally.lossy_documents += 1;
            }
            let counts = &mut self.counts[..];
            let width = self.ids.width();
            let ids = self.ids.as_bytes();
            width.for_each(ids, |id| counts[id as usize] += 1);
            if !is_dense {
                width.for_each(ids, |id| seen.push(id));
            }
            tally.add_text(text);
            tally.tokens += self.ids.len() as u64;
        }
        if is_dense {
            seen.extend(self.counts.iter().positions(|count| *count > 0).map(|id| id as u32));
        }
        seen.sort_unstable();
        tally.histogram = seen
            .into_iter()
            .dedup()
            .map(|id| (id, std::mem::take(&mut self.counts[id as usize]).into()))
            .collect();
        Ok(tally)
    }
}

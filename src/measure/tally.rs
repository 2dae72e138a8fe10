//! The sums from which metrics come. They are integers, so the order of adding them cannot matter.

use std::hint::select_unpredictable;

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
    /// Lists the ids that only one document has, in order.
    pub in_one_document: Vec<u32>,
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

    /// Returns the ids that one document here has, and that `other` lacks.
    fn alone_beside(&self, other: &Self) -> impl Iterator<Item = u32> {
        let aligned =
            self.in_one_document.iter().merge_join_by(&other.histogram, |id, it| id.cmp(&&it.0));
        aligned.filter_map(EitherOrBoth::just_left).copied()
    }

    pub fn add(&mut self, other: &Tally) {
        self.documents += other.documents;
        self.bytes += other.bytes;
        self.chars += other.chars;
        self.words += other.words;
        self.tokens += other.tokens;
        self.round_trips += other.round_trips;
        self.lossy_documents += other.lossy_documents;
        self.in_one_document = self.alone_beside(other).merge(other.alone_beside(self)).collect();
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
    counts: Vec<Count>,
}

const SEVERAL_DOCUMENTS: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct Count {
    occurrences: u32,
    /// Holds the number of the one document that has the id, counted from 1, or else
    /// [`SEVERAL_DOCUMENTS`].
    document: u32,
}

impl<'a> Tallier<'a> {
    pub fn new(
        tokenizer: &'a Tokenizer,
        options: EncodeOptions,
        expected_bytes: u64,
    ) -> Result<Self> {
        let encoder = tokenizer.encoder(expected_bytes)?;
        let ids = Ids::new(tokenizer.id_type());
        Ok(Self {
            encoder,
            tokenizer,
            options,
            ids,
            counts: vec![Count::default(); tokenizer.id_limit()],
        })
    }

    /// `texts` must come from one shard, so that no 32-bit count can overflow.
    pub fn tally(&mut self, texts: &[&str]) -> Result<Tally> {
        let mut tally = Tally::default();
        let mut seen = Vec::new();
        // With much text, scanning all counts once costs less than recording each id as it is seen.
        let is_dense = texts.iter().map(|text| text.len()).sum::<usize>() > self.counts.len();
        for (text, document) in texts.iter().zip(1..) {
            if self.encoder.round_trip(text, self.options, &mut self.ids)? {
                tally.round_trips += 1;
            } else if self.tokenizer.loses(text, &self.ids, 0)? {
                tally.lossy_documents += 1;
            }
            let counts = &mut self.counts[..];
            let width = self.ids.width();
            let ids = self.ids.as_bytes();
            width.for_each(ids, |id| {
                let count = &mut counts[id as usize];
                let is_alone = (count.occurrences == 0) | (count.document == document);
                count.document = select_unpredictable(is_alone, document, SEVERAL_DOCUMENTS);
                count.occurrences += 1;
            });
            if !is_dense {
                width.for_each(ids, |id| seen.push(id));
            }
            tally.add_text(text);
            tally.tokens += self.ids.len() as u64;
        }
        if is_dense {
            seen.extend(
                self.counts.iter().positions(|count| count.occurrences > 0).map(|id| id as u32),
            );
        }
        seen.sort_unstable();
        for id in seen.into_iter().dedup() {
            let Count { occurrences, document } = std::mem::take(&mut self.counts[id as usize]);
            tally.histogram.push((id, occurrences.into()));
            tally.in_one_document.extend((document != SEVERAL_DOCUMENTS).then_some(id));
        }
        Ok(tally)
    }
}

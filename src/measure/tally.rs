//! The sums from which metrics come. They are integers, so the order of adding them cannot matter.

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};

use super::words::count_words;
use crate::error::Result;
use crate::tokenizer::{EncodeOptions, Encoder, IdType, Ids, Tokenizer};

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
    /// Holds the ids that are yet to be counted, and each of their documents' number and size.
    waiting: Vec<u8>,
    waiting_documents: Vec<(u16, usize)>,
    /// Holds a count for each id, and is all zero between calls. The counts are 32-bit so that they
    /// stay in the processor's cache.
    counts: Vec<Count>,
}

/// Ids are counted once they take this much. Counting after each document would find that encoding
/// has pushed the counts out of the processor's cache.
const MAX_WAITING_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Default)]
struct Count {
    occurrences: u32,
    /// Holds the union of the bits of each document's number, and above that of its complement.
    documents: u32,
}

impl Count {
    /// Two numbers differ in some bit, which is then set in both halves.
    fn is_in_one_document(self) -> bool {
        self.documents >> 16 & self.documents == 0
    }

    fn add_document(counts: &mut [Self], id_type: IdType, ids: &[u8], number: u16) {
        let bits = u32::from(!number) << 16 | u32::from(number);
        id_type.for_each(ids, |id| {
            let count = &mut counts[id as usize];
            count.occurrences += 1;
            count.documents |= bits;
        });
    }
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
            waiting: Vec::new(),
            waiting_documents: Vec::new(),
            counts: vec![Count::default(); tokenizer.id_limit()],
        })
    }

    /// `texts` must come from one shard, so that no 32-bit count can overflow.
    pub fn tally(&mut self, texts: &[&str]) -> Result<Tally> {
        let mut parts = texts.chunks(1 << u16::BITS);
        let mut tally = self.tally_part(parts.next().unwrap_or_default())?;
        for part in parts {
            tally.add(&self.tally_part(part)?);
        }
        Ok(tally)
    }

    fn count_waiting(&mut self) {
        let mut rest = &self.waiting[..];
        for (number, bytes) in self.waiting_documents.drain(..) {
            let ids = rest.split_off(..bytes).expect("each document's ids are there");
            Count::add_document(&mut self.counts, self.ids.width(), ids, number);
        }
        self.waiting.clear();
    }

    /// `texts` are few enough to be numbered in 16 bits.
    fn tally_part(&mut self, texts: &[&str]) -> Result<Tally> {
        let mut tally = Tally::default();
        let mut seen = Vec::new();
        // With much text, scanning all counts once costs less than recording each id as it is seen.
        let is_dense = texts.iter().map(|text| text.len()).sum::<usize>() > self.counts.len();
        for (text, number) in texts.iter().zip(0..=u16::MAX) {
            if self.encoder.round_trip(text, self.options, &mut self.ids)? {
                tally.round_trips += 1;
            } else if self.tokenizer.loses(text, &self.ids, 0)? {
                tally.lossy_documents += 1;
            }
            if self.waiting.len() >= MAX_WAITING_BYTES {
                self.count_waiting();
            }
            let width = self.ids.width();
            let ids = self.ids.as_bytes();
            if ids.len() < MAX_WAITING_BYTES {
                self.waiting.extend_from_slice(ids);
                self.waiting_documents.push((number, ids.len()));
            } else {
                Count::add_document(&mut self.counts, width, ids, number);
            }
            if !is_dense {
                width.for_each(ids, |id| seen.push(id));
            }
            tally.add_text(text);
            tally.tokens += self.ids.len() as u64;
        }
        self.count_waiting();
        if is_dense {
            seen.extend(
                self.counts.iter().positions(|count| count.occurrences > 0).map(|id| id as u32),
            );
        }
        seen.sort_unstable();
        for id in seen.into_iter().dedup() {
            let count = std::mem::take(&mut self.counts[id as usize]);
            tally.histogram.push((id, count.occurrences.into()));
            tally.in_one_document.extend(count.is_in_one_document().then_some(id));
        }
        Ok(tally)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn a_count_knows_whether_its_documents_are_one(
            numbers in prop::collection::vec(prop_oneof![0..2u16, 65_534u16.., any::<u16>()], 1..4),
        ) {
            let mut counts = [Count::default()];
            for number in &numbers {
                Count::add_document(&mut counts, IdType::Uint16, &[0; 4], *number);
            }
            prop_assert_eq!(counts[0].occurrences as usize, 2 * numbers.len());
            prop_assert_eq!(counts[0].is_in_one_document(), numbers.iter().all_equal());
        }
    }
}

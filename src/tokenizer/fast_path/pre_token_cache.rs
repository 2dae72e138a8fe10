//! Remembers the ids of pre-tokens, since nearly every one has been seen before.
//!
//! Both tables have a fixed size and hold keys and ids inline, so a probe reads memory once, and
//! that read is prefetched a batch ahead. The pre-tokens that they lack go to the model many at a
//! time.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::xxh3_64;

use super::model::Model;
use crate::error::Result;
use crate::memory::prefetch;
use crate::tokenizer::split::Span;
use crate::tokenizer::tables::{HugePageArray, LONG_KEY, hash_key, short_key};
use crate::tokenizer::{IdType, Ids};

/// This many pre-tokens are probed together, so that their reads from memory overlap.
const BATCH: usize = 512;
/// The misses among this many pre-tokens are encoded together.
const CHUNK: usize = 4096;
/// Each hit writes all 16 bytes of its entry, wherever in this buffer it begins.
const HIT_BYTES: usize = (CHUNK + 1) * 16;

/// Holds a short pre-token. Its ids take up to 15 bytes, and the last byte says how many.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ShortEntry {
    key: u128,
    ids: [u8; 16],
}

/// Holds any other pre-token that fits with its ids. The first two bytes are the lengths of the
/// pre-token and of the ids, which follow in that order.
type LongEntry = [u8; 128];

/// No text has this byte, so it can begin a key that stands for an added token.
const ADDED_TOKEN: u8 = 0xff;

/// Returns a pre-token that encodes to `id`, which is below 2²⁴.
pub fn added_token_key(id: u32) -> [u8; 4] {
    (id << 8 | u32::from(ADDED_TOKEN)).to_le_bytes()
}

/// A miss is a pre-token that the short table lacks.
struct Miss {
    span: Span,
    key: u128,
    hash: usize,
    hit_bytes_before: usize,
    /// Points to the first miss with the same bytes, which may be this one.
    first: usize,
    /// Locates the ids in `missed`. Only the first of equal misses has any.
    ids: Range<usize>,
}

pub struct PreTokenCache {
    /// The two entries of a bucket fill one cache line. The one hit last comes first, and a new
    /// entry replaces the second.
    short: HugePageArray<[ShortEntry; 2]>,
    long: HugePageArray<LongEntry>,
    /// Holds the key and the bucket of each pre-token of a batch.
    probes: Box<[(u128, usize); BATCH]>,
    /// These three hold the ids of a chunk's hits, its misses, and the ids of those misses.
    hits: Box<[u8; HIT_BYTES]>,
    misses: Vec<Miss>,
    missed: Ids,
    /// Lists the misses that the model must encode.
    unknown: Vec<usize>,
    /// Maps a hash to the latest unknown miss that has it, so that a duplicate is encoded once.
    last_unknown: [u16; 512],
}

impl PreTokenCache {
    /// Makes a cache in proportion to the text that it will see, from 1 MiB to 64 MiB.
    pub fn for_text(bytes: u64, id_type: IdType) -> Result<Self> {
        let buckets = (bytes as usize / 256).clamp(1 << 13, 1 << 19).next_power_of_two();
        Ok(Self {
            short: HugePageArray::zeroed(buckets)?,
            long: HugePageArray::zeroed(buckets / 2)?,
            hits: Box::new([0; _]),
            probes: Box::new([(0, 0); _]),
            misses: Vec::new(),
            missed: Ids::new(id_type),
            unknown: Vec::new(),
            last_unknown: [0; _],
        })
    }

    pub fn encode(&mut self, model: &Model, text: &[u8], spans: &[Span], ids: &mut Ids) {
        for chunk in spans.chunks(CHUNK) {
            let filled = self.probe(text, chunk);
            self.look_up_misses(text);
            self.encode_unknown(model, text);
            let mut copied = 0;
            for Miss { hit_bytes_before, first, .. } in &self.misses {
                ids.extend_bytes(&self.hits[copied..*hit_bytes_before]);
                ids.extend_bytes(&self.missed.as_bytes()[self.misses[*first].ids.clone()]);
                copied = *hit_bytes_before;
            }
            ids.extend_bytes(&self.hits[copied..filled]);
            self.misses.clear();
            self.missed.clear();
            self.missed.shrink_to(CHUNK * 16);
        }
    }

    /// Sorts `spans` into hits and misses, and says how many bytes the hits' ids take.
    #[inline(never)]
    fn probe(&mut self, text: &[u8], spans: &[Span]) -> usize {
        let short = &mut *self.short;
        let hits: &mut [u8; HIT_BYTES] = &mut self.hits;
        let mask = short.len() - 1;
        let probes = &mut *self.probes;
        let mut filled = 0;
        for batch in spans.chunks(BATCH) {
            for (probe, &span) in probes.iter_mut().zip(batch) {
                let key = short_key(text, span);
                let slot = hash_key(key) as usize & mask;
                prefetch(&short[slot]);
                *probe = (key, slot);
            }
            for (&(key, slot), &span) in probes.iter().zip(batch) {
                let bucket = &mut short[slot & mask];
                if bucket[0].key != key {
                    if bucket[1].key != key {
                        let first = self.misses.len();
                        let hit_bytes_before = filled;
                        self.misses.push(Miss {
                            span,
                            key,
                            hash: 0,
                            hit_bytes_before,
                            first,
                            ids: 0..0,
                        });
                        continue;
                    }
                    bucket.swap(0, 1);
                }
                hits[filled % (CHUNK * 16)..][..16].copy_from_slice(&bucket[0].ids);
                filled += usize::from(bucket[0].ids[15]);
            }
        }
        filled
    }

    /// Finds each miss in the long table or among the earlier ones, or else lists it as unknown.
    #[inline(never)]
    fn look_up_misses(&mut self, text: &[u8]) {
        let Self { long, misses, missed, unknown, last_unknown, .. } = self;
        let long = &**long;
        for Miss { span, key, hash, .. } in &mut *misses {
            let is_long = *key == LONG_KEY;
            *hash = if is_long { xxh3_64(&text[span.range()]) } else { hash_key(*key) } as usize;
            let entry = &long[*hash & (long.len() - 1)];
            prefetch(&entry[0]);
            prefetch(&entry[64]);
        }
        for index in 0..misses.len() {
            let Miss { span, hash, .. } = misses[index];
            let pre_token = &text[span.range()];
            let last = &mut last_unknown[hash % last_unknown.len()];
            if let &[ADDED_TOKEN, low, middle, high] = pre_token {
                let start = missed.as_bytes().len();
                missed.push(u32::from_le_bytes([low, middle, high, 0]));
                misses[index].ids = start..missed.as_bytes().len();
            } else if let Some(known) = read_long_entry(&long[hash & (long.len() - 1)], pre_token) {
                let start = missed.as_bytes().len();
                missed.extend_bytes(known);
                misses[index].ids = start..start + known.len();
            // `last` may be left from an earlier chunk, so the bytes must be compared.
            } else if let Some(earlier) = misses[..index].get(usize::from(*last))
                && earlier.hash == hash
                && text[earlier.span.range()] == *pre_token
            {
                misses[index].first = earlier.first;
            } else {
                *last = index as u16;
                unknown.push(index);
            }
        }
    }

    /// Encodes the unknown pre-tokens with the model, and stores each in the table that it fits.
    #[inline(never)]
    fn encode_unknown(&mut self, model: &Model, text: &[u8]) {
        let Self { short, long, misses, missed, unknown, .. } = self;
        let short = &mut **short;
        let long = &mut **long;
        let pre_tokens: Vec<_> =
            unknown.iter().map(|index| &text[misses[*index].span.range()]).collect();
        let mut start = missed.as_bytes().len();
        let mut indexes = unknown.drain(..);
        model.encode_all(pre_tokens.into_iter(), missed, |missed| {
            let miss = &mut misses[indexes.next().expect("there is one for each pre-token")];
            let new = &missed.as_bytes()[start..];
            miss.ids = start..start + new.len();
            start += new.len();
            if miss.key == LONG_KEY || new.len() > 15 {
                return write_long_entry(
                    &mut long[miss.hash & (long.len() - 1)],
                    &text[miss.span.range()],
                    new,
                );
            }
            let bucket = &mut short[miss.hash & (short.len() - 1)];
            let entry = &mut bucket[usize::from(bucket[0].key != 0)];
            entry.key = miss.key;
            entry.ids[..new.len()].copy_from_slice(new);
            entry.ids[15] = new.len() as u8;
        });
    }
}

fn read_long_entry<'a>(entry: &'a LongEntry, pre_token: &[u8]) -> Option<&'a [u8]> {
    let [key_length, ids_length, both @ ..] = entry;
    let (key, ids) = both.split_at(usize::from(*key_length));
    (key == pre_token).then(|| &ids[..usize::from(*ids_length)])
}

fn write_long_entry(entry: &mut LongEntry, pre_token: &[u8], ids: &[u8]) {
    let [key_length, ids_length, both @ ..] = entry;
    if let Some(payload) = both.get_mut(..pre_token.len() + ids.len()) {
        *key_length = pre_token.len() as u8;
        *ids_length = ids.len() as u8;
        payload[..pre_token.len()].copy_from_slice(pre_token);
        payload[pre_token.len()..].copy_from_slice(ids);
    }
}

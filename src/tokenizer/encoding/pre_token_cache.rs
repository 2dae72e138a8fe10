//! Remembers the ids of pre-tokens, since nearly every one has been seen before.
//!
//! Both tables have a fixed size and hold keys and ids inline, so a probe is one trip to memory,
//! and it is begun a batch ahead of its use. What they lack goes to the model many at a time.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::xxh3_64;

use super::model::Model;
use crate::error::Result;
use crate::tokenizer::split::Span;
use crate::tokenizer::tables::{LONG_KEY, Table, hash_key, prefetch, short_key};
use crate::tokenizer::{IdType, Ids};

/// How many pre-tokens are probed for together, and of how many the misses are encoded together.
const BATCH: usize = 128;
const STRETCH: usize = 4096;

/// A short pre-token. Its ids take up to 15 bytes, and the last byte says how many.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Short {
    key: u128,
    ids: [u8; 16],
}

/// Any other pre-token whose bytes and ids fit: their two lengths, then both.
type Long = [u8; 128];

/// A pre-token that the short table lacks.
struct Miss {
    span: Span,
    key: u128,
    hash: usize,
    /// How many bytes of hits come before it.
    place: usize,
    /// The first miss with the same bytes, and if it is that one, where its ids were put.
    first: usize,
    ids: Range<usize>,
}

pub struct Cache {
    /// Two entries share a cache line. The one hit last comes first, and newcomers replace the second.
    short: Table<[Short; 2]>,
    long: Table<Long>,
    /// The ids of a stretch's hits, its misses, and their ids.
    hits: Vec<u8>,
    misses: Vec<Miss>,
    missed: Ids,
    /// The misses that the model must encode, and by hash the last of them.
    unknown: Vec<usize>,
    last_unknown: [u16; 512],
}

impl Cache {
    /// A cache in proportion to the text that it will see, from 1 MiB to 64 MiB.
    pub fn for_text(bytes: u64, id_type: IdType) -> Result<Self> {
        let buckets = (bytes as usize / 256).clamp(1 << 13, 1 << 19).next_power_of_two();
        Ok(Self {
            short: Table::zeroed(buckets)?,
            long: Table::zeroed(buckets / 2)?,
            hits: vec![0; STRETCH * 16],
            misses: Vec::new(),
            missed: Ids::new(id_type),
            unknown: Vec::new(),
            last_unknown: [0; _],
        })
    }

    pub fn encode(&mut self, model: &Model, text: &[u8], spans: &[Span], ids: &mut Ids) {
        for stretch in spans.chunks(STRETCH) {
            let filled = self.probe(text, stretch);
            self.recall_misses(text);
            self.encode_unknown(model, text);
            let mut copied = 0;
            for Miss { place, first, .. } in &self.misses {
                ids.extend_bytes(&self.hits[copied..*place]);
                ids.extend_bytes(&self.missed.as_bytes()[self.misses[*first].ids.clone()]);
                copied = *place;
            }
            ids.extend_bytes(&self.hits[copied..filled]);
            self.misses.clear();
            self.missed.clear();
            self.missed.shrink_to(STRETCH * 16);
        }
    }

    /// Sorts `spans` into hits and misses, and says how many bytes the hits' ids take.
    #[inline(never)]
    fn probe(&mut self, text: &[u8], spans: &[Span]) -> usize {
        let (short, long, hits) = (&mut *self.short, &*self.long, &mut self.hits[..]);
        let (short_mask, long_mask) = (short.len() - 1, long.len() - 1);
        let (mut probes, mut filled) = ([(0, 0); BATCH], 0);
        for batch in spans.chunks(BATCH) {
            for (probe, &span) in probes.iter_mut().zip(batch) {
                let key = short_key(text, span);
                let slot = hash_key(key) as usize & short_mask;
                prefetch(&short[slot]);
                *probe = (key, slot);
            }
            for (&(key, slot), &span) in probes.iter().zip(batch) {
                let bucket = &mut short[slot];
                if bucket[0].key != key {
                    if bucket[1].key != key {
                        let hash = if key == LONG_KEY {
                            xxh3_64(&text[span.range()])
                        } else {
                            hash_key(key)
                        } as usize;
                        prefetch(&long[hash & long_mask]);
                        let first = self.misses.len();
                        self.misses.push(Miss { span, key, hash, place: filled, first, ids: 0..0 });
                        continue;
                    }
                    bucket.swap(0, 1);
                }
                hits[filled..filled + 16].copy_from_slice(&bucket[0].ids);
                filled += usize::from(bucket[0].ids[15]);
            }
        }
        filled
    }

    /// Finds each miss in the long table or among the earlier ones, or else lists it as unknown.
    #[inline(never)]
    fn recall_misses(&mut self, text: &[u8]) {
        let Self { long, misses, missed, unknown, last_unknown, .. } = self;
        let long = &**long;
        for index in 0..misses.len() {
            let Miss { span, hash, .. } = misses[index];
            let (pre_token, last) =
                (&text[span.range()], &mut last_unknown[hash % last_unknown.len()]);
            if let Some(known) = recall(&long[hash & (long.len() - 1)], pre_token) {
                let start = missed.as_bytes().len();
                missed.extend_bytes(known);
                misses[index].ids = start..start + known.len();
            // `last` may be of another stretch, so only the bytes can tell.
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

    /// Has the model encode the unknown pre-tokens, and keeps each in the table that has room for it.
    #[inline(never)]
    fn encode_unknown(&mut self, model: &Model, text: &[u8]) {
        let Self { short, long, misses, missed, unknown, .. } = self;
        let (short, long) = (&mut **short, &mut **long);
        let pre_tokens: Vec<_> =
            unknown.iter().map(|index| &text[misses[*index].span.range()]).collect();
        let (mut start, mut indexes) = (missed.as_bytes().len(), unknown.drain(..));
        model.encode_all(pre_tokens.into_iter(), missed, |missed| {
            let miss = &mut misses[indexes.next().expect("there is one for each pre-token")];
            let new = &missed.as_bytes()[start..];
            (miss.ids, start) = (start..start + new.len(), start + new.len());
            if miss.key == LONG_KEY || new.len() > 15 {
                return remember(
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

fn recall<'a>(entry: &'a Long, pre_token: &[u8]) -> Option<&'a [u8]> {
    let [key_length, ids_length, both @ ..] = entry;
    let (key, ids) = both.split_at(usize::from(*key_length));
    (key == pre_token).then(|| &ids[..usize::from(*ids_length)])
}

fn remember(entry: &mut Long, pre_token: &[u8], ids: &[u8]) {
    let [key_length, ids_length, both @ ..] = entry;
    if let Some(room) = both.get_mut(..pre_token.len() + ids.len()) {
        (*key_length, *ids_length) = (pre_token.len() as u8, ids.len() as u8);
        room[..pre_token.len()].copy_from_slice(pre_token);
        room[pre_token.len()..].copy_from_slice(ids);
    }
}

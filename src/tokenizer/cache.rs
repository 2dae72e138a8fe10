//! Remembers the ids of pre-tokens, since nearly every one has been seen before.
//!
//! Both tables have a fixed size and hold keys and ids inline, so a probe is one trip to memory,
//! and it is begun a batch ahead of its use.

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::xxh3_64;

use super::fast_file::Model;
use crate::error::Result;
use crate::tokenizer::Ids;
use crate::tokenizer::key::{LONG_KEY, hash_key, short_key};
use crate::tokenizer::memory::{Table, prefetch};
use crate::tokenizer::split::Span;

const BATCH: usize = 128;

/// A short pre-token. Its ids take up to 15 bytes, and the last byte says how many.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Short {
    key: u128,
    ids: [u8; 16],
}

/// Any other pre-token whose bytes and ids fit: their two lengths, then both.
type Long = [u8; 128];

pub struct Cache {
    /// Two entries share a cache line. The one hit last comes first, and newcomers replace the second.
    short: Table<[Short; 2]>,
    long: Table<Long>,
    long_mask: usize,
}

impl Cache {
    /// A cache in proportion to the text that it will see, from 1 MiB to 64 MiB.
    pub fn for_text(bytes: u64) -> Result<Self> {
        let buckets = (bytes as usize / 256).clamp(1 << 13, 1 << 19).next_power_of_two();
        let (short, long) = (Table::zeroed(buckets)?, Table::zeroed(buckets / 2)?);
        Ok(Self { short, long, long_mask: buckets / 2 - 1 })
    }

    pub fn encode(&mut self, model: &Model, text: &[u8], spans: &[Span], ids: &mut Ids) {
        let (short, long) = (&mut *self.short, &mut *self.long);
        let short_mask = short.len() - 1;
        let mut probes = [(0, 0); BATCH];
        // Hits gather here, where the write position can live in a register.
        let mut hits = [0; BATCH * 16];
        for batch in spans.chunks(BATCH) {
            for (probe, &span) in probes.iter_mut().zip(batch) {
                let key = short_key(text, span);
                let slot = if key == LONG_KEY {
                    let slot = xxh3_64(&text[span.range()]) as usize & self.long_mask;
                    prefetch(&long[slot]);
                    slot
                } else {
                    let slot = hash_key(key) as usize & short_mask;
                    prefetch(&short[slot]);
                    slot
                };
                *probe = (key, slot);
            }

            let mut filled = 0;
            for (&(key, slot), span) in probes.iter().zip(batch) {
                let bucket = &mut short[slot];
                if bucket[0].key != key {
                    if bucket[1].key != key {
                        ids.extend_bytes(&hits[..filled]);
                        filled = 0;
                        let pre_token = &text[span.range()];
                        if key == LONG_KEY {
                            encode_long(&mut long[slot], model, pre_token, ids);
                        } else {
                            encode_short(bucket, key, long, model, pre_token, ids);
                        }
                        continue;
                    }
                    bucket.swap(0, 1);
                }
                hits[filled..filled + 16].copy_from_slice(&bucket[0].ids);
                filled += usize::from(bucket[0].ids[15]);
            }
            ids.extend_bytes(&hits[..filled]);
        }
    }
}

/// Encodes a short pre-token that `bucket` lacks. If its ids are too many, the long table keeps it.
#[inline(never)]
fn encode_short(
    bucket: &mut [Short; 2],
    key: u128,
    long: &mut [Long],
    model: &Model,
    pre_token: &[u8],
    ids: &mut Ids,
) {
    let overflow = &mut long[hash_key(key) as usize & (long.len() - 1)];
    // Only a pre-token with more bytes than a short entry has room for ids can have overflowed.
    if pre_token.len() * ids.width().bytes() > 15
        && let Some(known) = recall(overflow, pre_token)
    {
        return ids.extend_bytes(known);
    }
    let start = ids.as_bytes().len();
    model.encode(pre_token, ids);
    let new = &ids.as_bytes()[start..];
    if new.len() > 15 {
        return remember(overflow, pre_token, new);
    }
    let entry = &mut bucket[usize::from(bucket[0].key != 0)];
    entry.key = key;
    entry.ids[..new.len()].copy_from_slice(new);
    entry.ids[15] = new.len() as u8;
}

#[inline(never)]
fn encode_long(entry: &mut Long, model: &Model, pre_token: &[u8], ids: &mut Ids) {
    if let Some(known) = recall(entry, pre_token) {
        return ids.extend_bytes(known);
    }
    let start = ids.as_bytes().len();
    model.encode(pre_token, ids);
    remember(entry, pre_token, &ids.as_bytes()[start..]);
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

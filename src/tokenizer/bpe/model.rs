//! Applies merges to pre-tokens: always the earliest merge that fits, and leftmost first.
//!
//! Each merge waits on a lookup in a table too large for the nearest caches. So many pre-tokens are
//! merged side by side, one merge each in a round, and their lookups overlap.

use std::borrow::Cow;
use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashMap;
use wide::i32x4;

use super::ranks::{Lookup, Ranks};
use crate::error::Result;
use crate::memory::prefetch;
use crate::tokenizer::Ids;

/// A rank is a merge's index, shifted left to leave bits for a position, so that one minimum finds
/// both.
pub type Rank = i32;
const POSITION_BITS: u32 = 6;
pub const MAX_RULES: usize = (Rank::MAX >> POSITION_BITS) as usize;
pub const NO_MERGE: Rank = Rank::MAX;
/// Marks two bytes that no merge ever joins. With its sign bit cleared, it is [`NO_MERGE`].
pub const BOUNDARY: Rank = -1;
/// Marks a position whose symbol was merged into the one before it.
const ABSORBED: u32 = u32::MAX;

/// Up to this length, scanning for the best merge beats keeping a heap.
const MAX_SCANNED_SYMBOLS: usize = 1 << POSITION_BITS;
/// This many ranks are scanned at once.
const LANES: usize = 16;
/// About this many symbols are merged side by side.
const BATCH_SYMBOLS: usize = 4096;

pub struct Model {
    /// A vocabulary may lack some bytes. The library drops those from the text, and so do we.
    byte_ids: [Option<u32>; 256],
    has_all_bytes: bool,
    ranks: Ranks,
    /// Holds the rank of each pair of bytes, so that a pre-token's first lookups need no hashing.
    byte_ranks: Box<[Rank; 1 << 16]>,
    /// Holds the id that each merge makes.
    merged: Vec<u32>,
    /// With `ignore_merges`, a pre-token that is itself a token is found here and skips the merges.
    whole: HashMap<Vec<u8>, u32>,
    characters: Option<Characters>,
}

/// The alphabet of a model that starts from characters. Those that it lacks become their bytes'
/// tokens, or else the unknown token.
pub struct Characters {
    pub ids: HashMap<char, u32>,
    pub unknown: Option<u32>,
    /// A run of unknown characters becomes one token.
    pub fuses_unknown: bool,
}

/// A rule is one merge as the file gives it.
pub struct Rule {
    pub left: u32,
    pub right: u32,
    pub merged: u32,
    /// Holds the last byte of `left` and the first byte of `right`.
    pub seam: [u8; 2],
}

/// Holds pre-tokens end to end, with a position for each symbol that they start with.
#[derive(Default)]
struct Batch {
    symbols: Vec<u32>,
    /// Holds the rank of merging each symbol with the next.
    ranks: Vec<Rank>,
    /// Holds where each pre-token ends.
    ends: Vec<usize>,
    parts: Vec<Part>,
    /// Holds the positions of the pairs that the current round has formed.
    formed: Vec<[usize; 2]>,
    lookups: Vec<Lookup>,
}

/// A part of a pre-token is merged on its own, since a [`BOUNDARY`] separates it from the rest.
#[derive(Clone, Copy, Default)]
struct Part {
    offset: usize,
    length: u32,
    /// Holds the rank of the part's earliest merge, with the position in the low bits.
    best: Rank,
    /// Has a bit for each position at which a symbol still starts.
    starts: u64,
}

thread_local! {
    /// Keeps an empty batch, so that its buffers are reused. A batch that a panic left half done is
    /// never put back.
    static SPARE_BATCH: Cell<Batch> = Cell::default();
}

fn byte_pair(first: u8, second: u8) -> usize {
    usize::from(first) << 8 | usize::from(second)
}

impl Model {
    /// `rules` must number at most [`MAX_RULES`].
    pub fn new(
        byte_ids: [Option<u32>; 256],
        rules: &[Rule],
        whole: HashMap<Vec<u8>, u32>,
        id_limit: usize,
    ) -> Result<Self> {
        let mut ranks = Vec::with_capacity(rules.len());
        let mut byte_ranks = vec![BOUNDARY; 1 << 16];
        for (&Rule { left, right, seam, .. }, index) in rules.iter().zip(0..) {
            let rank = index << POSITION_BITS;
            let of_seam = &mut byte_ranks[byte_pair(seam[0], seam[1])];
            ranks.push(([left, right], rank));
            let joins_bytes =
                seam.map(|byte| byte_ids[usize::from(byte)]) == [Some(left), Some(right)];
            *of_seam = if joins_bytes { rank } else { *of_seam & NO_MERGE };
        }
        let byte_ranks = byte_ranks.try_into().expect("it has that length");
        Ok(Self {
            byte_ids,
            has_all_bytes: !byte_ids.contains(&None),
            ranks: Ranks::new(&ranks, id_limit)?,
            byte_ranks,
            merged: rules.iter().map(|rule| rule.merged).collect(),
            whole,
            characters: None,
        })
    }

    /// Makes the model start from characters. Its pre-tokens must then be UTF-8.
    pub fn with_characters(self, characters: Characters) -> Self {
        Self { characters: Some(characters), ..self }
    }

    /// Returns whether some merge joins a token that ends in `first` to one that begins with
    /// `second`.
    pub fn may_join(&self, first: u8, second: u8) -> bool {
        self.byte_ranks[byte_pair(first, second)] != BOUNDARY
    }

    /// Appends the ids of each pre-token to `ids`, and then calls `ended`.
    pub fn encode_all<'a>(
        &self,
        pre_tokens: impl Iterator<Item = &'a [u8]>,
        ids: &mut Ids,
        mut ended: impl FnMut(&Ids),
    ) {
        let mut batch = SPARE_BATCH.take();
        for pre_token in pre_tokens {
            if let Some(&id) = self.whole.get(pre_token) {
                batch.symbols.push(id);
                batch.ranks.push(BOUNDARY);
            } else if let Some(characters) = &self.characters {
                if batch.symbols.len() >= BATCH_SYMBOLS {
                    self.finish(&mut batch, ids, &mut ended);
                }
                self.add_characters(characters, pre_token, &mut batch);
            } else {
                let mut rest = &*self.known_bytes(pre_token);
                while !rest.is_empty() {
                    rest = self.add(rest, &mut batch);
                    if batch.symbols.len() >= BATCH_SYMBOLS {
                        self.finish(&mut batch, ids, &mut ended);
                    }
                }
            }
            batch.ends.push(batch.symbols.len());
        }
        self.finish(&mut batch, ids, &mut ended);
        SPARE_BATCH.set(batch);
    }

    /// Returns the ids of the bytes, if every text is merged from all of its bytes.
    pub(super) fn plain_bytes(&self) -> Option<[Option<u32>; 256]> {
        let is_plain = self.has_all_bytes && self.whole.is_empty() && self.characters.is_none();
        is_plain.then_some(self.byte_ids)
    }

    /// Goes on merging `tokens`, each of which comes with the rank of merging it with the next. The
    /// last must have a [`BOUNDARY`].
    pub(super) fn merge_tokens(&self, tokens: impl Iterator<Item = (u32, Rank)>, ids: &mut Ids) {
        let mut batch = SPARE_BATCH.take();
        for (token, rank) in tokens {
            batch.symbols.push(token);
            batch.ranks.push(rank);
            if batch.symbols.len() >= BATCH_SYMBOLS && rank == BOUNDARY {
                self.finish(&mut batch, ids, &mut |_| {});
            }
        }
        self.finish(&mut batch, ids, &mut |_| {});
        SPARE_BATCH.set(batch);
    }

    fn known_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let is_known = |byte: &u8| self.byte_ids[usize::from(*byte)].is_some();
        if self.has_all_bytes || bytes.iter().all(is_known) {
            bytes.into()
        } else {
            bytes.iter().copied().filter(is_known).collect()
        }
    }

    /// Adds `bytes`, or about a batch of them if they can be cut, and returns the rest.
    fn add<'a>(&self, bytes: &'a [u8], Batch { symbols, ranks, .. }: &mut Batch) -> &'a [u8] {
        let rank = |first, second| self.byte_ranks[byte_pair(first, second)];
        let cut =
            (BATCH_SYMBOLS..bytes.len()).find(|&at| rank(bytes[at - 1], bytes[at]) == BOUNDARY);
        let (bytes, rest) = bytes.split_at(cut.unwrap_or(bytes.len()));
        symbols
            .extend(bytes.iter().map(|byte| self.byte_ids[usize::from(*byte)].unwrap_or_default()));
        ranks.extend(bytes.array_windows().map(|&[first, second]| rank(first, second)));
        ranks.push(BOUNDARY);
        rest
    }

    fn add_characters(&self, characters: &Characters, text: &[u8], batch: &mut Batch) {
        let Batch { symbols, ranks, .. } = batch;
        let text = simdutf8::basic::from_utf8(text).expect("pre-tokens are whole characters");
        let bytes = text.as_bytes();
        let byte_id = |byte: &u8| self.byte_ids[usize::from(*byte)];
        let mut after_unknown = false;
        for (at, c) in text.char_indices() {
            let id =
                if c.is_ascii() { byte_id(&bytes[at]) } else { characters.ids.get(&c).copied() };
            let was_after_unknown = std::mem::replace(&mut after_unknown, id.is_none());
            match (id, characters.unknown) {
                (Some(id), _) => {
                    if at > 0 {
                        let of_seam = self.byte_ranks[byte_pair(bytes[at - 1], bytes[at])];
                        let is_known = of_seam == BOUNDARY || bytes[at - 1..=at].is_ascii();
                        let last = symbols.len() - 1;
                        ranks[last] = match was_after_unknown {
                            true => BOUNDARY,
                            false if is_known => of_seam,
                            false => self.rank(symbols[last], id),
                        };
                    }
                    symbols.push(id);
                }
                (None, Some(_)) if was_after_unknown && characters.fuses_unknown => {}
                (None, Some(unknown)) => symbols.push(unknown),
                (None, None) => {
                    symbols.extend(bytes[at..][..c.len_utf8()].iter().flat_map(byte_id))
                }
            }
            ranks.resize(symbols.len(), BOUNDARY);
        }
    }

    /// Merges the batch, and empties it into `ids`.
    fn finish(&self, batch: &mut Batch, ids: &mut Ids, ended: &mut impl FnMut(&Ids)) {
        self.find_parts(batch);
        while !batch.parts.is_empty() {
            self.merge_once(batch);
        }
        let Batch { symbols, ranks, ends, .. } = batch;
        let append = |ids: &mut Ids, symbols: &mut [u32]| {
            let count = retain_branchless(symbols, |symbol| *symbol != ABSORBED);
            ids.extend(&symbols[..count]);
        };
        let mut start = 0;
        for end in ends.drain(..) {
            append(ids, &mut symbols[start..end]);
            ended(ids);
            start = end;
        }
        append(ids, &mut symbols[start..]);
        symbols.clear();
        symbols.shrink_to(4 * BATCH_SYMBOLS);
        ranks.clear();
        ranks.shrink_to(4 * BATCH_SYMBOLS);
    }

    /// Lists the parts that can be scanned, and merges the others.
    fn find_parts(&self, Batch { symbols, ranks, parts, .. }: &mut Batch) {
        let mut offset = 0;
        for block in (0..ranks.len()).step_by(64) {
            let mut cuts = 0u64;
            for (rank, at) in ranks[block..].iter_mut().zip(0..64) {
                cuts |= u64::from(*rank == BOUNDARY) << at;
                *rank &= NO_MERGE;
            }
            while cuts != 0 {
                let end = block + cuts.trailing_zeros() as usize + 1;
                let length = end - offset;
                if length > MAX_SCANNED_SYMBOLS {
                    self.merge_by_heap(&mut symbols[offset..end], &mut ranks[offset..end]);
                } else {
                    let starts = u64::MAX >> (64 - length);
                    parts.push(Part { offset, length: length as u32, best: NO_MERGE, starts });
                }
                offset = end;
                cuts &= cuts - 1;
            }
        }
        let count = retain_branchless(parts, |part| part.length > 1);
        parts.truncate(count);
        ranks.extend([NO_MERGE; LANES]);
    }

    /// Makes the earliest merge of each part, and forgets the parts that have none.
    #[inline(never)]
    fn merge_once(&self, Batch { symbols, ranks, parts, formed, lookups, .. }: &mut Batch) {
        let open = retain_branchless(parts, |part| {
            part.best = earliest(&ranks[part.offset..], part.length as Rank);
            let index = (part.best >> POSITION_BITS) as usize;
            prefetch(&self.merged[index.min(self.merged.len() - 1)]);
            part.best != NO_MERGE
        });
        parts.truncate(open);

        formed.resize(formed.len().max(2 * open), [0; 2]);
        let mut count = 0;
        for Part { offset, best, starts, .. } in parts {
            let at = *best as u32 % MAX_SCANNED_SYMBOLS as u32;
            let earlier = *starts & ((1 << at) - 1);
            let later = *starts & (!1 << at);
            let absorbed = later.trailing_zeros();
            let later = later & (later - 1);
            *starts ^= 1 << absorbed;
            let [before, at, absorbed, after] =
                [(earlier | 1).ilog2(), at, absorbed, later.trailing_zeros()]
                    .map(|at| *offset + at as usize);
            symbols[at] = self.made_by(*best);
            symbols[absorbed] = ABSORBED;
            ranks[at] = NO_MERGE;
            ranks[absorbed] = NO_MERGE;
            // A pair with no neighbour is written anyway and then overwritten, which saves a
            // branch.
            formed[count] = [before, at];
            count += usize::from(earlier != 0);
            formed[count] = [at, after];
            count += usize::from(later != 0);
        }
        let formed = &formed[..count];
        lookups.clear();
        lookups
            .extend(formed.iter().map(|pair| self.ranks.begin(symbols[pair[0]], symbols[pair[1]])));
        for ([left, _], lookup) in formed.iter().zip(lookups) {
            ranks[*left] = self.ranks.finish(lookup, NO_MERGE);
        }
    }

    pub(super) fn rank(&self, left: u32, right: u32) -> Rank {
        self.ranks.get_or(left, right, NO_MERGE)
    }

    fn made_by(&self, rank: Rank) -> u32 {
        self.merged[(rank >> POSITION_BITS) as usize]
    }

    /// Merges a long part in O(n log n) time, so that a megabyte of one letter stays quick.
    fn merge_by_heap(&self, symbols: &mut [u32], ranks: &mut [Rank]) {
        let entry =
            |rank: Rank, at: usize| (rank != NO_MERGE).then_some(Reverse((rank, at as u32)));
        let mut heap: BinaryHeap<_> =
            ranks.iter().zip(0..).filter_map(|(rank, at)| entry(*rank, at)).collect();
        // Each symbol's length is kept at its first position and at its last.
        let mut lengths = vec![1u32; symbols.len()];
        while let Some(Reverse((rank, at))) = heap.pop() {
            let at = at as usize;
            if ranks[at] != rank {
                continue;
            }
            let absorbed = at + lengths[at] as usize;
            let length = lengths[at] + lengths[absorbed];
            let after = at + length as usize;
            lengths[at] = length;
            lengths[after - 1] = length;
            symbols[at] = self.made_by(rank);
            symbols[absorbed] = ABSORBED;
            ranks[at] = NO_MERGE;
            ranks[absorbed] = NO_MERGE;
            let before = at.checked_sub(1).map(|last| [at - lengths[last] as usize, at]);
            for [left, right] in
                before.into_iter().chain((after < symbols.len()).then_some([at, after]))
            {
                ranks[left] = self.rank(symbols[left], symbols[right]);
                heap.extend(entry(ranks[left], left));
            }
        }
    }
}

/// Returns the least of the first `length` ranks, with its position. [`LANES`] more ranks must
/// follow them, because it reads whole vectors.
#[inline(always)]
fn earliest(ranks: &[Rank], length: Rank) -> Rank {
    let mut best = i32x4::splat(NO_MERGE);
    let mut positions = i32x4::from_array([0, 1, 2, 3]);
    for lanes in &ranks.as_chunks::<LANES>().0[..(length as usize).div_ceil(LANES)] {
        for &four in lanes.as_chunks().0 {
            let beyond = positions.simd_gt(i32x4::splat(length - 1)) & i32x4::splat(NO_MERGE);
            best = best.min(i32x4::from_array(four) | positions | beyond);
            positions += i32x4::splat(4);
        }
    }
    best.reduce_min()
}

/// Moves the items that `keep` accepts to the front, and counts them. Unlike `Vec::retain`, it has
/// no branch to mispredict.
#[inline(always)]
fn retain_branchless<T: Copy>(items: &mut [T], mut keep: impl FnMut(&mut T) -> bool) -> usize {
    let mut count = 0;
    for index in 0..items.len() {
        let mut item = items[index];
        let is_kept = keep(&mut item);
        items[count] = item;
        count += usize::from(is_kept);
    }
    count
}

//! Applies merges to one pre-token: always the earliest merge that fits, and leftmost first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashMap;

use crate::tokenizer::Ids;

/// A merge's rank in the high half and the id that it makes in the low, so that they order by rank.
type Merge = u64;
const NO_MERGE: Merge = Merge::MAX;

/// Up to this length, scanning for the best merge beats keeping a heap.
const SCAN_LIMIT: usize = 32;

pub struct Model {
    /// A vocabulary may lack some bytes. The library drops those from the text, and so do we.
    byte_ids: [Option<u32>; 256],
    merges: HashMap<u64, Merge>,
    /// The merge for each pair of bytes, which is every lookup at the start.
    byte_merges: Vec<Merge>,
    /// For each pair of bytes, whether any merge joins across it. Text falls apart where none does.
    joinable: Vec<bool>,
    /// With `ignore_merges`, pre-tokens that are tokens already and skip the merges.
    whole: HashMap<Vec<u8>, u32>,
}

/// A merge as the file gives it.
pub struct Rule {
    pub left: u32,
    pub right: u32,
    pub merged: u32,
    /// The last byte of `left` and the first of `right`.
    pub seam: [u8; 2],
}

fn pair_key(left: u32, right: u32) -> u64 {
    u64::from(left) << 32 | u64::from(right)
}

fn byte_pair(bytes: &[u8]) -> usize {
    usize::from(bytes[0]) << 8 | usize::from(bytes[1])
}

impl Model {
    pub fn new(byte_ids: [Option<u32>; 256], rules: &[Rule], whole: HashMap<Vec<u8>, u32>) -> Self {
        let mut merges = HashMap::with_capacity(rules.len());
        let (mut byte_merges, mut joinable) = (vec![NO_MERGE; 1 << 16], vec![false; 1 << 16]);
        for (rank, rule) in rules.iter().enumerate() {
            let merge = (rank as u64) << 32 | u64::from(rule.merged);
            merges.insert(pair_key(rule.left, rule.right), merge);
            joinable[byte_pair(&rule.seam)] = true;
            if rule.seam.map(|byte| byte_ids[usize::from(byte)])
                == [Some(rule.left), Some(rule.right)]
            {
                byte_merges[byte_pair(&rule.seam)] = merge;
            }
        }
        Self { byte_ids, merges, byte_merges, joinable, whole }
    }

    pub fn encode(&self, pre_token: &[u8], ids: &mut Ids) {
        if let Some(&id) = self.whole.get(pre_token) {
            return ids.push(id);
        }
        let known = |byte: &u8| self.byte_ids[usize::from(*byte)].is_some();
        if pre_token.iter().all(known) {
            self.merge(pre_token, ids);
        } else {
            self.merge(&pre_token.iter().copied().filter(known).collect::<Vec<_>>(), ids);
        }
    }

    fn merge(&self, bytes: &[u8], ids: &mut Ids) {
        for part in bytes.chunk_by(|&a, &b| self.joinable[byte_pair(&[a, b])]) {
            match part.len() {
                1 => ids.push(self.byte_id(part[0])),
                2..=SCAN_LIMIT => self.merge_by_scan(part, ids),
                _ => self.merge_by_heap(part, ids),
            }
        }
    }

    fn byte_id(&self, byte: u8) -> u32 {
        self.byte_ids[usize::from(byte)].expect("unknown bytes were dropped")
    }

    fn lookup(&self, left: u32, right: u32) -> Merge {
        self.merges.get(&pair_key(left, right)).copied().unwrap_or(NO_MERGE)
    }

    fn merge_by_scan(&self, bytes: &[u8], ids: &mut Ids) {
        let (mut symbols, mut merges) = ([0; SCAN_LIMIT], [NO_MERGE; SCAN_LIMIT]);
        symbols.iter_mut().zip(bytes).for_each(|(symbol, &byte)| *symbol = self.byte_id(byte));
        let first_merges = bytes.windows(2).map(|pair| self.byte_merges[byte_pair(pair)]);
        merges.iter_mut().zip(first_merges).for_each(|(to, merge)| *to = merge);
        // A bit for each position at which a symbol still starts.
        let mut starts = u64::MAX >> (64 - bytes.len());
        let next = |starts: u64, at: usize| at + 1 + (starts >> (at + 1)).trailing_zeros() as usize;
        loop {
            let ranked =
                merges[..bytes.len() - 1].iter().zip(0..).map(|(merge, at)| merge >> 32 << 32 | at);
            let at = ranked.min().unwrap_or_default() as u32 as usize;
            if merges[at] == NO_MERGE {
                break;
            }
            let gone = next(starts, at);
            symbols[at] = merges[at] as u32;
            merges[gone] = NO_MERGE;
            starts ^= 1 << gone;
            let after = symbols.get(next(starts, at));
            merges[at] = after.map_or(NO_MERGE, |&after| self.lookup(symbols[at], after));
            if let Some(before) = (starts & ((1 << at) - 1)).checked_ilog2() {
                merges[before as usize] = self.lookup(symbols[before as usize], symbols[at]);
            }
        }
        while starts != 0 {
            ids.push(symbols[starts.trailing_zeros() as usize]);
            starts &= starts - 1;
        }
    }

    /// O(n log n), so that a megabyte of one letter stays quick.
    fn merge_by_heap(&self, bytes: &[u8], ids: &mut Ids) {
        struct Node {
            merge: Merge,
            symbol: u32,
            /// The symbol's length, and that of the one before it.
            length: u32,
            length_before: u32,
        }
        let node = |(at, &byte): (usize, &u8)| Node {
            merge: bytes.get(at..at + 2).map_or(NO_MERGE, |pair| self.byte_merges[byte_pair(pair)]),
            symbol: self.byte_id(byte),
            length: 1,
            length_before: 1,
        };
        let mut nodes: Vec<Node> = bytes.iter().enumerate().map(node).collect();
        let entry = |merge: Merge, at: usize| {
            (merge != NO_MERGE).then_some(Reverse(merge >> 32 << 32 | at as u64))
        };
        let mut heap: BinaryHeap<_> =
            nodes.iter().enumerate().filter_map(|(at, n)| entry(n.merge, at)).collect();

        while let Some(best) = heap.pop() {
            let at = best.0 as u32 as usize;
            if entry(nodes[at].merge, at) != Some(best) {
                continue;
            }
            let gone = at + nodes[at].length as usize;
            let (symbol, length) = (nodes[at].merge as u32, nodes[at].length + nodes[gone].length);
            nodes[gone].merge = NO_MERGE;
            let merge = nodes.get_mut(at + length as usize).map_or(NO_MERGE, |after| {
                after.length_before = length;
                self.lookup(symbol, after.symbol)
            });
            nodes[at] = Node { merge, symbol, length, ..nodes[at] };
            heap.extend(entry(merge, at));
            if let Some(before) = at.checked_sub(nodes[at].length_before as usize) {
                nodes[before].merge = self.lookup(nodes[before].symbol, symbol);
                heap.extend(entry(nodes[before].merge, before));
            }
        }
        let mut at = 0;
        while let Some(node) = nodes.get(at) {
            ids.push(node.symbol);
            at += node.length as usize;
        }
    }
}

//! Merges the sorted runs of counts that [`Counter`](super::Counter) writes.

use std::io::{self, BufRead};

use crate::tokenizer::tables::{MAX_KEY_BYTES, key_bytes};

/// Holds the next record of a run.
#[derive(Clone, Default)]
struct Head {
    /// Packs the first 15 bytes and the length, capped at 16. That settles the order of all but
    /// long pre-tokens.
    key: u128,
    /// Holds the bytes after the first 15.
    tail: Vec<u8>,
    count: u64,
}

/// Marks a run that has ended. No record has this key, because its length byte is over 16.
const ENDED: u128 = u128::MAX;

impl Head {
    fn advance(&mut self, run: &mut impl BufRead) -> io::Result<()> {
        self.tail.clear();
        let buffered = run.fill_buf()?;
        if buffered.is_empty() {
            self.key = ENDED;
            return Ok(());
        }
        // Most records are short, and can be taken from the buffer without a copy of their length.
        if let Some((length, rest)) = buffered.split_first_chunk()
            && let Some((count, rest)) = rest.split_first_chunk()
            && let Some(bytes) = rest.first_chunk()
            && let length @ ..=MAX_KEY_BYTES = usize::from(u16::from_le_bytes(*length))
        {
            self.key = u128::from_be_bytes(*bytes) & !(u128::MAX >> (8 * length)) | length as u128;
            self.count = u64::from_le_bytes(*count);
            run.consume(size_of::<u16>() + size_of::<u64>() + length);
            return Ok(());
        }
        let mut length = [0; 2];
        let mut count = [0; 8];
        let mut key = [0; 16];
        run.read_exact(&mut length)?;
        run.read_exact(&mut count)?;
        let length = usize::from(u16::from_le_bytes(length));
        run.read_exact(&mut key[..length.min(MAX_KEY_BYTES)])?;
        key[MAX_KEY_BYTES] = length.min(MAX_KEY_BYTES + 1) as u8;
        if length > MAX_KEY_BYTES {
            self.tail.resize(length - MAX_KEY_BYTES, 0);
            run.read_exact(&mut self.tail)?;
        }
        self.key = u128::from_be_bytes(key);
        self.count = u64::from_le_bytes(count);
        Ok(())
    }

    fn is_before(&self, other: &Self) -> bool {
        if !self.tail.is_empty() && self.key == other.key {
            self.tail < other.tail
        } else {
            self.key < other.key
        }
    }
}

/// Calls `visit` with each distinct pre-token of the sorted `runs` and its total count. Only one
/// record of each run is in memory at a time.
pub fn merge_runs(
    mut runs: Vec<impl BufRead>,
    mut visit: impl FnMut(&[u8], u64),
) -> io::Result<()> {
    let mut heads = vec![Head::default(); runs.len()];
    heads.iter_mut().zip(&mut runs).try_for_each(|(head, run)| head.advance(run))?;
    // A tournament tree mispredicts fewer branches than a heap. Node n holds the winner of nodes 2n
    // and 2n + 1.
    let mut winners: Vec<_> = (0..runs.len()).chain(0..runs.len()).collect();
    let play = |winners: &mut [usize], heads: &[Head], node: usize| {
        let left = winners[2 * node];
        let right = winners[2 * node + 1];
        winners[node] =
            std::hint::select_unpredictable(heads[right].is_before(&heads[left]), right, left);
    };
    (1..runs.len()).rev().for_each(|node| play(&mut winners, &heads, node));

    let mut first = Head::default();
    let mut pre_token = Vec::new();
    while let Some(&least) = winners.get(1).filter(|least| heads[**least].key != ENDED) {
        first.key = heads[least].key;
        first.count = 0;
        first.tail.clone_from(&heads[least].tail);
        while let run = winners[1]
            && !first.is_before(&heads[run])
        {
            first.count += heads[run].count;
            heads[run].advance(&mut runs[run])?;
            let mut node = (runs.len() + run) / 2;
            while node > 0 {
                play(&mut winners, &heads, node);
                node /= 2;
            }
        }
        let key = first.key.to_be_bytes();
        if first.tail.is_empty() {
            visit(key_bytes(&key), first.count);
        } else {
            pre_token.clear();
            pre_token.extend(&key[..MAX_KEY_BYTES]);
            pre_token.extend(&first.tail);
            visit(&pre_token, first.count);
        }
    }
    Ok(())
}

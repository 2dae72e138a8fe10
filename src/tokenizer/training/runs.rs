//! Merges the sorted runs of counts that [`Counter`](super::Counter) writes.

use std::io::{self, BufRead};

use crate::tokenizer::tables::SHORT;

/// The next record of a run.
#[derive(Clone, Default)]
struct Head {
    /// The first 15 bytes, and the length up to 16. They settle the order of all but long pre-tokens.
    key: u128,
    /// Those after the first 15.
    tail: Vec<u8>,
    count: u64,
}

/// The key of a run that has ended, which no length makes.
const ENDED: u128 = u128::MAX;

impl Head {
    fn advance(&mut self, run: &mut impl BufRead) -> io::Result<()> {
        self.tail.clear();
        if run.fill_buf()?.is_empty() {
            self.key = ENDED;
            return Ok(());
        }
        let (mut length, mut count, mut key) = ([0; 2], [0; 8], [0; 16]);
        run.read_exact(&mut length)?;
        run.read_exact(&mut count)?;
        let length = usize::from(u16::from_le_bytes(length));
        run.read_exact(&mut key[..length.min(SHORT)])?;
        key[SHORT] = length.min(SHORT + 1) as u8;
        if length > SHORT {
            self.tail.resize(length - SHORT, 0);
            run.read_exact(&mut self.tail)?;
        }
        (self.key, self.count) = (u128::from_be_bytes(key), u64::from_le_bytes(count));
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

/// Calls `visit` with each distinct pre-token of sorted runs and its count in all, holding one record of each at a time.
pub fn merge_runs(
    mut runs: Vec<impl BufRead>,
    mut visit: impl FnMut(&[u8], u64),
) -> io::Result<()> {
    let mut heads = vec![Head::default(); runs.len()];
    heads.iter_mut().zip(&mut runs).try_for_each(|(head, run)| head.advance(run))?;
    // A tournament, which mispredicts less than a heap: node n names the winner of nodes 2n and 2n + 1.
    let mut winners: Vec<_> = (0..runs.len()).chain(0..runs.len()).collect();
    let play = |winners: &mut [usize], heads: &[Head], node: usize| {
        let (left, right) = (winners[2 * node], winners[2 * node + 1]);
        winners[node] =
            std::hint::select_unpredictable(heads[right].is_before(&heads[left]), right, left);
    };
    (1..runs.len()).rev().for_each(|node| play(&mut winners, &heads, node));

    let (mut first, mut pre_token) = (Head::default(), Vec::new());
    while let Some(&least) = winners.get(1).filter(|least| heads[**least].key != ENDED) {
        (first.key, first.count) = (heads[least].key, 0);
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
        pre_token.clear();
        pre_token.extend(&first.key.to_be_bytes()[..SHORT.min(first.key as u8 as usize)]);
        pre_token.extend(&first.tail);
        visit(&pre_token, first.count);
    }
    Ok(())
}

//! Finds which blocks of a page its known main content was taken from.

use std::collections::BinaryHeap;
use std::collections::HashMap;

use itertools::Itertools;

/// Shorter runs of words are common to any two texts.
const MIN_RUN: usize = 3;

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|word| !word.is_empty())
}

/// Returns the share of each block's words that are in `gold`. Each word of `gold` is used once,
/// and the longest common runs go first (greedy string tiling).
pub fn shares_in_gold(blocks: &[&str], gold: &str) -> Vec<f32> {
    let lower = |text| words(text).map(str::to_lowercase).collect_vec();
    let gold = lower(gold);
    let blocks = blocks.iter().map(|block| lower(block)).collect_vec();
    let page = blocks.concat();
    let mut tiling = Tiling { in_page: vec![false; page.len()], in_gold: vec![false; gold.len()] };
    tiling.tile(common_runs(&page, &gold));

    let first = tiling.in_page.iter().position(|is_used| *is_used).unwrap_or(0);
    let last = tiling.in_page.iter().rposition(|is_used| *is_used).unwrap_or(0);
    let mut start = 0;
    let mut shares = Vec::new();
    for block in &blocks {
        let range = start..start + block.len();
        start = range.end;
        let used = tiling.in_page[range.clone()].iter().filter(|is_used| **is_used).count();
        // A block that is shorter than a run counts if it lies among the content.
        let is_among = first <= range.end && range.start <= last + 1;
        if (1..MIN_RUN).contains(&block.len()) && used == 0 && is_among {
            let free = gold.windows(block.len()).enumerate().position(|(at, window)| {
                window == block && !tiling.in_gold[at..at + block.len()].contains(&true)
            });
            free.inspect(|at| tiling.in_gold[*at..at + block.len()].fill(true));
            shares.push(f32::from(free.is_some()));
        } else {
            shares.push(used as f32 / block.len().max(1) as f32);
        }
    }
    shares
}

/// A run's length, and its starts in the page, reversed so that the earlier wins, and in the gold.
type Run = (usize, std::cmp::Reverse<usize>, usize);

fn common_runs(page: &[String], gold: &[String]) -> BinaryHeap<Run> {
    let starts: HashMap<_, _> = gold.windows(MIN_RUN).zip(0..).into_group_map();
    let mut runs = BinaryHeap::new();
    for (in_page, window) in page.windows(MIN_RUN).enumerate() {
        for in_gold in starts.get(window).into_iter().flatten().copied() {
            if in_page == 0 || in_gold == 0 || page[in_page - 1] != gold[in_gold - 1] {
                let pairs = page[in_page..].iter().zip(&gold[in_gold..]);
                let length = pairs.take_while(|(first, second)| first == second).count();
                runs.push((length, std::cmp::Reverse(in_page), in_gold));
            }
        }
    }
    runs
}

/// Which words of each text have been matched.
struct Tiling {
    in_page: Vec<bool>,
    in_gold: Vec<bool>,
}

impl Tiling {
    fn tile(&mut self, mut runs: BinaryHeap<Run>) {
        while let Some((length, std::cmp::Reverse(page), gold)) = runs.pop() {
            let is_free = |at: &usize| !self.in_page[page + at] && !self.in_gold[gold + at];
            let parts = (0..length).chunk_by(is_free);
            let parts = parts.into_iter().filter(|(is_free, _)| *is_free);
            let parts = parts.map(|(_, part)| part.collect_vec()).collect_vec();
            for part in parts.into_iter().filter(|part| part.len() >= MIN_RUN) {
                if part.len() < length {
                    runs.push((part.len(), std::cmp::Reverse(page + part[0]), gold + part[0]));
                } else {
                    self.in_page[page..page + length].fill(true);
                    self.in_gold[gold..gold + length].fill(true);
                }
            }
        }
    }
}

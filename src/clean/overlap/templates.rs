//! Cuts out of a benchmark's items what many of them share.

use std::ops::Range;

use hashbrown::HashMap;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::Decontaminate;
use super::folded::Folded;

/// Some of an item's words, in order.
type Runs = Vec<Range<usize>>;

/// Each `size` words of `run`, or all of it if it is shorter.
pub fn windows(run: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let size = size.min(run.len());
    (run.start..=run.end - size).map(move |start| start..start + size)
}

/// For each item, the runs of words that are its own.
pub fn own_runs(items: &[&Folded], step: &Decontaminate) -> Vec<Runs> {
    let most = step.max_items.unwrap_or((items.len() / 10).clamp(1, 20) as u32);
    let mut runs: Vec<Runs> =
        items.iter().map(|item| std::iter::once(0..item.words()).collect()).collect();
    // Whole sentences go first, since an n-gram would take the next word of the question along.
    cut_shared(items, &mut runs, most, |item, _| {
        // A few words in the middle, such as `Yes.`, are part of the question.
        let is_apart = |words: &Range<usize>| {
            words.len() >= 4 || words.start == 0 || words.end == item.words()
        };
        item.sentences().filter(is_apart).collect()
    });
    let size = step.ngram_size as usize;
    cut_shared(items, &mut runs, most, |_, runs| {
        runs.iter().flat_map(|run| windows(run.clone(), size)).collect()
    });
    runs
}

/// Takes from `runs` each of an item's `spans` that over `most` items have.
fn cut_shared(
    items: &[&Folded],
    runs: &mut [Runs],
    most: u32,
    spans: impl Fn(&Folded, &Runs) -> Runs,
) {
    let mut holders = HashMap::<u64, u32>::new();
    for (item, runs) in items.iter().zip(&*runs) {
        let hashes = spans(item, runs).into_iter().map(|span| xxh3_64(item.span(span)));
        hashes.sorted_unstable().dedup().for_each(|hash| *holders.entry(hash).or_default() += 1);
    }
    for (item, runs) in items.iter().zip(runs) {
        let mut is_own = vec![false; item.words()];
        runs.iter().for_each(|run| is_own[run.clone()].fill(true));
        let shared = spans(item, runs)
            .into_iter()
            .filter(|span| holders[&xxh3_64(item.span(span.clone()))] > most);
        shared.for_each(|span| is_own[span].fill(false));
        let words = is_own.iter().positions(|is_own| *is_own).map(|word| word..word + 1);
        *runs = words
            .coalesce(|a, b| if a.end == b.start { Ok(a.start..b.end) } else { Err((a, b)) })
            .collect();
    }
}

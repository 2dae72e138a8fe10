//! Cuts out of a benchmark's items what many of them share.

use std::ops::Range;

use hashbrown::HashMap;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::Decontaminate;
use super::folded::Folded;

/// Some of an item's words, in order.
type Runs = Vec<Range<usize>>;

/// Returns every window of `size` words in `run`, or all of `run` if it is shorter.
pub fn windows(run: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let size = size.min(run.len());
    (run.start..=run.end - size).map(move |start| start..start + size)
}

/// Returns, for each item, the runs of words that are not part of a template.
pub fn own_runs(items: &[&Folded], step: &Decontaminate) -> Vec<Runs> {
    let max_items = step.max_items.unwrap_or((items.len() / 10).clamp(1, 20) as u32);
    let mut runs: Vec<Runs> =
        items.iter().map(|item| std::iter::once(0..item.words()).collect()).collect();
    // Whole sentences are cut first, since an n-gram would take the next word of the question
    // along.
    cut_shared(items, &mut runs, max_items, |item, _| {
        // A few words in the middle, such as `Yes.`, are part of the question.
        let is_apart = |words: &Range<usize>| {
            words.len() >= 4 || words.start == 0 || words.end == item.words()
        };
        item.sentences().filter(is_apart).collect()
    });
    let size = step.ngram_size as usize;
    cut_shared(items, &mut runs, max_items, |_, runs| {
        runs.iter().flat_map(|run| windows(run.clone(), size)).collect()
    });
    runs
}

/// Removes from `runs` each of an item's `spans` that more than `max_items` items have.
fn cut_shared(
    items: &[&Folded],
    runs: &mut [Runs],
    max_items: u32,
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
            .filter(|span| holders[&xxh3_64(item.span(span.clone()))] > max_items);
        shared.for_each(|span| is_own[span].fill(false));
        let words = is_own.iter().positions(|is_own| *is_own).map(|word| word..word + 1);
        *runs = words
            .coalesce(|a, b| if a.end == b.start { Ok(a.start..b.end) } else { Err((a, b)) })
            .collect();
    }
}

//! The frequent substrings from which training starts.

use std::cmp::Reverse;

use rayon::prelude::*;

use crate::tokenizer::Counts;

const MAX_SEEDS: usize = 1_000_000;

/// A seed is a substring and how often it occurs.
pub type Seed<'a> = (&'a [u8], u64);

/// Returns the substrings of 2 to `longest` bytes that cover the most text. One that is always
/// followed by the same byte is left out in favour of the longer one.
pub fn seeds(counts: &Counts, longest: usize, min_frequency: u64) -> Vec<Seed<'_>> {
    let beginning_with = |byte| {
        let suffixes = counts
            .suffixes(byte)
            .map(|(suffix, count)| (&suffix[..longest.min(suffix.len())], count));
        let mut suffixes: Vec<_> = suffixes.filter(|(suffix, _)| suffix.len() > 1).collect();
        suffixes.sort_unstable_by_key(|(suffix, _)| *suffix);
        repeats(&suffixes, min_frequency)
    };
    (0..=u8::MAX).into_par_iter().map(beginning_with).reduce(Vec::new, |a, b| best([a, b].concat()))
}

fn best(mut seeds: Vec<Seed>) -> Vec<Seed> {
    if seeds.len() > MAX_SEEDS {
        seeds.select_nth_unstable_by_key(MAX_SEEDS, |(bytes, count)| {
            (Reverse(count * bytes.len() as u64), *bytes)
        });
        seeds.truncate(MAX_SEEDS);
    }
    seeds
}

/// Returns the nodes of the suffix tree, which it finds from the sorted `suffixes`.
fn repeats<'a>(suffixes: &[Seed<'a>], min_frequency: u64) -> Vec<Seed<'a>> {
    let mut found = Vec::new();
    // This stack holds the length and the count so far of each node above the current suffix.
    let mut open = Vec::<(usize, u64)>::new();
    for (index, &(suffix, count)) in suffixes.iter().enumerate() {
        let next = suffixes.get(index + 1).map_or(&[][..], |next| next.0);
        let shared = suffix.iter().zip(next).take_while(|(a, b)| a == b).count();
        let mut length = suffix.len();
        let mut count = count;
        loop {
            count += open.pop_if(|node| node.0 == length).map_or(0, |node| node.1);
            if length == shared {
                break open.push((length, count));
            }
            found.extend(
                (length > 1 && count >= min_frequency).then_some((&suffix[..length], count)),
            );
            length = open.last().map_or(0, |node| node.0).max(shared);
        }
        if found.len() > 2 * MAX_SEEDS {
            found = best(found);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn seeds_are_the_repeats_that_branch_or_end() {
        let mut counts = Counts::default();
        [("abcd", 1), ("banana", 2), ("xabce", 1)]
            .iter()
            .for_each(|(word, n)| counts.push(word.as_bytes(), *n));
        let found = seeds(&counts, 4, 2)
            .into_iter()
            .sorted()
            .map(|(seed, n)| format!("{}{n}", seed.escape_ascii()));
        assert_eq!(found.collect_vec(), ["abc2", "ana4", "anan2", "bana2", "bc2", "na4", "nana2"]);
    }
}

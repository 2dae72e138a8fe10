//! Scores extracted text as the two benchmarks do.

use std::hash::Hash;

use itertools::Itertools;

use crate::labels::words;

/// How many items the output and the gold have, and how many they share.
fn overlap<T: Hash + Eq>(output: Vec<T>, gold: Vec<T>) -> [f64; 3] {
    let sizes = [output.len(), gold.len()];
    let gold = gold.into_iter().counts();
    let counts = output.into_iter().counts();
    let common = counts.iter().map(|(item, count)| *count.min(gold.get(item).unwrap_or(&0))).sum();
    [sizes[0], sizes[1], common].map(|count| count as f64)
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values = values.collect_vec();
    values.iter().sum::<f64>() / values.len() as f64
}

/// Returns the mean over pages of the F1 of lower-cased words, which is WCXB's score.
pub fn word_f1(outputs_and_golds: &[(&str, &str)]) -> f64 {
    let bag = |text| words(text).map(str::to_lowercase).collect();
    mean(outputs_and_golds.iter().map(|(output, gold)| match overlap(bag(output), bag(gold)) {
        [0.0, 0.0, _] => 1.0,
        [output, gold, common] => 2.0 * common / (output + gold),
    }))
}

/// Returns the F1 of the mean precision and the mean recall of word 4-grams, which is the score of
/// Scrapinghub's article extraction benchmark.
pub fn shingle_f1(outputs_and_golds: &[(&str, &str)]) -> f64 {
    let bag = |text| words(text).tuple_windows::<(_, _, _, _)>().collect();
    let pages = outputs_and_golds.iter().map(|(output, gold)| overlap(bag(output), bag(gold)));
    let pages = pages.collect_vec();
    let [precision, recall] = [0, 1].map(|side| {
        mean(pages.iter().filter(|page| page[side] > 0.0).map(|page| page[2] / page[side]))
    });
    2.0 * precision * recall / (precision + recall)
}

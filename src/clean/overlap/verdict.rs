//! Tells an overlap with an item from boilerplate that the item happens to have.

use std::ops::Range;

use super::Benchmark;
use super::benchmark::Item;

/// A document with this much of an item is removed, however many others hold it too.
const NEARLY_WHOLE: f64 = 0.9;

pub struct OverlapJudge<'a> {
    benchmark: &'a Benchmark,
    /// For each n-gram, whether finding it is enough.
    is_distinctive: Vec<bool>,
}

pub struct Overlap<'a> {
    /// The item's position and id.
    pub position: u64,
    pub id: &'a str,
    /// The share of its n-grams that the document holds.
    pub share: f64,
}

impl Benchmark {
    pub fn ngram_count(&self) -> usize {
        self.ngrams.len()
    }

    /// Makes a judge. `holders` counts the documents that hold each n-gram.
    pub fn judge(&self, holders: &[u32]) -> OverlapJudge<'_> {
        let is_distinctive =
            self.items.iter().flat_map(|item| self.distinctive_ngrams(item, holders)).collect();
        OverlapJudge { benchmark: self, is_distinctive }
    }

    /// Returns whether each of the item's n-grams is evidence by itself. Being rare is not enough,
    /// since the end of some boilerplate with the word that follows it is rare too.
    fn distinctive_ngrams(&self, item: &Item, holders: &[u32]) -> Vec<bool> {
        let words = |ngram: usize| {
            let Range { start, end } = self.ngrams[ngram].words;
            start as usize..end as usize
        };
        let mut is_rare = vec![!item.is_all_template; item.words];
        let common = item.ngrams.clone().filter(|ngram| holders[*ngram] > self.step.max_documents);
        common.for_each(|ngram| is_rare[words(ngram)].fill(false));
        let rare_words = |ngram| is_rare[words(ngram)].iter().filter(|is_rare| **is_rare).count();
        let max_rare_words = item.ngrams.clone().map(rare_words).max().unwrap_or(0);
        let enough = max_rare_words.clamp(1, self.step.min_words as usize);
        item.ngrams.clone().map(|ngram| rare_words(ngram) >= enough).collect()
    }
}

impl OverlapJudge<'_> {
    /// Returns the item for which a document with these n-grams is removed. Of several, it is the
    /// one that the document holds most of.
    pub fn overlap(&self, found: &[u32]) -> Option<Overlap<'_>> {
        let Benchmark { items, ngrams, step, .. } = self.benchmark;
        let by_item = found.chunk_by(|a, b| ngrams[*a as usize].item == ngrams[*b as usize].item);
        let overlaps = by_item.filter_map(|found| {
            let item = &items[ngrams[found[0] as usize].item as usize];
            let share = found.len() as f64 / item.ngrams.len() as f64;
            let span = &ngrams[found[0] as usize].words;
            // An item shorter than an n-gram may well be a stock phrase.
            let is_whole = share >= NEARLY_WHOLE && span.len() >= step.ngram_size as usize;
            let counts = is_whole || found.iter().any(|ngram| self.is_distinctive[*ngram as usize]);
            let overlap = Overlap { position: item.position, id: &item.id, share };
            (counts && share >= step.min_overlap.0).then_some(overlap)
        });
        overlaps.min_by(|a, b| b.share.total_cmp(&a.share))
    }
}

//! The n-grams of a benchmark's items, less those of its templates, indexed for search.

use std::ops::Range;

use bytesize::ByteSize;
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::Decontaminate;
use super::folded::Folded;
use super::templates::{own_runs, windows};
use crate::corpus::{Corpus, ShardBuffer};
use crate::error::{Code, Result};
use crate::store::Store;

/// An n-gram is looked up by this many bytes of its letters, and one with fewer says too little.
const ANCHOR_BYTES: usize = 16;
/// Estimates the index's memory in the worst case, which is when every character is a word.
pub const INDEX_BYTES_PER_TEXT_BYTE: u64 = 32;

pub struct Benchmark {
    pub(super) step: Decontaminate,
    pub(super) items: Vec<Item>,
    pub(super) ngrams: Vec<Ngram>,
    /// Maps each hash to the last n-gram that has it.
    by_hash: HashMap<u64, u32>,
    /// Maps each anchor to the minimum and maximum bytes of the n-grams that begin with it.
    lengths: HashMap<u64, (u32, u32)>,
    /// How many items are too short to look for.
    pub too_short: u64,
    /// How many items had a template cut out.
    pub templated: u64,
}

pub(super) struct Item {
    pub position: u64,
    pub id: String,
    pub words: usize,
    pub ngrams: Range<usize>,
    /// Whether other items have all of its words too, so that no single n-gram identifies it.
    pub is_all_template: bool,
}

pub(super) struct Ngram {
    pub item: u32,
    pub words: Range<u32>,
    /// Another item's n-gram with the same hash.
    same: Option<u32>,
}

fn is_long_enough(step: &Decontaminate, item: &Folded) -> bool {
    item.words() >= step.min_words as usize && item.letters.len() >= ANCHOR_BYTES
}

impl Decontaminate {
    /// Refuses a benchmark that `memory` cannot index, or that has nothing to look for. `index` is
    /// the step's place.
    pub fn check_benchmark(
        &self,
        index: usize,
        store: &Store,
        corpus: &Corpus,
        memory: u64,
    ) -> Result<()> {
        let name = &self.against;
        let pointer = format!("/clean/steps/{index}/decontaminate/against");
        let needed = ByteSize(corpus.totals().text_bytes * INDEX_BYTES_PER_TEXT_BYTE);
        let mut buffer = ShardBuffer::default();
        if needed.0 > memory {
            let detail = format!(
                "The benchmark {name} may need {needed} of memory, and a job has {}. Split it \
                 over several `decontaminate` steps, or raise `--memory-limit`.",
                ByteSize(memory)
            );
            return Err(Code::TooLarge.error(detail).at(pointer));
        }
        for (_, shard) in corpus.shards() {
            let mut items = shard.read(store, &mut buffer)?.iter();
            if items.any(|item| is_long_enough(self, &Folded::item(item.text))) {
                return Ok(());
            }
        }
        let detail = format!(
            "The benchmark {name} is empty: it has no document of at least {} words and \
             {ANCHOR_BYTES} letters. Upload its items with the right `text_field`, or lower \
             `min_words`.",
            self.min_words
        );
        Err(Code::NoDocuments.error(detail).at(pointer))
    }
}

impl Benchmark {
    pub fn read(store: &Store, corpus: &Corpus, step: &Decontaminate) -> Result<Self> {
        let mut items = Vec::new();
        corpus.scan(store, |start, documents| {
            let numbered = documents.iter().zip(start..);
            items.extend(numbered.map(|(item, at)| (at, item.id.into(), Folded::item(item.text))));
            Ok(())
        })?;
        Ok(Self::new(items, step))
    }

    /// Indexes `items`, each of which is a position, an id and a text.
    pub(super) fn new(mut items: Vec<(u64, String, Folded)>, step: &Decontaminate) -> Self {
        let given = items.len();
        let mut seen = HashSet::new();
        items.retain(|(_, _, text)| is_long_enough(step, text));
        let too_short = (given - items.len()) as u64;
        items.retain(|(_, _, text)| seen.insert(xxh3_64(text.letters.as_bytes())));

        let size = step.ngram_size as usize;
        let own = own_runs(&items.iter().map(|(_, _, text)| text).collect_vec(), step);
        let templated = items
            .iter()
            .zip(&own)
            .filter(|(item, own)| own.first() != Some(&(0..item.2.words())))
            .count() as u64;
        let mut benchmark = Self {
            step: step.clone(),
            items: Vec::new(),
            ngrams: Vec::new(),
            by_hash: HashMap::new(),
            lengths: HashMap::new(),
            too_short,
            templated,
        };
        for ((position, id, text), own) in items.into_iter().zip(own) {
            let first = benchmark.ngrams.len();
            let words = text.words();
            let mut spans: Vec<_> = own
                .iter()
                .filter(|run| run.len() >= size.min(step.min_words as usize))
                .flat_map(|run| windows(run.clone(), size))
                .collect();
            // A few words of its own count only together with the template around them.
            if let Some(run) = own.iter().max_by_key(|run| run.len()).filter(|_| spans.is_empty()) {
                spans.push(run.end.saturating_sub(size)..run.end.max(size).min(words));
            }
            spans.extend(windows(0..words, size).filter(|_| own.is_empty()));
            spans.into_iter().for_each(|span| benchmark.index(&text, span));
            let ngrams = first..benchmark.ngrams.len();
            benchmark.too_short += u64::from(ngrams.is_empty());
            benchmark.items.push(Item {
                position,
                id,
                words,
                ngrams,
                is_all_template: own.is_empty(),
            });
        }
        benchmark
    }

    /// Adds an n-gram of the item that is being read.
    fn index(&mut self, text: &Folded, words: Range<usize>) {
        let letters = text.span(words.clone());
        let item = self.items.len() as u32;
        let hash = xxh3_64(letters);
        let length = letters.len() as u32;
        let same = self.by_hash.get(&hash).copied();
        if letters.len() < ANCHOR_BYTES
            || same.is_some_and(|same| self.ngrams[same as usize].item == item)
        {
            return;
        }
        self.by_hash.insert(hash, self.ngrams.len() as u32);
        self.ngrams.push(Ngram { item, words: words.start as u32..words.end as u32, same });
        let range =
            self.lengths.entry(xxh3_64(&letters[..ANCHOR_BYTES])).or_insert((length, length));
        *range = (range.0.min(length), range.1.max(length));
    }

    /// Returns the n-grams that `text` holds, in order.
    pub fn find(&self, text: &str) -> Vec<u32> {
        let Folded { letters, bounds, .. } = Folded::document(text);
        let mut found = HashSet::new();
        for (word, &start) in bounds.iter().enumerate() {
            let rest = &letters.as_bytes()[start as usize..];
            let anchor = rest.get(..ANCHOR_BYTES).map(xxh3_64);
            let Some((min_bytes, max_bytes)) = anchor.and_then(|anchor| self.lengths.get(&anchor))
            else {
                continue;
            };
            // The document may cut the same letters into more words than the item does.
            let ends = bounds[word + 1..].iter().take(8 * self.step.ngram_size as usize);
            let lengths = ends.map(|end| end - start).take_while(|length| length <= max_bytes);
            for length in lengths.filter(|length| length >= min_bytes) {
                found.extend(self.by_hash.get(&xxh3_64(&rest[..length as usize])).copied());
            }
        }
        let chain = |last| std::iter::successors(Some(last), |at| self.ngrams[*at as usize].same);
        found.into_iter().flat_map(chain).sorted_unstable().collect()
    }
}

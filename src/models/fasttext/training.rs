//! Trains a classifier of two labels on words and word n-grams, and writes it as fastText does.
//!
//! With two labels, only one direction of a row's vector affects the result. So each row is one
//! weight, which is fitted by logistic regression. That fits in a processor's cache, and one thread
//! gives the same bytes every time.

use itertools::Itertools;

use super::dictionary::{LABEL_PREFIX, WordIndex, WordNgrams, hash, words};
use super::file::Header;

pub const LABELS: [&str; 2] = ["positive", "negative"];
const BUCKETS: u32 = 2_000_000;
/// The second column is zero. fastText's quantizer needs it.
const DIMENSIONS: usize = 2;
const LEARNING_RATE: f32 = 1.0;
/// Keeps a row from moving far on the faint evidence of one long document.
const DAMPING: f32 = 1e-6;

/// The labelled texts, as the numbers of their words.
#[derive(Default)]
pub struct Examples {
    words: WordIndex,
    hashes: Vec<u32>,
    counts: Vec<i64>,
    texts: Vec<(Box<[u32]>, bool)>,
}

pub struct Trained {
    examples: Examples,
    ngrams: WordNgrams,
    /// Holds a weight for each word, and then one for each bucket.
    weights: Vec<f32>,
}

fn words_but_labels(text: &str) -> impl Iterator<Item = &[u8]> {
    words(text).filter(|word| !word.starts_with(LABEL_PREFIX.as_bytes()))
}

impl Examples {
    pub fn add(&mut self, text: &str, is_positive: bool) {
        let number = |word| {
            let hash = hash(word);
            let number = self.words.find(word, hash).unwrap_or_else(|| {
                self.hashes.push(hash);
                self.counts.push(0);
                self.words.add(word, hash)
            });
            self.counts[number as usize] += 1;
            number
        };
        let numbers = words_but_labels(text).map(number).collect();
        self.texts.push((numbers, is_positive));
    }

    /// Fits the weights with AdaGrad. `on_epoch` is called after each pass over the texts.
    pub fn train(self, word_ngrams: usize, epochs: u32, seed: u64, on_epoch: impl Fn()) -> Trained {
        let buckets = if word_ngrams > 1 { BUCKETS } else { 0 };
        let ngrams = WordNgrams { max_words: word_ngrams, buckets };
        // Each row has its weight beside its sum of squared gradients.
        let mut table = vec![[0.0, DAMPING]; self.words.len() + buckets as usize];
        let mut order = self.texts.iter().collect_vec();
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut rows = Vec::new();
        let mut hashes = Vec::new();
        for _ in 0..epochs {
            rng.shuffle(&mut order);
            for (numbers, is_positive) in &order {
                rows.clear();
                rows.extend(numbers.iter().map(|number| *number as usize));
                hashes.clear();
                hashes.extend(rows.iter().map(|row| self.hashes[*row]));
                ngrams.for_each_bucket(&hashes, |bucket| {
                    rows.push(self.words.len() + bucket as usize)
                });
                let logit = rows.iter().map(|row| table[*row][0]).sum::<f32>() / rows.len() as f32;
                let error = f32::from(*is_positive) - 1.0 / (1.0 + libm::expf(-logit));
                let gradient = error / rows.len() as f32;
                for row in &rows {
                    let [weight, squares] = &mut table[*row];
                    *squares += gradient * gradient;
                    *weight += LEARNING_RATE * gradient / squares.sqrt();
                }
            }
            on_epoch();
        }
        let weights = table.into_iter().map(|[weight, _]| weight).collect();
        Trained { examples: self, ngrams, weights }
    }
}

impl Trained {
    pub fn word_count(&self) -> usize {
        self.examples.words.len()
    }

    /// Returns the probability that `text` is positive.
    pub fn probability(&self, text: &str) -> f32 {
        let mut hashes = Vec::new();
        let mut rows = Vec::new();
        for word in words_but_labels(text) {
            hashes.push(hash(word));
            rows.extend(self.examples.words.find(word, hashes[hashes.len() - 1]));
        }
        self.ngrams.for_each_bucket(&hashes, |bucket| rows.push(self.word_count() as u32 + bucket));
        let sum: f32 = rows.iter().map(|row| self.weights[*row as usize]).sum();
        1.0 / (1.0 + libm::expf(-sum / rows.len().max(1) as f32))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let Examples { words, counts, texts, .. } = &self.examples;
        let mut file = Vec::new();
        let WordNgrams { max_words, buckets } = self.ngrams;
        Header::write(&mut file, DIMENSIONS as i32, max_words as i32, buckets as i32);
        let sizes = [words.len() + LABELS.len(), words.len(), LABELS.len()];
        file.extend(sizes.into_iter().flat_map(|size| (size as i32).to_le_bytes()));
        let is_unpruned = -1;
        file.extend([counts.iter().sum(), is_unpruned].into_iter().flat_map(i64::to_le_bytes));
        let mut entry = |word: &[u8], count: i64, is_label: bool| {
            file.extend([word, &[0], &count.to_le_bytes(), &[is_label.into()]].concat());
        };
        counts
            .iter()
            .enumerate()
            .for_each(|(number, count)| entry(words.word(number), *count, false));
        for (label, is_positive) in LABELS.into_iter().zip([true, false]) {
            let count = texts.iter().filter(|(_, other)| *other == is_positive).count();
            entry(format!("{LABEL_PREFIX}{label}").as_bytes(), count as i64, true);
        }
        // The softmax of these two logits is the sigmoid of the mean weight.
        for column in [&self.weights[..], &[0.5, -0.5]] {
            let is_quantized = false;
            file.push(is_quantized.into());
            file.extend(
                [column.len() as i64, DIMENSIONS as i64].into_iter().flat_map(i64::to_le_bytes),
            );
            file.extend(column.iter().flat_map(|value| [*value, 0.0]).flat_map(f32::to_le_bytes));
        }
        file
    }
}

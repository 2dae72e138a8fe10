//! Fits the two vocabularies, by logistic regression with AdaGrad.

use std::collections::{BTreeMap, BTreeSet};

use corpusmill::internal::html::model::Page;
use corpusmill::internal::html::model::trees::sigmoid;
use corpusmill::internal::html::model::vocabulary::{
    Vocabularies, Vocabulary, markup_words, opening_words, text_scale,
};
use itertools::{Itertools, izip};

use crate::example::Example;

/// A word needs this many sites, so that no weight stands for one site.
const MIN_SITES: usize = 5;
const EPOCHS: usize = 6;
/// A smaller weight changes next to nothing, and is left out.
const MIN_WEIGHT: f32 = 0.02;

/// A page's words, in a tree whose nodes add their scores to those of their children.
pub struct WordTree {
    /// Each node's parent, which comes before it. The first node is the root.
    parents: Vec<usize>,
    /// Each word, with its node and its factor.
    words: Vec<(String, usize, f32)>,
    /// Each block's node.
    owners: Vec<usize>,
}

impl WordTree {
    pub fn of_markup(page: &Page) -> Self {
        let mut words = Vec::new();
        markup_words(page, |place, word| words.push((word.to_owned(), place, 1.0)));
        let parents = page.outline.containers.iter().map(|container| container.parent).collect();
        Self { parents, words, owners: page.outline.owners.clone() }
    }

    pub fn of_text(blocks: &[&str]) -> Self {
        let mut words = Vec::new();
        for (block, node) in blocks.iter().zip(1..) {
            let mut opening = Vec::new();
            opening_words(block, |word| opening.push(word.to_owned()));
            let scale = text_scale(opening.len());
            words.extend(opening.into_iter().map(|word| (word, node, scale)));
            // No text has this word. It takes up what length alone would tell.
            words.push((format!(" {}", block.len().ilog2()), node, 3.0));
        }
        Self { parents: vec![0; blocks.len() + 1], words, owners: (1..=blocks.len()).collect() }
    }
}

pub fn fit(examples: &[&Example]) -> Vocabularies {
    let examples = &examples.iter().copied().filter(|example| !example.is_variant).collect_vec();
    Vocabularies {
        markup: fit_one(examples, |example| &example.markup, 0.1, 0.05),
        text: fit_one(examples, |example| &example.text, 0.3, 0.005),
    }
}

/// `damping` slows the words with little evidence, which keeps their weights small.
fn fit_one<'a>(
    examples: &[&'a Example<'a>],
    tree: impl Fn(&'a Example<'a>) -> &'a WordTree,
    rate: f32,
    damping: f32,
) -> Vocabulary {
    let mut sites = BTreeMap::<&str, BTreeSet<u64>>::new();
    for example in examples {
        for word in tree(example).words.iter().map(|(word, ..)| word).unique() {
            sites.entry(word).or_default().insert(example.site);
        }
    }
    let words = sites.into_iter().filter(|(_, sites)| sites.len() >= MIN_SITES);
    let words = words.map(|(word, _)| word).collect_vec();
    let numbered = |example: &&'a Example<'a>| {
        let known = tree(example).words.iter().filter_map(|(word, node, factor)| {
            Some((words.binary_search(&word.as_str()).ok()?, *node, *factor))
        });
        (*example, known.sorted_by_key(|(word, ..)| *word).collect_vec())
    };
    let mut pages = examples.iter().map(numbered).collect_vec();

    let mut weights = vec![0.0_f32; words.len()];
    let mut squares = vec![damping; words.len()];
    let mut rng = fastrand::Rng::with_seed(0);
    for _ in 0..EPOCHS {
        rng.shuffle(&mut pages);
        for (example, known) in &pages {
            let WordTree { parents, owners, .. } = tree(example);
            let mut scores = vec![0.0; parents.len()];
            known.iter().for_each(|(word, node, factor)| scores[*node] += weights[*word] * factor);
            (1..parents.len()).for_each(|node| scores[node] += scores[parents[node]]);
            let mut errors = vec![0.0; parents.len()];
            for (owner, label, weight) in izip!(owners, &example.labels, &example.weights) {
                errors[*owner] += (label - sigmoid(scores[*owner])) * weight;
            }
            (1..parents.len()).rev().for_each(|node| errors[parents[node]] += errors[node]);
            for uses in known.chunk_by(|first, next| first.0 == next.0) {
                let word = uses[0].0;
                let gradient: f32 =
                    uses.iter().map(|(_, node, factor)| errors[*node] * factor).sum();
                squares[word] += gradient * gradient;
                weights[word] += rate * gradient / squares[word].sqrt();
            }
        }
    }
    let kept = izip!(words, weights)
        .filter(|(word, weight)| weight.abs() >= MIN_WEIGHT && !word.starts_with(' '));
    Vocabulary(kept.map(|(word, weight)| (word.into(), (weight * 100.0).round() / 100.0)).collect())
}

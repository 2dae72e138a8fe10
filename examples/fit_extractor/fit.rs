//! Fits the parts of the model in turn.

use corpusmill::internal::html::model::features::Features;
use corpusmill::internal::html::model::vocabulary::{Vocabularies, Vocabulary};
use corpusmill::internal::html::model::{Model, context};
use itertools::{Itertools, izip};

use crate::example::Example;
use crate::{boosting, words};

const INNER_FOLDS: u64 = 4;

/// Fits something on the pages outside each fold of sites, and applies it to those inside. A later
/// part of the model then learns how far to trust an earlier one on a site that is new to it.
fn out_of_fold<M, T>(
    examples: &[&Example],
    fit: impl Fn(Vec<usize>) -> M,
    apply: impl Fn(&M, usize) -> T,
) -> Vec<T> {
    let fold_of = |index: &usize| (examples[*index].site >> 32) % INNER_FOLDS;
    let others = |fold| (0..examples.len()).filter(|index| fold_of(index) != fold).collect();
    let models = (0..INNER_FOLDS).map(|fold| fit(others(fold))).collect_vec();
    (0..examples.len()).map(|index| apply(&models[fold_of(&index) as usize], index)).collect()
}

pub fn fit(examples: &[&Example]) -> Model {
    let no_words = Vocabulary::default();
    let mut features = out_of_fold(
        examples,
        |pages| words::fit(&pages.into_iter().map(|index| examples[index]).collect_vec()),
        |Vocabularies { markup, text }, index| {
            let Example { page, is_foreign, .. } = examples[index];
            Features::of(page, markup, if *is_foreign { &no_words } else { text })
        },
    );
    let boost = |pages: Vec<usize>, features: &[Features]| {
        let pages = pages.into_iter().map(|index| (examples[index], &features[index]));
        boosting::fit(&pages.collect_vec())
    };
    let all = || (0..examples.len()).collect();
    let first = boost(all(), &features);
    let probabilities = out_of_fold(
        examples,
        |pages| boost(pages, &features),
        |trees, index| trees.probabilities(&features[index]),
    );
    for (example, probabilities, features) in izip!(examples, probabilities, &mut features) {
        context::add(&example.page, &probabilities, features);
    }
    Model {
        feature_names: features[0].names.iter().map(|name| (*name).into()).collect(),
        vocabularies: words::fit(examples),
        first,
        second: boost(all(), &features),
    }
}

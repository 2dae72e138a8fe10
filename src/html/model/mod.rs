//! Chooses the blocks of a page that are its main content.
//!
//! Two [`vocabulary`] models score the words in each element's markup and in each block's text.
//! Boosted [`trees`] then give each block a probability from its [`features`], and a second set of
//! trees revises it in the [`context`] of the first set's answers for the rest of the page.
//! `examples/fit_extractor` fits all four, and writes `weights.json`.

pub mod context;
pub mod features;
pub mod outline;
mod rules;
mod text;
pub mod trees;
pub mod vocabulary;

use std::sync::LazyLock;

use features::Features;
use itertools::izip;
use outline::Outline;
use serde::{Deserialize, Serialize};
use trees::Trees;
use vocabulary::Vocabularies;

use super::dom::Dom;
use super::layout::Layout;

/// On a page with no likely block, the least unlikely ones are not content either.
const MIN_THRESHOLD: f32 = 0.15;

#[derive(Serialize, Deserialize)]
pub struct Model {
    /// The features that the trees were fitted on, in order.
    pub feature_names: Vec<String>,
    pub vocabularies: Vocabularies,
    pub first: Trees,
    pub second: Trees,
}

/// A page as the model sees it.
pub struct Page<'a> {
    pub dom: &'a Dom,
    pub layout: &'a Layout,
    pub outline: Outline,
    /// Each block's length, in which a Chinese, Japanese or Korean character counts three times.
    pub lengths: Vec<f32>,
}

impl<'a> Page<'a> {
    pub fn new(dom: &'a Dom, layout: &'a Layout) -> Self {
        let lengths = layout.blocks.iter().map(|block| text::length(layout.text(block))).collect();
        Self { dom, layout, outline: Outline::of(dom, layout), lengths }
    }
}

impl Model {
    pub fn built_in() -> &'static Self {
        static MODEL: LazyLock<Model> = LazyLock::new(|| {
            serde_json::from_str(include_str!("weights.json")).expect("the tests read it")
        });
        &MODEL
    }

    /// Returns, for each block, whether it is content.
    pub fn choose(&self, dom: &Dom, layout: &Layout) -> Vec<bool> {
        if layout.blocks.is_empty() {
            return Vec::new();
        }
        let page = Page::new(dom, layout);
        let probabilities = self.second.probabilities(&self.features(&page));
        let threshold = threshold(&probabilities, &page.lengths);
        let mut is_content: Vec<_> = probabilities.iter().map(|p| *p >= threshold).collect();
        rules::apply(&page, &mut is_content);
        is_content
    }

    /// Returns what the second set of trees reads.
    pub fn features(&self, page: &Page) -> Features {
        let mut features = Features::of(page, &self.vocabularies.markup, &self.vocabularies.text);
        context::add(page, &self.first.probabilities(&features), &mut features);
        features
    }
}

/// Returns the probability from which keeping a block raises the page's expected F1. That is half
/// of the best expected F1 (Lipton et al. 2014).
fn threshold(probabilities: &[f32], lengths: &[f32]) -> f32 {
    let content: f32 = izip!(probabilities, lengths).map(|(p, length)| p * length).sum();
    let mut threshold = 0.5;
    for _ in 0..3 {
        let mut kept = 0.0;
        let mut kept_content = 0.0;
        for (p, length) in izip!(probabilities, lengths).filter(|(p, _)| **p >= threshold) {
            kept += length;
            kept_content += p * length;
        }
        threshold = (kept_content / (kept + content)).max(MIN_THRESHOLD);
    }
    threshold
}

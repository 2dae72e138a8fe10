//! A page to learn from.

use corpusmill::internal::html::dom::Dom;
use corpusmill::internal::html::layout::Layout;
use corpusmill::internal::html::model::Page;
use itertools::izip;

use crate::excerpts::Variant;
use crate::words::WordTree;

const VARIANT_IMPORTANCE: f32 = 0.5;
/// A heading matters more than its length says, so each block counts as this much longer.
const EXTRA_LENGTH: f32 = 15.0;
/// These keep a page with little content, or one long block, from outweighing many others.
const EXTRA_CONTENT: f32 = 1000.0;
const MAX_WEIGHT: f32 = 0.2;

pub struct Example<'a> {
    pub page: Page<'a>,
    pub site: u64,
    /// Whether the page is treated as if it were in a language that the model does not know.
    pub is_foreign: bool,
    pub is_variant: bool,
    pub markup: WordTree,
    pub text: WordTree,
    /// The share of each block that is content.
    pub labels: Vec<f32>,
    /// About how much of the page's score each block decides.
    pub weights: Vec<f32>,
}

impl<'a> Example<'a> {
    pub fn new(
        site: u64,
        dom: &'a Dom,
        layout: &'a Layout,
        labels: Vec<f32>,
        importance: f32,
    ) -> Self {
        let page = Page::new(dom, layout);
        let content: f32 =
            izip!(&labels, &page.lengths).map(|(label, length)| label * length).sum();
        let weight = |length: &f32| {
            importance * ((length + EXTRA_LENGTH) / (content + EXTRA_CONTENT)).min(MAX_WEIGHT)
        };
        Self {
            site,
            is_foreign: false,
            is_variant: false,
            markup: WordTree::of_markup(&page),
            text: WordTree::of_text(&texts(layout)),
            weights: page.lengths.iter().map(weight).collect(),
            labels,
            page,
        }
    }

    pub fn of_variant(variant: &'a Variant) -> Self {
        let Variant { site, dom, layout, labels, is_foreign } = variant;
        let example = Self::new(*site, dom, layout, labels.clone(), VARIANT_IMPORTANCE);
        Self { is_foreign: *is_foreign, is_variant: true, ..example }
    }
}

pub fn texts(layout: &Layout) -> Vec<&str> {
    layout.blocks.iter().map(|block| layout.text(block)).collect()
}

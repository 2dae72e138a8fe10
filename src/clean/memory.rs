//! Estimates the memory that steps need for one document.

use super::{DocumentStep, Page, Step, Verdict};
use crate::memory::TextCost;

/// Covers the document, its changed text, its lines, and its copy in a new shard.
const REWRITING: TextCost = TextCost::new(5, 4);
/// Covers a hash and a length for each word, and the table of n-grams.
const COUNTING_WORDS: TextCost = TextCost::new(5, 30);

pub fn memory_cost(steps: &[Step]) -> TextCost {
    let cost = |step: &Step| match (step, step.settings().comparison()) {
        (_, Some(comparison)) => comparison.memory_cost(),
        (Step::GopherQuality(_) | Step::GopherRepetition(_) | Step::Fineweb(_), _) => {
            COUNTING_WORDS
        }
        _ => REWRITING,
    };
    steps.iter().map(cost).fold(REWRITING, TextCost::max)
}

/// Returns whether a `length` step removes `text` before any other step sees it.
pub fn is_removed_unread(steps: &[Step], text: &str) -> bool {
    matches!(steps, [Step::Length(step), ..] if step.apply(&Page::new(text)) != Verdict::Keep)
}

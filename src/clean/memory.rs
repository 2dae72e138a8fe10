//! Estimates the memory that steps need for one document.

use super::Step;
use super::dedup::ShingleUnit;
use crate::html;
use crate::memory::TextCost;

/// Covers the document, its changed text, its lines, and its copy in a new shard.
const REWRITING: TextCost = TextCost::new(5, 4);
/// Covers a hash and a length for each word, and the table of n-grams.
const COUNTING_WORDS: TextCost = TextCost::new(5, 30);

/// Returns what one step takes, beside the rewriting that any pass may do.
pub fn step_memory_cost(step: &Step) -> TextCost {
    use Step::*;
    match step {
        NearDedup(step) if step.shingle_unit == ShingleUnit::Character => TextCost::new(30, 0),
        NearDedup(_) => TextCost::new(5, 10),
        GopherQuality(_) | GopherRepetition(_) | Fineweb(_) | Signals(_) => COUNTING_WORDS,
        // One long word has a row for each of its subwords.
        Classify(_) | Language(_) if step.settings().model().is_some() => TextCost::new(40, 0),
        // A line of one letter has a cut of its own.
        LineDedup(_) => TextCost::new(5, 16),
        External(_) => TextCost::new(12, 10),
        Extract(_) => html::MEMORY_COST,
        _ => TextCost::new(5, 0),
    }
}

pub fn memory_cost(steps: &[Step]) -> TextCost {
    steps.iter().map(step_memory_cost).fold(REWRITING, TextCost::max)
}

/// Returns whether a `length` step removes `text` before any other step sees it.
pub fn is_removed_unread(steps: &[Step], text: &str) -> bool {
    matches!(
        steps,
        [Step::Length(step), ..] if step.options == Default::default() && step.rules(text).is_err()
    )
}

//! The parts of a text that are deleted, and the examples that a result gives of them.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MAX_LISTED_TEXTS: usize = 10;

/// A byte of a document. Places sort in the order of the corpus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub number: u64,
    pub offset: u32,
}

/// Bytes of one document that are repeated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    pub bytes: Range<u32>,
    /// One cut of each repeated text says how often that occurs. The others have zero.
    pub count: u64,
}

impl Cut {
    pub fn range(&self) -> Range<usize> {
        self.bytes.start as usize..self.bytes.end as usize
    }

    /// Extends this cut by `next`, which begins no earlier, unless there is a gap between them.
    pub fn absorb(&mut self, next: &Self) -> bool {
        let touches = next.bytes.start <= self.bytes.end;
        if touches {
            self.bytes.end = self.bytes.end.max(next.bytes.end);
            self.count = self.count.max(next.count);
        }
        touches
    }
}

/// Puts a document's cuts in order, and joins those that touch.
pub fn merge_cuts(cuts: &mut Vec<Cut>) {
    cuts.sort_unstable_by_key(|cut| cut.bytes.start);
    cuts.dedup_by(|next, last| last.absorb(next));
}

/// `cuts` must be in order, and must not overlap.
pub fn without(text: &str, cuts: &[Cut]) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut start = 0;
    for cut in cuts {
        kept += &text[start..cut.range().start];
        start = cut.range().end;
    }
    kept + &text[start..]
}

/// A line or a passage of which copies were deleted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RepeatedText {
    /// Its first 200 characters.
    pub text: String,
    /// For a line, the number of documents that hold it. A passage, or a long part of it, occurs at
    /// least this often.
    pub count: u64,
}

impl RepeatedText {
    /// Returns whether a text with this count could be among those that are `listed`.
    pub fn may_be_listed(listed: &[Self], count: u64) -> bool {
        count >= listed.get(MAX_LISTED_TEXTS - 1).map_or(1, |last| last.count)
    }
}

/// Adds `more` to the list. The result does not depend on the order in which texts are added.
pub fn keep_most_repeated(listed: &mut Vec<RepeatedText>, more: &[RepeatedText]) {
    let all = listed.iter().chain(more).sorted_by_key(|one| (Reverse(one.count), &one.text));
    *listed = all.unique_by(|one| &one.text).take(MAX_LISTED_TEXTS).cloned().collect();
}

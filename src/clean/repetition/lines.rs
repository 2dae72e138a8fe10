//! Counts the documents that hold each line or paragraph, by sorting the hashes of all of them.

use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xxhash_rust::xxh3::xxh3_128;

use super::{Cut, merge_cuts};
use crate::clean::text::layout::fence_after;
use crate::error::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum LineUnit {
    #[default]
    Line,
    /// The lines between two blank ones.
    Paragraph,
}

/// One occurrence of a line. With 96 bits, a trillion lines are unlikely to have one collision.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LineKey {
    #[serde(with = "postcard::fixint::le")]
    pub hash: u64,
    #[serde(with = "postcard::fixint::le")]
    more_hash: u32,
    number: u64,
    offset: u32,
    length: u32,
}

impl LineKey {
    pub fn order(&self) -> (u128, u128) {
        let join = |high: u64, low: u32| u128::from(high) << 32 | u128::from(low);
        (join(self.hash, self.more_hash), join(self.number, self.offset))
    }
}

/// Returns each line that is prose, with its line end. Blank lines and fenced code are left out.
fn prose_lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).chain([text.len()]);
    let may_have_fences = memchr::memchr2(b'`', b'~', text.as_bytes()).is_some();
    let mut start = 0;
    let mut fence = None;
    let mut before = None;
    ends.filter_map(move |end| {
        let range = std::mem::replace(&mut start, end)..end;
        let line = &text[range.clone()];
        let was_in_fence = fence.is_some();
        if may_have_fences {
            fence = fence_after(line, before.replace(line), fence);
        }
        (!was_in_fence && fence.is_none() && !line.trim_start().is_empty()).then_some(range)
    })
}

impl LineUnit {
    /// Returns the key of each unit of `text` that may be deleted.
    pub fn keys(self, text: &str, number: u64, min_chars: usize) -> impl Iterator<Item = LineKey> {
        let units = prose_lines(text).coalesce(move |last, next| match self {
            Self::Paragraph if last.end == next.start => Ok(last.start..next.end),
            _ => Err((last, next)),
        });
        units.filter_map(move |range| {
            let content = text[range.clone()].trim();
            let is_long = content.len() >= 4 * min_chars || content.chars().count() >= min_chars;
            (is_long && content.contains(char::is_alphanumeric)).then(|| {
                // A paragraph is the same whichever line ends its file had.
                let hash = match self == Self::Paragraph && content.contains('\r') {
                    true => xxh3_128(content.replace("\r\n", "\n").as_bytes()),
                    false => xxh3_128(content.as_bytes()),
                };
                LineKey {
                    hash: hash as u64,
                    more_hash: (hash >> 64) as u32,
                    number,
                    offset: range.start as u32,
                    length: range.len() as u32,
                }
            })
        })
    }
}

/// Merges a document's `cuts`, and widens them so that they leave no more blank lines than it had.
pub fn widen(text: &str, cuts: &mut Vec<Cut>) {
    merge_cuts(cuts);
    let is_blank = |line: &&str| line.trim().is_empty();
    for cut in cuts.iter_mut() {
        let line_before = text[..cut.range().start].lines().next_back();
        if line_before.is_none_or(|line| is_blank(&line)) {
            let blank = text[cut.range().end..].split_inclusive('\n').take_while(is_blank);
            cut.bytes.end += blank.map(str::len).sum::<usize>() as u32;
        }
    }
    merge_cuts(cuts);
    // The text ends in a line end only if it did before.
    if let Some(last) = cuts.last_mut().filter(|last| last.range().end == text.len()) {
        let kept = &text[..last.range().start];
        let content_end = kept.trim_end_matches(['\n', '\r']).len();
        let line_end = kept[content_end..].find('\n').filter(|_| text.ends_with('\n'));
        last.bytes.start = (content_end + line_end.map_or(0, |at| at + 1)) as u32;
    }
    merge_cuts(cuts);
}

/// Which lines are deleted.
#[derive(Clone, Copy)]
pub struct LineRule {
    pub max_count: u64,
    pub keep_first: bool,
    /// Documents with a lower number are counted, and lose nothing.
    pub first_own: u64,
}

impl LineRule {
    /// Emits the document's number and the cut for each occurrence that goes. `keys` are sorted.
    pub fn find(
        self,
        keys: impl Iterator<Item = Result<LineKey>>,
        mut emit: impl FnMut(u64, Cut) -> Result<()>,
    ) -> Result<()> {
        let mut emit = |key: LineKey, count| {
            emit(key.number, Cut { bytes: key.offset..key.offset + key.length, count })
        };
        let mut last = None::<LineKey>;
        let mut documents = 0;
        // These go if enough documents follow. The first waits for the final count.
        let mut waiting = Vec::new();
        for key in keys.map(Some).chain([None]) {
            let key = key.transpose()?;
            let same = last.filter(|last| key.is_some_and(|key| key.order().0 == last.order().0));
            if same.is_none() {
                if let Some(first) = waiting.first().filter(|_| documents > self.max_count) {
                    emit(*first, documents)?;
                }
                waiting.clear();
                documents = 0;
            }
            let Some(key) = key else { break };
            documents += u64::from(same.is_none_or(|last| last.number != key.number));
            if key.number >= self.first_own && (same.is_some() || !self.keep_first) {
                waiting.push(key);
            }
            if documents > self.max_count && waiting.len() > 1 {
                waiting.drain(1..).try_for_each(|key| emit(key, 0))?;
            }
            last = Some(key);
        }
        Ok(())
    }
}

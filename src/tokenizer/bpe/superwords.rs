//! Splits a SuperBPE model's merges in two, so that the first part can be cached word by word.
//!
//! No early merge joins a word to the next, and all of them come before the late ones. So it gives
//! the same ids to encode each word with the early merges, and then to go on from those tokens.

use hashbrown::HashMap;

use super::model::{BOUNDARY, Model, Rule};
use super::ranks::Ranks;
use crate::error::Result;
use crate::tokenizer::Ids;
use crate::tokenizer::split::Span;

pub struct LateMerges {
    /// For two early tokens, this holds the rank of their merge, or that of no merge if they can
    /// only be joined as the ends of longer tokens. It lacks the pairs that are never joined.
    seams: Ranks,
    /// Holds each early token's length in bytes.
    lengths: Vec<u32>,
}

/// No white space ends in one of these bytes, so a merge of one with a space joins two words.
fn joins_words(rule: &Rule) -> bool {
    matches!(rule.seam, [b'!'..=b'~' | 0xb0.., b' '])
}

impl LateMerges {
    /// Splits `whole` into a model of its early merges, and its late merges. There is no such split
    /// unless each merge makes a new token from earlier ones, as a trainer's merges do.
    pub fn split(whole: &Model, rules: &[Rule], id_limit: usize) -> Result<Option<(Model, Self)>> {
        let (Some(early), Some(byte_ids)) =
            (rules.iter().position(joins_words), whole.plain_bytes())
        else {
            return Ok(None);
        };
        let mut lengths = vec![0_u32; id_limit];
        byte_ids.iter().flatten().for_each(|id| lengths[*id as usize] = 1);
        // Holds the first and the last early token within each token.
        let mut ends: Vec<_> = (0..id_limit as u32).map(|id| [id; 2]).collect();
        let mut seams = HashMap::new();
        for (index, rule) in rules.iter().enumerate() {
            let [left, right, merged] = [rule.left, rule.right, rule.merged].map(|id| id as usize);
            if lengths[left] == 0 || lengths[right] == 0 || lengths[merged] != 0 {
                return Ok(None);
            }
            lengths[merged] = lengths[left].saturating_add(lengths[right]);
            if index >= early {
                ends[merged] = [ends[left][0], ends[right][1]];
                let seam = [ends[left][1], ends[right][0]];
                seams.insert(seam, whole.rank(seam[0], seam[1]));
            }
        }
        let mut seams: Vec<_> = seams.into_iter().collect();
        seams.sort_unstable();
        let words = Model::new(byte_ids, &rules[..early], HashMap::new(), id_limit)?;
        Ok(Some((words, Self { seams: Ranks::new(&seams, id_limit)?, lengths })))
    }

    /// Appends the ids of the pre-tokens at `spans`, whose early tokens are `words`.
    pub fn apply(&self, whole: &Model, spans: &[Span], words: &[u32], ids: &mut Ids) {
        let mut ends = spans.iter().map(|span| span.end);
        let mut end = ends.next();
        let mut at = spans.first().map_or(0, |span| span.start);
        let ranked = words.iter().enumerate().map(|(index, id)| {
            at += self.lengths[*id as usize];
            if Some(at) == end {
                end = ends.next();
                return (*id, BOUNDARY);
            }
            (*id, self.seams.get_or(*id, words[index + 1], BOUNDARY))
        });
        whole.merge_tokens(ranked, ids);
    }
}

/// Cuts the pre-tokens at `spans` before each space that `words` cannot join to what precedes it.
pub fn cut_into_words(words: &Model, text: &[u8], spans: &[Span], cut: &mut Vec<Span>) {
    cut.clear();
    for span in spans {
        let mut start = span.start;
        for at in memchr::memchr_iter(b' ', &text[span.range()][1..]) {
            let at = span.start as usize + at + 1;
            if !words.may_join(text[at - 1], b' ') {
                cut.push(Span::new(std::mem::replace(&mut start, at as u32), at as u32));
            }
        }
        cut.push(Span::new(start, span.end));
    }
}

//! Indexes a vocabulary and its merges, for cutting pre-tokens in other ways than the model's own.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashMap;

use crate::error::{Code, Result};
use crate::tokenizer::files::fallback_byte;
use crate::tokenizer::files::schema::File;
use crate::tokenizer::tables::PrefixIndex;
use crate::tokenizer::{Token, Vocabulary};

/// Holds a model's tokens in the form that pre-tokens have in
/// [`Tokenizer::encode_pre_token`](super::Tokenizer::encode_pre_token).
pub(super) struct Segmenter {
    first: PrefixIndex,
    /// Only WordPiece has separate tokens for the inside of a word.
    inner: Option<PrefixIndex>,
    /// For BPE, this maps each pair to its rank and the id that it makes.
    merges: Option<HashMap<(u32, u32), (u32, u32)>>,
}

impl Segmenter {
    pub fn new(file: &File, vocabulary: &Vocabulary, takes_bytes: bool) -> Result<Self> {
        if file.model.merges().is_some() && file.model.has_affix() {
            return Err(Code::InvalidTokenizer.error(
                "This BPE marks where words end, so it can only be encoded in its own way.",
            ));
        }
        let prefix = file.model.continuing_subword_prefix.as_deref().unwrap_or_default();
        // The text `<0x41>` is not the byte that is spelled so.
        let is_fallback = |token: &Token| {
            file.model.byte_fallback == Some(true) && fallback_byte(&token.spelling).is_some()
        };
        let index = |is_inner: bool| {
            let tokens = vocabulary.plain().filter(|(_, token)| {
                !token.is_added && !is_fallback(token) && (token.is_inner == Some(true)) == is_inner
            });
            let skipped = if is_inner { prefix.len() } else { 0 };
            PrefixIndex::new(tokens.map(|(id, token)| {
                (if takes_bytes { &token.bytes } else { &token.spelling.as_bytes()[skipped..] }, id)
            }))
        };
        let ids: HashMap<_, _> =
            vocabulary.iter().map(|(id, token)| (&*token.spelling, id)).collect();
        let merge = |((left, right), rank)| {
            Some((
                (*ids.get(left)?, *ids.get(right)?),
                (rank, *ids.get(&*format!("{left}{right}"))?),
            ))
        };
        let merges = file
            .model
            .merges()
            .map(|merges| merges.into_iter().zip(0..).filter_map(merge).collect());
        Ok(Self { first: index(false), inner: (!prefix.is_empty()).then(|| index(true)), merges })
    }

    pub fn has_merges(&self) -> bool {
        self.merges.is_some()
    }

    pub fn is_wordpiece(&self) -> bool {
        self.inner.is_some()
    }

    /// Returns the tokens that may start at byte `at` of a pre-token.
    pub fn tokens(&self, at: usize) -> &PrefixIndex {
        self.inner.as_ref().filter(|_| at > 0).unwrap_or(&self.first)
    }

    /// Applies the merges to `nodes`, and returns each token's id and length. Dropout skips each
    /// merge that could be next with `probability`.
    pub fn merge(
        &self,
        mut nodes: Vec<(u32, usize)>,
        probability: f64,
        random: &mut fastrand::Rng,
    ) -> Vec<(u32, usize)> {
        let merges = self.merges.as_ref().expect("the options were checked");
        // These link each node to its neighbours. A node that was merged away has no next one.
        let mut links: Vec<_> = (0..nodes.len()).map(|at| (at.wrapping_sub(1), at + 1)).collect();
        let candidate = |nodes: &[(u32, usize)], links: &[(usize, usize)], at: usize| {
            let (rank, id) = merges.get(&(nodes.get(at)?.0, nodes.get(links[at].1)?.0))?;
            Some(Reverse((*rank, at, *id)))
        };
        let mut heap: BinaryHeap<_> =
            (0..nodes.len()).filter_map(|at| candidate(&nodes, &links, at)).collect();
        let mut dropped = Vec::new();
        while let Some(best @ Reverse((_, at, id))) = heap.pop() {
            if candidate(&nodes, &links, at) != Some(best) {
                continue;
            } else if random.f64() < probability {
                dropped.push(best);
                continue;
            }
            let absorbed = links[at].1;
            nodes[at] = (id, nodes[at].1 + std::mem::take(&mut nodes[absorbed].1));
            links[at].1 = std::mem::replace(&mut links[absorbed].1, usize::MAX);
            let (before, after) = links[at];
            if let Some(after) = links.get_mut(after) {
                after.0 = at;
            }
            heap.extend(
                dropped
                    .drain(..)
                    .chain([before, at].into_iter().filter_map(|at| candidate(&nodes, &links, at))),
            );
        }
        nodes.retain(|(_, length)| *length > 0);
        nodes
    }
}

//! Cuts words as the `sentencepiece` library does. It adds 32-bit scores over the whole text, so
//! which of two nearly equal paths wins depends on how the text before them has been rounded.

use hashbrown::HashMap;

use super::characters::{CharacterModel, Node};
use crate::tokenizer::Ids;

/// `sentencepiece` starts again from zero beyond this total.
const MAX_TOTAL: f32 = 100_000.0;
/// Up to that total, rounding changes the gap between two paths by less than this for each byte.
const MAX_ERROR_PER_BYTE: f32 = 1.0 / 64.0;
const MAX_CACHED_WORD_BYTES: usize = 32;
const MAX_CACHED_WORDS: usize = 200_000;

/// Holds the score of the text so far, and the paths that no rounding could change.
#[derive(Default)]
pub struct RunningScore {
    pub total: f32,
    cache: HashMap<Box<str>, Box<[u32]>>,
    /// Holds the start, end and id of each token in a word.
    edges: Vec<(u32, u32, u32)>,
    nodes: Vec<Node>,
    /// Holds how much worse each node's second best path is.
    gaps: Vec<f32>,
    path: Vec<u32>,
}

impl RunningScore {
    pub fn encode(&mut self, model: &CharacterModel, word: &str, ids: &mut Ids) {
        let worst = self.total + word.len() as f32 * model.unknown_score as f32;
        if let Some(path) = self.cache.get(word).filter(|_| worst > -MAX_TOTAL) {
            path.iter().for_each(|id| self.total += model.scores[*id as usize] as f32);
            return ids.extend(path);
        }
        self.find_best_paths(model, word);
        self.total = self.nodes[word.len()].score as f32;
        model.trace(word, &self.nodes, &mut self.path);
        ids.extend(&self.path);

        let ends = std::iter::successors(Some(word.len()), |end| {
            (*end > 0).then(|| self.nodes[*end].start as usize)
        });
        let is_certain = |end: usize| {
            end == 0
                || (self.gaps[end] > MAX_ERROR_PER_BYTE * end as f32
                    && self.nodes[end].id != model.unknown)
        };
        if word.len() <= MAX_CACHED_WORD_BYTES && { ends }.all(is_certain) {
            if self.cache.len() == MAX_CACHED_WORDS {
                self.cache.clear();
            }
            self.cache.insert(word.into(), self.path[..].into());
        }
    }

    fn find_best_paths(&mut self, model: &CharacterModel, word: &str) {
        let Self { edges, nodes, gaps, .. } = self;
        edges.clear();
        let found = model.tokens.find_overlapping_iter(word);
        edges.extend(found.map(|token| (token.start() as u32, token.end() as u32, token.value())));
        edges.sort_by_key(|(start, ..)| *start);
        nodes.clear();
        nodes.resize(word.len() + 1, Node::UNREACHED);
        nodes[0].score = self.total.into();
        gaps.clear();
        gaps.resize(word.len() + 1, f32::INFINITY);
        let mut rest = &edges[..];
        let mut frontier = 0;
        for (at, c) in word.char_indices() {
            let offset = nodes[at].score as f32;
            if offset.abs() > MAX_TOTAL {
                let lower = |node: &mut Node| node.score = (node.score as f32 - offset).into();
                nodes[at..=frontier].iter_mut().for_each(lower);
            }
            let own;
            (own, rest) =
                rest.split_at(rest.iter().take_while(|(start, ..)| *start == at as u32).count());
            let next = at + c.len_utf8();
            let known =
                own.iter().map(|&(_, end, id)| (end as usize, id, model.scores[id as usize]));
            let is_known = own.first().is_some_and(|(_, end, _)| *end as usize == next);
            for (end, id, score) in
                known.chain((!is_known).then_some((next, model.unknown, model.unknown_score)))
            {
                let score = score as f32 + nodes[at].score as f32;
                let lead = score - nodes[end].score as f32;
                gaps[end] = if lead > 0.0 { lead } else { gaps[end].min(-lead) };
                if lead > 0.0 {
                    nodes[end] = Node { score: score.into(), start: at as u32, id };
                }
                frontier = frontier.max(end);
            }
        }
    }
}

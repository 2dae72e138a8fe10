//! SentencePiece's Unigram model, whose alphabet is characters and an unknown token.

use daachorse::CharwiseDoubleArrayAhoCorasick;

use crate::tokenizer::Ids;

/// An unknown character scores this much less than the least likely token.
const UNKNOWN_PENALTY: f64 = 10.0;

pub struct CharacterModel {
    /// Finds every token in a text, in the order of their ends.
    pub(super) tokens: CharwiseDoubleArrayAhoCorasick<u32>,
    pub(super) scores: Vec<f64>,
    pub(super) unknown: u32,
    pub(super) unknown_score: f64,
    /// With byte fallback, an unknown character becomes its bytes' tokens.
    byte_ids: Option<Box<[u32; 256]>>,
}

/// Holds the best path to a position: its score, and where its last token starts.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub score: f64,
    pub start: u32,
    pub id: u32,
}

impl Node {
    pub const UNREACHED: Self = Self { score: f64::NEG_INFINITY, start: 0, id: 0 };
}

impl CharacterModel {
    /// `scores` has an entry for each id.
    pub fn new(
        tokens: Vec<(String, u32)>,
        scores: Vec<f64>,
        unknown: u32,
        byte_ids: Option<Box<[u32; 256]>>,
    ) -> Option<Self> {
        let tokens = CharwiseDoubleArrayAhoCorasick::with_values(tokens).ok()?;
        let unknown_score = scores.iter().copied().reduce(f64::min)? - UNKNOWN_PENALTY;
        Some(Self { tokens, scores, unknown, unknown_score, byte_ids })
    }

    pub fn encode_all<'a>(
        &self,
        words: impl Iterator<Item = &'a str>,
        ids: &mut Ids,
        mut ended: impl FnMut(&Ids),
    ) {
        let mut nodes = Vec::new();
        let mut path = Vec::new();
        for word in words {
            self.find_best_paths(word, &mut nodes);
            self.trace(word, &nodes, &mut path);
            ids.extend(&path);
            ended(ids);
        }
    }

    /// Replaces `path` with the ids on the best path to the end of `word`.
    pub(super) fn trace(&self, word: &str, nodes: &[Node], path: &mut Vec<u32>) {
        path.clear();
        let mut end = word.len();
        while end > 0 {
            let Node { start, id, .. } = nodes[end];
            match &self.byte_ids {
                Some(byte_ids) if id == self.unknown => {
                    let bytes = word[start as usize..end].bytes().rev();
                    path.extend(bytes.map(|byte| byte_ids[usize::from(byte)]));
                }
                _ if id == self.unknown && path.last() == Some(&id) => {}
                _ => path.push(id),
            }
            end = start as usize;
        }
        path.reverse();
    }

    /// Runs the Viterbi algorithm. A tie goes to the longer last token.
    fn find_best_paths(&self, word: &str, nodes: &mut Vec<Node>) {
        nodes.clear();
        nodes.resize(word.len() + 1, Node::UNREACHED);
        nodes[0].score = 0.0;
        let mut found = self.tokens.find_overlapping_iter(word);
        let mut next = found.next();
        for (at, c) in word.char_indices() {
            let end = at + c.len_utf8();
            let mut best = Node::UNREACHED;
            let mut consider = |start: usize, id: u32, score: f64| {
                let node = Node { score: score + nodes[start].score, start: start as u32, id };
                if node.score > best.score || (node.score == best.score && node.start < best.start)
                {
                    best = node;
                }
            };
            let mut is_known = false;
            while let Some(token) = next.filter(|token| token.end() == end) {
                next = found.next();
                consider(token.start(), token.value(), self.scores[token.value() as usize]);
                is_known |= token.start() == at;
            }
            if !is_known {
                consider(at, self.unknown, self.unknown_score);
            }
            nodes[end] = best;
        }
    }
}

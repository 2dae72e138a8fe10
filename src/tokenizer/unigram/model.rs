//! Encodes a pre-token as its likeliest sequence of tokens.

use crate::tokenizer::Ids;
use crate::tokenizer::tables::PrefixIndex;

/// The model is byte-level: every byte is a token, so every pre-token has a path.
pub struct Model {
    pub tokens: PrefixIndex,
    /// Holds each id's log probability.
    pub scores: Vec<f64>,
}

impl Model {
    pub fn encode(&self, pre_token: &[u8], ids: &mut Ids) {
        let edges = |at: usize| {
            self.tokens
                .prefixes_of(&pre_token[at..])
                .map(|(length, id)| (length, id, self.scores[id as usize]))
        };
        best_path(pre_token.len(), edges).into_iter().for_each(|id| ids.push(id));
    }
}

/// Returns the ids on the highest-scoring path over `length` bytes (the Viterbi path), or none if
/// there is no path. `edges` gives the length, id and score of each token that starts at a byte. A
/// tie goes to the longer last token.
pub fn best_path<T: Copy + Default, E: Iterator<Item = (usize, T, f64)>>(
    length: usize,
    edges: impl Fn(usize) -> E,
) -> Vec<T> {
    // Each end position holds its best score, and the length and id of the last token on that path.
    let mut best = vec![(f64::NEG_INFINITY, 0u32, T::default()); length + 1];
    best[0].0 = 0.0;
    for start in 0..length {
        let so_far = best[start].0;
        for (length, id, score) in edges(start) {
            if so_far + score > best[start + length].0 {
                best[start + length] = (so_far + score, length as u32, id);
            }
        }
    }
    let mut path = Vec::new();
    let mut end = length;
    while let (_, length @ 1.., id) = best[end] {
        path.push(id);
        end -= length as usize;
    }
    path.reverse();
    path
}

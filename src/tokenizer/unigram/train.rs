//! Starts from frequent substrings, and repeats two rounds of expectation-maximization and a prune.

use std::cmp::Reverse;

use itertools::Itertools;
use rayon::prelude::*;

use super::lattice::{Lattice, NO_PIECE, Piece, Pieces, longest_seeds};
use super::model::best_path;
use super::seeds::{Seed, seeds};
use crate::error::Result;
use crate::tokenizer::alphabet::{BYTES_IN_ID_ORDER, ID_OF_BYTE};
use crate::tokenizer::tables::PrefixIndex;
use crate::tokenizer::{Counts, Trainer};

const EM_ROUNDS: usize = 2;
/// Scores are rounded to multiples of 1 / `SCORE_STEPS`. Their sums are then exact, so every
/// encoder breaks ties the same way.
const SCORE_STEPS: f64 = 1024.0;

/// Lists each token with its log probability. The bytes come first, in the order of their ids, and
/// the other tokens follow from the likeliest down.
pub type Scored<'a> = Vec<(&'a [u8], f64)>;

#[derive(Clone)]
struct State<'a> {
    /// Holds each piece's bytes. They are sorted, so that a parent comes before its children.
    tokens: Vec<&'a [u8]>,
    pieces: Pieces,
    expected: Vec<f64>,
}

/// Emits a vocabulary for each of `sizes`, the largest first. Each is what it would be if trained
/// alone, since only the last prune depends on the size. The amounts given to `progress` add up to
/// about the largest size.
pub fn train(
    trainer: &Trainer,
    counts: &Counts,
    sizes: &[usize],
    progress: &dyn Fn(u64),
    mut emit: impl FnMut(usize, Scored) -> Result<()>,
) -> Result<()> {
    let mut seeds = seeds(counts, trainer.max_token_bytes, trainer.min_frequency.max(2));
    let may_be_token = trainer.token_filter();
    seeds.retain(|(bytes, _)| may_be_token(bytes));
    let mut byte_counts = [1; 256];
    for (word, count) in counts.iter() {
        word.iter().for_each(|byte| byte_counts[usize::from(*byte)] += count);
    }
    seeds.extend(BYTES_IN_ID_ORDER.chunks(1).map(|byte| (byte, byte_counts[usize::from(byte[0])])));
    seeds.par_sort_unstable();
    let index = PrefixIndex::new(seeds.iter().map(|(bytes, _)| *bytes).zip(0..));
    let lattice = Lattice::new(counts, &index);
    let mut state = State::new(&seeds, &index);
    drop(seeds);

    let mut sizes = sizes.iter().copied().sorted_by_key(|size| Reverse(*size)).peekable();
    let mut left_to_report = sizes.peek().map_or(0, |size| *size as u64);
    while sizes.peek().is_some() {
        state.fit(&lattice);
        let ranked = state.ranked(&index);
        let in_use = state.expected.iter().filter(|expected| **expected >= 1.0).count();
        let next = in_use.min(ranked.len() / 4 * 3);
        while let Some(size) = sizes.next_if(|size| next <= *size) {
            let mut last = state.keeping(&ranked[..size.min(ranked.len())]);
            last.fit(&lattice);
            emit(size, last.finish())?;
        }
        state = state.keeping(&ranked[..next.max(256)]);
        // Each round is cheaper than the one before.
        progress(left_to_report / 5);
        left_to_report -= left_to_report / 5;
    }
    Ok(())
}

impl<'a> State<'a> {
    fn new(seeds: &[Seed<'a>], index: &PrefixIndex) -> Self {
        let covered = |(bytes, count): &Seed| *count as f64 * bytes.len() as f64;
        let total: f64 = seeds.iter().map(covered).sum();
        let piece = |seed: &Seed| Piece {
            probability: covered(seed) / total,
            length: seed.0.len() as u32,
            parent: index.prefixes_of(seed.0).nth(1).map_or(NO_PIECE, |(_, parent)| parent),
        };
        let pieces = Pieces {
            list: seeds.par_iter().map(piece).collect(),
            of_seed: (0..seeds.len() as u32).collect(),
        };
        Self {
            tokens: seeds.iter().map(|(bytes, _)| *bytes).collect(),
            pieces,
            expected: Vec::new(),
        }
    }

    fn fit(&mut self, lattice: &Lattice) {
        for _ in 0..EM_ROUNDS {
            self.expected = lattice.expected_counts(&self.pieces);
            let total = self.expected.iter().sum::<f64>().max(1.0);
            for (piece, expected) in self.pieces.list.iter_mut().zip(&self.expected) {
                // Taking half a count off each piece penalizes the rare ones, much as Kudo's
                // variational step does.
                piece.probability = (expected - 0.5).max(expected / 4.0).max(0.01) / total;
            }
        }
    }

    /// Returns the pieces' numbers, ordered by the likelihood that removing each would lose, the
    /// most first.
    fn ranked(&self, index: &PrefixIndex) -> Vec<u32> {
        let total: f64 = self.expected.iter().sum();
        let loss = |number: usize| {
            let token = self.tokens[number];
            let used = self.expected[number];
            if token.len() == 1 {
                return f64::INFINITY;
            } else if used < 1.0 {
                return used - 1.0;
            }
            let seeds = longest_seeds(index, token).collect_vec();
            let others = |at: usize| {
                let starting =
                    self.pieces.starting(seeds[at]).filter(|(other, _)| *other as usize != number);
                starting
                    .map(|(other, piece)| (piece.length as usize, other, piece.probability.ln()))
            };
            // Its uses would go to the best path without it.
            let instead = best_path(token.len(), others);
            let total_then = total + used * (instead.len() - 1) as f64;
            let then = instead
                .iter()
                .map(|other| ((self.expected[*other as usize] + used) / total_then).ln());
            (used * ((used / total).ln() - then.sum::<f64>())).max(0.0)
        };
        let mut losses: Vec<_> =
            (0..self.tokens.len()).into_par_iter().map(|at| (loss(at), at as u32)).collect();
        losses.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        losses.into_iter().map(|(_, number)| number).collect()
    }

    fn keeping(&self, numbers: &[u32]) -> Self {
        let mut kept = numbers.iter().sorted_unstable().peekable();
        let mut tokens = Vec::new();
        let mut list = Vec::new();
        // This maps each old piece to the longest kept piece that is a prefix of it.
        let mut replacements = Vec::with_capacity(self.tokens.len());
        for ((piece, token), number) in self.pieces.list.iter().zip(&self.tokens).zip(0..) {
            let parent = replacements.get(piece.parent as usize).copied().unwrap_or(NO_PIECE);
            if kept.next_if_eq(&&number).is_some() {
                replacements.push(list.len() as u32);
                list.push(Piece { parent, ..*piece });
                tokens.push(*token);
            } else {
                replacements.push(parent);
            }
        }
        let of_seed =
            self.pieces.of_seed.iter().map(|piece| replacements[*piece as usize]).collect();
        Self { tokens, pieces: Pieces { list, of_seed }, expected: Vec::new() }
    }

    fn finish(self) -> Scored<'a> {
        let steps = self
            .pieces
            .list
            .iter()
            .map(|piece| (piece.probability.ln() * SCORE_STEPS).round() as i64);
        let place = |&(token, steps): &(&'a [u8], i64)| match token {
            [byte] => (usize::from(ID_OF_BYTE[usize::from(*byte)]), Reverse(0), token),
            _ => (256, Reverse(steps), token),
        };
        let sorted = self.tokens.into_iter().zip(steps).sorted_by_key(place);
        sorted.map(|(token, steps)| (token, steps as f64 / SCORE_STEPS)).collect()
    }
}

//! The expectation step, which finds how often each piece is used over all the ways to cut every
//! word.
//!
//! The pieces that start at a byte are the longest one and its ancestors, so one number for each
//! byte stands for its whole lattice, and no string is looked up twice.

use std::ops::Range;

use rayon::prelude::*;

use crate::tokenizer::Counts;
use crate::tokenizer::tables::PrefixIndex;

pub const NO_PIECE: u32 = u32::MAX;
/// Sums are fixed-point integers, so that the order of adding them cannot matter.
const FIXED_POINT_ONE: f64 = 65_536.0;
const WORDS_IN_BLOCK: usize = 256;

#[derive(Clone, Copy)]
pub struct Piece {
    pub probability: f64,
    pub length: u32,
    /// Points to the longest other piece that is a prefix of this one.
    pub parent: u32,
}

/// Holds the pieces that have not been pruned yet.
#[derive(Clone)]
pub struct Pieces {
    pub list: Vec<Piece>,
    /// Maps each seed to the longest piece that is a prefix of it.
    pub of_seed: Vec<u32>,
}

impl Pieces {
    /// Returns the pieces that are prefixes of `seed`, with their numbers.
    pub fn starting(&self, seed: u32) -> impl Iterator<Item = (u32, &Piece)> {
        let numbered = |at: u32| self.list.get(at as usize).map(|piece| (at, piece));
        std::iter::successors(numbered(self.of_seed[seed as usize]), move |(_, piece)| {
            numbered(piece.parent)
        })
    }
}

pub struct Lattice<'a> {
    counts: &'a Counts,
    /// Each block is a range of words, and the longest seed that starts at each of their bytes.
    blocks: Vec<(Range<usize>, Vec<u32>)>,
}

/// Returns the longest seed that starts at each byte of `word`.
pub fn longest_seeds(seeds: &PrefixIndex, word: &[u8]) -> impl Iterator<Item = u32> {
    (0..word.len()).map(|at| seeds.prefixes_of(&word[at..]).next().expect("every byte is a seed").1)
}

impl<'a> Lattice<'a> {
    pub fn new(counts: &'a Counts, seeds: &PrefixIndex) -> Self {
        let block = |start: usize| {
            let words = start..counts.len().min(start + WORDS_IN_BLOCK);
            (
                words.clone(),
                words.flat_map(|word| longest_seeds(seeds, counts.get(word).0)).collect(),
            )
        };
        Self {
            counts,
            blocks: (0..counts.len()).into_par_iter().step_by(WORDS_IN_BLOCK).map(block).collect(),
        }
    }

    pub fn expected_counts(&self, pieces: &Pieces) -> Vec<f64> {
        let threads = rayon::current_num_threads();
        let every_nth_block = |first: usize| {
            let mut sums = Sums { used: vec![0; pieces.list.len()], ..Sums::default() };
            for (words, seeds) in self.blocks.iter().skip(first).step_by(threads) {
                let mut rest = &seeds[..];
                for (word, count) in words.clone().map(|word| self.counts.get(word)) {
                    sums.add(
                        pieces,
                        rest.split_off(..word.len()).expect("a seed for each byte"),
                        count,
                    );
                }
            }
            sums.used
        };
        let add = |a: Vec<u64>, b: Vec<u64>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        let used = (0..threads).into_par_iter().map(every_nth_block).reduce_with(add);
        used.into_iter().flatten().map(|units| units as f64 / FIXED_POINT_ONE).collect()
    }
}

#[derive(Default)]
struct Sums {
    used: Vec<u64>,
    /// Holds a weight for each byte of the current word.
    weights: Vec<f64>,
    /// Holds each edge's start, end, piece, and probability of being taken from that start.
    edges: Vec<(u32, u32, u32, f64)>,
}

impl Sums {
    fn add(&mut self, pieces: &Pieces, seeds: &[u32], count: u64) {
        let Self { used, weights, edges } = self;
        edges.clear();
        weights.clear();
        weights.resize(seeds.len() + 1, 1.0);
        // In the backward pass, a weight is the probability of the rest of the word.
        for (start, seed) in seeds.iter().enumerate().rev() {
            let first = edges.len();
            let mut total = f64::MIN_POSITIVE;
            for (number, piece) in pieces.starting(*seed) {
                let end = start + piece.length as usize;
                total += piece.probability * weights[end];
                edges.push((start as u32, end as u32, number, piece.probability * weights[end]));
            }
            edges[first..].iter_mut().for_each(|edge| edge.3 /= total);
            weights[start] = total;
            // Only the ratios of the weights matter, so a long word's are scaled before they
            // underflow.
            if total < 1e-150 {
                weights[start..]
                    .iter_mut()
                    .for_each(|weight| *weight = (*weight * 1e150).min(1e300));
            }
        }
        // In the forward pass, a weight is how often a cut falls at that byte.
        weights.fill(0.0);
        weights[0] = count as f64 * FIXED_POINT_ONE;
        for &(start, end, piece, chance) in edges.iter().rev() {
            let taken = weights[start as usize] * chance;
            weights[end as usize] += taken;
            used[piece as usize] += (taken + 0.5) as u64;
        }
    }
}

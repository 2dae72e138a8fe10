//! Boosted oblivious trees, in which all nodes of a level make the same test. A tree is then a
//! table, and is evaluated for all of a page's blocks at once, without a branch.

use serde::{Deserialize, Serialize};

use super::features::Features;

pub const DEPTH: usize = 6;
pub const LEAVES: usize = 1 << DEPTH;

/// Leaves are stored as whole multiples of this, in log-odds.
pub const LEAF_UNIT: f32 = 0.001;

#[derive(Default, Serialize, Deserialize)]
pub struct Trees(pub Vec<Tree>);

#[derive(Serialize, Deserialize)]
pub struct Tree {
    /// Each level's feature and threshold. A greater value sets that level's bit of the leaf.
    pub tests: [(usize, f32); DEPTH],
    pub leaves: Vec<i16>,
}

pub fn sigmoid(log_odds: f32) -> f32 {
    1.0 / (1.0 + libm::expf(-log_odds))
}

impl Trees {
    pub fn probabilities(&self, features: &Features) -> Vec<f32> {
        let mut sums = vec![0_i32; features.blocks()];
        let mut leaves = vec![0_u32; features.blocks()];
        for tree in &self.0 {
            leaves.fill(0);
            for (level, (feature, threshold)) in tree.tests.iter().enumerate() {
                for (leaf, value) in leaves.iter_mut().zip(features.column(*feature)) {
                    *leaf |= if value > threshold { 1 << level } else { 0 };
                }
            }
            let values = &tree.leaves[..LEAVES];
            for (sum, leaf) in sums.iter_mut().zip(&leaves) {
                *sum += i32::from(values[*leaf as usize % LEAVES]);
            }
        }
        sums.into_iter().map(|sum| sigmoid(sum as f32 * LEAF_UNIT)).collect()
    }
}

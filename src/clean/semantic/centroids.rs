//! Spherical k-means, on a sample of the embeddings.

use itertools::Itertools;
use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::models::normalize;

/// Up to this many documents, comparing all pairs costs less than clustering.
const MAX_UNCLUSTERED: u64 = 4096;
const MAX_CLUSTERS: u64 = 1 << 14;
const SAMPLE_PER_CLUSTER: usize = 24;
const ROUNDS: usize = 8;
/// A document visits, or is compared within, this many clusters. The nearest is its home.
const VISITS: usize = 8;
const BLOCK_ROWS: usize = 256;

#[derive(Serialize, Deserialize)]
pub struct Centroids {
    dimensions: usize,
    values: Vec<f32>,
}

impl Centroids {
    /// Returns the number of clusters that balances finding a home against searching it.
    pub fn count_for(documents: u64) -> usize {
        if documents <= MAX_UNCLUSTERED { 1 } else { documents.isqrt().min(MAX_CLUSTERS) as usize }
    }

    pub fn sample_size(clusters: usize) -> usize {
        SAMPLE_PER_CLUSTER * clusters
    }

    /// `sample` must be in a random order, and must not be empty.
    pub fn fit(sample: &[Vec<f32>], clusters: usize) -> Self {
        let dimensions = sample[0].len();
        let values = sample[..clusters.min(sample.len())].concat();
        let mut centroids = Self { dimensions, values };
        for _ in 0..ROUNDS {
            let blocks = sample.par_chunks(BLOCK_ROWS).map(|block| centroids.nearest(block));
            let nearest: Vec<_> = blocks.flatten_iter().collect();
            // The old centroid counts as one member, so that a cluster is never empty.
            for (vector, nearest) in sample.iter().zip(nearest) {
                let sum = &mut centroids.values[nearest[0] * dimensions..][..dimensions];
                sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value);
            }
            centroids.values.chunks_mut(dimensions).for_each(normalize);
        }
        centroids
    }

    /// Returns the clusters that each vector visits, with its home first.
    pub fn nearest(&self, vectors: &[impl AsRef<[f32]>]) -> Vec<Vec<usize>> {
        let values = vectors.iter().flat_map(AsRef::as_ref).copied().collect_vec();
        let best = |row: ndarray::ArrayView1<f32>| {
            let closer = |a: &usize, b: &usize| row[*b].total_cmp(&row[*a]).then(a.cmp(b));
            (0..row.len()).k_smallest_by(VISITS, closer).collect()
        };
        dot_products(&values, &self.values, self.dimensions).axis_iter(Axis(0)).map(best).collect()
    }
}

/// Returns the product of each vector in `rows` with each in `columns`.
pub fn dot_products(rows: &[f32], columns: &[f32], dimensions: usize) -> Array2<f32> {
    let [rows, columns] = [rows, columns].map(|values| {
        ArrayView2::from_shape((values.len() / dimensions, dimensions), values).expect("they fit")
    });
    rows.dot(&columns.t())
}

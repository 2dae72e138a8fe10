//! Fits boosted oblivious trees to the logistic loss, on histograms of the features.

use corpusmill::internal::html::model::features::Features;
use corpusmill::internal::html::model::trees::{DEPTH, LEAF_UNIT, LEAVES, Tree, Trees, sigmoid};
use itertools::{Itertools, izip};
use rayon::prelude::*;

use crate::example::Example;

const BINS: usize = 32;
const TREES: usize = 150;
const LEARNING_RATE: f32 = 0.07;
/// A leaf needs about this many pages' worth of evidence to move half as far as that asks.
const RIDGE: f32 = 3.0;
/// Each tree sees this share of the pages, and each of its levels this share of the features.
const PAGE_SHARE: f32 = 0.6;
const FEATURE_SHARE: f32 = 0.25;

/// One feature of all blocks, cut at its quantiles.
struct Column {
    borders: Vec<f32>,
    /// How many borders each block's value is greater than.
    bins: Vec<u8>,
}

impl Column {
    fn new(values: Vec<f32>, sample: &[usize]) -> Self {
        let sorted = sample.iter().map(|row| values[*row]).sorted_by(f32::total_cmp).collect_vec();
        // The least value is a border too, so that a rare flag can be tested.
        let quantiles = (0..BINS - 1).map(|bin| sorted[bin * sorted.len() / (BINS - 1)]);
        let borders = quantiles.map(|value| (value * 1e3).ceil() / 1e3).dedup().collect_vec();
        let bin = |value: &f32| borders.partition_point(|border| value > border) as u8;
        Self { bins: values.iter().map(bin).collect(), borders }
    }
}

/// A block that a tree is fitted on, with the first two derivatives of its loss.
struct Row {
    index: u32,
    leaf: u8,
    derivatives: [f32; 2],
}

pub fn fit(pages: &[(&Example, &Features)]) -> Trees {
    let labels = pages.iter().flat_map(|(example, _)| example.labels.clone()).collect_vec();
    let weights = pages.iter().flat_map(|(example, _)| example.weights.clone()).collect_vec();
    let mut rng = fastrand::Rng::with_seed(0);
    let sample =
        (0..labels.len()).filter(|row| rng.f32() < 0.02 + 10.0 * weights[*row]).collect_vec();
    let tables = pages.iter().map(|(_, features)| *features).collect_vec();
    let column = |feature| {
        let values = tables.iter().flat_map(|features| features.column(feature));
        Column::new(values.copied().collect(), &sample)
    };
    let columns: Vec<_> = (0..tables[0].names.len()).into_par_iter().map(column).collect();

    let mut log_odds = vec![0.0; labels.len()];
    let mut leaves = vec![0_u8; labels.len()];
    let mut fit_tree = |_| {
        // Whole pages are drawn, since the blocks of one page are much alike.
        let mut rows = Vec::new();
        let mut start = 0;
        for (example, _) in pages {
            let is_drawn = rng.f32() < PAGE_SHARE;
            for index in (start..start + example.labels.len()).filter(|_| is_drawn) {
                let p = sigmoid(log_odds[index]);
                let derivatives = [labels[index] - p, p * (1.0 - p)].map(|d| d * weights[index]);
                // Most blocks hardly count. A few of those stand in for the rest.
                let chance = (2000.0 * (derivatives[0].abs() + derivatives[1])).min(1.0);
                if rng.f32() < chance {
                    let derivatives = derivatives.map(|d| d / chance);
                    rows.push(Row { index: index as u32, leaf: 0, derivatives });
                }
            }
            start += example.labels.len();
        }
        leaves.fill(0);
        let tests = std::array::from_fn(|level| {
            let features = (0..columns.len()).filter(|_| rng.f32() < FEATURE_SHARE).collect_vec();
            let (_, feature, bin) = features
                .into_par_iter()
                .map(|feature| {
                    let (gain, bin) = best_split(&columns[feature], &rows, level);
                    (gain, feature, bin)
                })
                .max_by(|first, second| first.partial_cmp(second).expect("gains are finite"))
                .expect("some features are drawn");
            for (leaf, value) in izip!(&mut leaves, &columns[feature].bins) {
                *leaf |= u8::from(usize::from(*value) > bin) << level;
            }
            rows.iter_mut().for_each(|row| row.leaf = leaves[row.index as usize]);
            (feature, columns[feature].borders[bin])
        });
        let mut sums = [[0.0; 2]; LEAVES];
        rows.iter().for_each(|row| add(&mut sums[row.leaf as usize], row.derivatives));
        let values = sums
            .map(|[slope, curve]| (LEARNING_RATE * slope / (curve + RIDGE) / LEAF_UNIT).round());
        izip!(&mut log_odds, &leaves)
            .for_each(|(sum, leaf)| *sum += values[*leaf as usize] * LEAF_UNIT);
        Tree { tests, leaves: values.map(|value| value as i16).into() }
    };
    Trees((0..TREES).map(&mut fit_tree).collect())
}

fn add(sum: &mut [f32; 2], more: [f32; 2]) {
    *sum = [sum[0] + more[0], sum[1] + more[1]];
}

/// Returns the best gain from splitting every leaf of a `level` by this feature, and the border.
fn best_split(column: &Column, rows: &[Row], level: usize) -> (f32, usize) {
    let mut histograms = [[[0.0; 2]; BINS]; 1 << (DEPTH - 1)];
    for row in rows {
        let bin = column.bins[row.index as usize];
        add(&mut histograms[row.leaf as usize][bin as usize], row.derivatives);
    }
    let gain = |[slope, curve]: [f32; 2]| slope * slope / (curve + RIDGE);
    let mut gains = vec![0.0; column.borders.len()];
    for histogram in &histograms[..1 << level] {
        let mut all = [0.0; 2];
        histogram.iter().for_each(|bin| add(&mut all, *bin));
        let mut below = [0.0; 2];
        for (total, bin) in izip!(&mut gains, histogram) {
            add(&mut below, *bin);
            *total += gain(below) + gain([all[0] - below[0], all[1] - below[1]]);
        }
    }
    let best = gains.iter().position_max_by(|first, second| first.total_cmp(second)).unwrap_or(0);
    (gains[best], best)
}

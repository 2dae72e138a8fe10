use std::collections::BTreeMap;

use itertools::Itertools;
use proptest::prelude::*;

use super::*;
use crate::models::normalize;
use crate::shuffle::MemoryBudget;
use crate::testing::seeded;

const DIMENSIONS: usize = 23;
const THRESHOLD: f64 = 0.9;

/// Most vectors are an earlier one with some noise, so there are chains and large groups.
fn vectors(seed: u64, count: usize) -> Vec<Vec<f32>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut vectors = vec![vec![0.0; DIMENSIONS]];
    while vectors.len() < count {
        let mut vector = vectors[rng.usize(..vectors.len())].clone();
        let noise = [0.0, 0.1, 0.3, 0.4, 9.0][rng.usize(..5)];
        vector.iter_mut().for_each(|value| *value += noise * (rng.f32() - 0.5));
        normalize(&mut vector);
        vectors.push(vector);
    }
    vectors
}

/// Returns the original of each removed document.
fn removed(vectors: &[Vec<f32>], clusters: usize, budget_bytes: usize) -> BTreeMap<usize, usize> {
    let budget = MemoryBudget { bytes: budget_bytes, spill_folder: std::env::temp_dir() };
    let nearest = Centroids::fit(vectors, clusters).nearest(vectors);
    let mut found = Vec::new();
    for cluster in 0..clusters {
        let visitor = |number: usize| {
            let id = number.to_string();
            let vector = vectors[number].clone();
            let rank = Rank::default();
            let document = Embedded { rank, number: number as u64, weight: 1, id, vector };
            (document, nearest[number][0] == cluster)
        };
        let visitors = nearest.iter().positions(|own| own.contains(&cluster)).map(visitor);
        let mut neighbours = Neighbours::new(THRESHOLD, DIMENSIONS, &budget).unwrap();
        for block in visitors.collect_vec().chunks(50) {
            let emit = |neighbour| {
                found.push(neighbour);
                Ok(())
            };
            neighbours.visit(block, emit).unwrap();
        }
    }
    let mut removed = BTreeMap::new();
    let sorted = found.into_iter().sorted_by_key(Neighbour::order).map(Ok);
    resolve(sorted, vectors.len() as u64, budget, |number, _, original| {
        assert_eq!(original.id, original.number.to_string());
        removed.insert(number as usize, original.number as usize);
        Ok(())
    })
    .unwrap();
    removed
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn nearly_all_that_all_pairs_would_remove_goes_and_nothing_below_the_threshold(seed: u64) {
        let vectors = vectors(seed, 500);
        let cosine = |a: usize, b: usize| {
            f64::from(vectors[a].iter().zip(&vectors[b]).map(|(a, b)| a * b).sum::<f32>())
        };
        let mut kept = Vec::new();
        let mut expected = Vec::new();
        for number in 0..vectors.len() {
            let has_original = kept.iter().any(|other| cosine(number, *other) >= THRESHOLD);
            if has_original { &mut expected } else { &mut kept }.push(number);
        }
        prop_assert!(removed(&vectors, 1, 1 << 20).keys().eq(&expected));

        let found = removed(&vectors, 22, 1 << 20);
        let shared = expected.iter().filter(|number| found.contains_key(number)).count();
        prop_assert!(100 * shared >= 97 * expected.len() && shared > 100);
        for (number, original) in &found {
            prop_assert!(cosine(*number, *original) > THRESHOLD - 1e-6);
            prop_assert!(original < number && !found.contains_key(original));
        }
        prop_assert_eq!(removed(&vectors, 22, 500), found);
    }
}

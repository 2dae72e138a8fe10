//! Checks each part against a plain computation of the same thing.

use std::collections::HashSet;

use itertools::Itertools;
use proptest::prelude::*;

use super::components::Components;
use super::*;
use crate::clean::text::letters::{Letter, letter};
use crate::shuffle::MemoryBudget;
use crate::testing::{seeded, tricky_text};

fn budget(bytes: usize) -> MemoryBudget {
    MemoryBudget { bytes, spill_folder: std::env::temp_dir() }
}

fn candidate(number: usize, shingles: &[u64], buckets: Vec<u64>) -> Candidate {
    let id = format!("é{number}");
    let shingles = ShingleSet::new(shingles);
    Candidate {
        rank: Rank::default(),
        weight: 1,
        number: number as u64,
        id,
        buckets,
        shingles,
        symbols: Symbols::default(),
    }
}

fn plain_words(text: &str) -> Vec<String> {
    let spaced = text.chars().map(|c| match letter(c) {
        Letter::Joined(c) => c.to_string(),
        Letter::Alone(c) => format!(" {c} "),
        Letter::Gap => " ".into(),
    });
    spaced.collect::<String>().split_whitespace().map(String::from).collect()
}

fn plain_jaccard(a: &[u64], b: &[u64]) -> f64 {
    let a: HashSet<_> = a.iter().collect();
    let b: HashSet<_> = b.iter().collect();
    a.intersection(&b).count() as f64 / a.union(&b).count() as f64
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn shingles_are_equal_just_when_their_words_are(text in tricky_text(600), size in 1..6usize) {
        let words = plain_words(&text);
        let hashes = Shingler::new(ShingleUnit::Word, size).shingles(&text).to_vec();
        prop_assert_eq!(hashes.len(), words.windows(size).len().max(1));
        let pairs: HashSet<_> = words.windows(size).zip(&hashes).collect();
        prop_assert!(
            pairs.iter().map(|pair| pair.0).all_unique()
                && pairs.iter().map(|pair| pair.1).all_unique()
        );
    }

    #[test]
    fn every_instruction_set_gives_the_same_keys(
        shingles in prop::collection::vec(any::<u64>(), 1..50),
        bands in 1..20usize,
        rows in 1..14usize,
    ) {
        let keys = |arch| {
            let mut signer = Signer::new(Banding { bands, rows });
            signer.arch = arch;
            signer.band_keys(&shingles).collect::<Vec<_>>()
        };
        prop_assert_eq!(keys(pulp::Arch::new()), keys(pulp::Arch::Scalar));
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = pulp::x86::V3::try_new() {
            prop_assert_eq!(keys(pulp::Arch::V3(avx2)), keys(pulp::Arch::Scalar));
        }
    }

    #[test]
    fn the_checker_removes_just_what_is_like_a_kept_set(
        cuts in prop::collection::vec((0..25u64, 10..80u64), 1..40),
        tenths in 1..=10u32,
        bytes in 0..20_000usize,
    ) {
        let sets: Vec<Vec<u64>> = cuts
            .iter()
            .map(|(start, length)| {
                (*start..start + length).map(|n| fastrand::Rng::with_seed(n).u64(..)).collect()
            })
            .collect();
        let threshold = f64::from(tenths) / 10.0;
        let mut kept = Vec::new();
        let mut checker = Checker::new(threshold, 1, &budget(bytes)).unwrap();
        for (number, set) in sets.iter().enumerate() {
            let like = kept
                .iter()
                .map(|kept: &usize| (*kept, plain_jaccard(set, &sets[*kept])))
                .find(|(_, similarity)| *similarity >= threshold);
            let original = checker.check(&candidate(number, set, vec![0])).unwrap();
            prop_assert_eq!(
                original.map(|original| (
                    original.number as usize,
                    original.id,
                    original.similarity
                )),
                like.map(|(kept, similarity)| (kept, format!("é{kept}"), similarity))
            );
            kept.extend(like.is_none().then_some(number));
        }
    }

    #[test]
    fn components_are_named_by_their_first_document(
        edges in prop::collection::vec((0..30u64, 0..30u64), 0..40),
        bytes in 0..300usize,
    ) {
        let mut components = Components::new(30, budget(bytes)).unwrap();
        let mut labels = (0..30).collect_vec();
        for (a, b) in edges {
            components.join(a, b).unwrap();
            let a = labels[a as usize];
            let b = labels[b as usize];
            labels
                .iter_mut()
                .filter(|label| **label == a.max(b))
                .for_each(|label| *label = a.min(b));
        }
        prop_assert_eq!(
            (0..30).map(|number| components.root(number).unwrap()).collect_vec(),
            labels
        );
    }
}

#[test]
fn bands_find_pairs_as_often_as_theory_says() {
    assert_eq!(Banding::for_threshold(0.8), Banding { bands: 16, rows: 6 });
    assert_eq!(Banding::for_threshold(1.0), Banding { bands: 1, rows: 128 });
    let mut rng = fastrand::Rng::with_seed(1);
    let mut signer = Signer::new(Banding { bands: 16, rows: 6 });
    for (apart, similarity) in [(2, 0.8f64), (5, 0.5)] {
        let mut agreeing = 0;
        for _ in 0..500 {
            let all = (0..20).map(|_| rng.u64(..)).collect_vec();
            let first = signer.band_keys(&all[apart..]).collect_vec();
            agreeing +=
                signer.band_keys(&all[..20 - apart]).zip(first).filter(|(a, b)| a == b).count();
        }
        let expected = 8000.0 * similarity.powi(6);
        assert!(
            (agreeing as f64 - expected).abs() < 4.0 * expected.sqrt(),
            "{agreeing} at {similarity}"
        );
    }
}

#[test]
fn the_comparisons_for_each_document_are_bounded() {
    let mut rng = fastrand::Rng::with_seed(2);
    let page = (0..40).map(|_| rng.u64(..)).collect_vec();
    for (changed, removed, max_comparisons) in
        [(1, 1999, 1), (10, 0, check::MAX_KEPT_IN_BUCKET as u64)]
    {
        let mut checker = Checker::new(0.8, 1, &budget(1 << 20)).unwrap();
        let originals = (0..2000).filter_map(|number| {
            let copy = page[changed..]
                .iter()
                .copied()
                .chain((0..changed).map(|_| rng.u64(..)))
                .collect_vec();
            checker.check(&candidate(number, &copy, vec![0])).unwrap()
        });
        assert_eq!(originals.count(), removed);
        assert!(checker.comparisons <= 2000 * max_comparisons);
    }
}

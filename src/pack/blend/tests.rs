//! The arithmetic of a blend. `tests/python/test_blend.py` counts what is in the written files.

use itertools::Itertools;
use proptest::prelude::*;

use super::*;
use crate::pack::{Layout, Piece, Strategy as Packing};
use crate::testing::seeded;

fn supplies(sizes: &[u64], max_epochs: f64) -> Vec<Supply> {
    sizes.iter().map(|size| Supply { epoch_tokens: *size, max_epochs, weight: None }).collect()
}

fn candidates(lengths: &[u32]) -> Vec<Candidate> {
    let candidate =
        |(document, length): (u32, &u32)| Candidate { rank: 0, document, length: *length };
    (0..).zip(lengths).map(candidate).collect()
}

#[test]
fn unimax_gives_small_sources_their_cap_and_the_others_equal_parts() {
    let sizes = supplies(&[1000, 10, 500, 40], 2.0);
    let quotas = |budget| Quotas::new(&sizes, Some(Balance::Unimax), budget);
    assert_eq!(quotas(Some(700)).tokens, [300, 20, 300, 80]);
    assert_eq!(quotas(None).tokens, [2000, 20, 1000, 80]);
    assert_eq!(quotas(Some(5000)).largest_budget, 3100);
}

#[test]
fn a_temperature_flattens_the_proportions() {
    let quotas =
        Quotas::new(&supplies(&[8000, 1000, 0], 1.0), Some(Balance::Temperature(3.0)), None);
    assert_eq!((quotas.tokens, quotas.largest_budget), (vec![2000, 1000, 0], 3000));
}

fn select_train(pool: &[Candidate], tokens: u64, parts: usize) -> Vec<&Candidate> {
    let mut selection = Selection::new(Draw { tokens, end: WHOLE });
    pool.iter().for_each(|one| selection.count(one.rank, one.length));
    pool.chunks(pool.len().div_ceil(parts)).flat_map(|part| selection.for_train(part)).collect()
}

#[test]
fn a_pool_in_many_parts_gives_its_long_documents_too() {
    let ranks = super::Ranks::new(0, 0);
    let book = |document: u32| {
        let length = if document.is_multiple_of(2) { 1000 } else { 10_000 };
        Candidate { rank: ranks.of(document.into(), 0), document, length }
    };
    let pool = (0..2000).map(book).collect_vec();
    let taken = select_train(&pool, 11_000_000 / 20, pool.len());
    let long = taken.iter().filter(|one| one.length > 1000).count();
    assert!(
        (0.35..0.65).contains(&(long as f64 / taken.len() as f64)),
        "{long} of {}",
        taken.len()
    );
}

#[test]
fn one_long_document_at_the_end_leaves_no_gap() {
    let pool = candidates(&[[10; 100].as_slice(), &[5000]].concat());
    assert_eq!(select_train(&pool, 5500, 1).iter().map(|taken| taken.length).sum::<u32>(), 5500);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn the_largest_budget_fits_and_one_source_limits_it(
        sources in prop::collection::vec((1..1u64 << 40, 1..1000u32), 1..6),
    ) {
        let supply = |(entry, (size, weight)): (usize, &(u64, u32))| {
            Supply {
                epoch_tokens: *size, max_epochs: 1.5, weight: Some((entry, f64::from(*weight) / 1000.0))
            }
        };
        let supplies = sources.iter().enumerate().map(supply).collect_vec();
        let largest = Quotas::new(&supplies, None, None);
        let named = Quotas::new(&supplies, None, Some(largest.largest_budget));
        let caps = supplies.iter().map(Supply::max_tokens).collect_vec();
        prop_assert!(largest.tokens.iter().zip(&caps).any(|(quota, cap)| quota == cap));
        prop_assert!(named.tokens.iter().zip(&caps).all(|(quota, cap)| quota <= cap));
        prop_assert!(named.tokens.iter().sum::<u64>().abs_diff(largest.largest_budget) <= 6);
    }

    #[test]
    fn a_pool_is_used_up_before_it_repeats_and_comes_close_to_its_quota(
        lengths in prop::collection::vec(300..900u32, 100..200),
        epochs in 0.2..3.8f64,
        parts in 1..3usize,
    ) {
        prop_assume!((0.1..0.9).contains(&epochs.fract()));
        let pool = candidates(&lengths);
        let quota = (f64::from(lengths.iter().sum::<u32>()) * epochs) as u64;
        let taken = select_train(&pool, quota, parts);
        let counts = taken.iter().counts_by(|one| one.document);
        let count_of = |one: &Candidate| counts.get(&one.document).copied().unwrap_or(0);
        prop_assert!(pool.iter().all(|one| (0..=1).contains(&(count_of(one) - epochs as usize))));
        let tokens: u64 = taken.iter().map(|one| u64::from(one.length)).sum();
        let least = quota - 10 * parts.pow(2) as u64;
        prop_assert!((least..=quota).contains(&tokens), "{} of {}", tokens, quota);
    }

    #[test]
    fn every_stretch_has_the_shares_and_no_row_has_two_copies(seed: u64) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let document = |n: u32| {
            let source = u32::from(n.is_multiple_of(4));
            let length = rng.u32(1..if source == 0 { 60 } else { 150 });
            (Piece { start: u64::from(n) * 1000, length, source }, 1 + 2 * source)
        };
        let copies = (0..3000).map(document).collect_vec();
        let share = |pieces: &mut dyn Iterator<Item = &Piece>| {
            let mut tokens = [0.0; 2];
            pieces.for_each(|piece| tokens[piece.source as usize] += f64::from(piece.length));
            tokens[0] / (tokens[0] + tokens[1])
        };
        let ordered = in_blended_order(&copies, seed);
        let whole = share(&mut ordered.iter());
        let packed = Layout::blended(&spread_copies(&copies, 128, seed), 128, Packing::BestFit, seed);
        for layout in [&packed, &Layout::stream(&ordered, 128), &Layout::whole(&ordered)] {
            let rows = (0..layout.row_count()).map(|row| layout.row(row)).collect_vec();
            for stretch in rows.chunks_exact(rows.len() / 20) {
                let found = share(&mut stretch.iter().copied().flatten());
                prop_assert!((found - whole).abs() < 0.03, "{} for {}", found, whole);
            }
        }
        for row in 0..packed.row_count() {
            prop_assert!(packed.row(row).iter().map(|piece| piece.start).all_unique());
        }
    }
}

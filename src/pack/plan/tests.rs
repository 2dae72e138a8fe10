use proptest::prelude::*;

use super::{Layout, PackStats, Piece, SplitTally, Strategy as Packing, best_fit};
use crate::testing::seeded;

fn documents(lengths: &[u32]) -> Vec<Piece> {
    let mut next = 0;
    let piece = |&length: &u32| {
        next += u64::from(length);
        Piece { start: next - u64::from(length), length, source: 0 }
    };
    lengths.iter().map(piece).collect()
}

fn row_lengths(layout: &Layout) -> Vec<Vec<u32>> {
    (0..layout.row_count())
        .map(|row| layout.row(row).iter().map(|piece| piece.length).collect())
        .collect()
}

fn stats(layout: &Layout, documents: &[Piece], row_length: u32) -> PackStats {
    let mut tally = SplitTally::new(row_length);
    tally.add_documents(documents);
    (0..layout.row_count()).for_each(|row| tally.add_row(layout.row(row)));
    tally.stats(true)
}

#[test]
fn the_example_of_the_paper() {
    let documents = documents(&[14, 7, 5, 2, 3]);
    let layout = Layout::new(&documents, 8, Packing::BestFit, 0);
    let mut rows = row_lengths(&layout);
    rows.sort_by(|a, b| b.cmp(a));
    assert_eq!(rows, [vec![8], vec![7], vec![6, 2], vec![5, 3]]);
    let stats = stats(&layout, &documents, 8);
    assert_eq!((stats.tokens, stats.sequences, stats.padding_tokens, stats.cuts), (31, 4, 1, 1));
    assert_eq!((stats.concatenation.sequences, stats.concatenation.cuts), (4, 3));
}

#[test]
fn rows_are_shuffled_by_the_seed() {
    let documents = documents(&(501..1000).collect::<Vec<_>>());
    let rows = |seed| row_lengths(&Layout::new(&documents, 1000, Packing::BestFit, seed));
    assert_eq!(rows(1), rows(1));
    assert_ne!(rows(1), rows(2));
    let descents = rows(0).windows(2).filter(|pair| pair[0] > pair[1]).count();
    assert!((200..300).contains(&descents), "{descents} of 498 rows are longer than the next");
}

fn cases() -> impl Strategy<Value = (u32, Vec<u32>)> {
    prop_oneof![2..70u32, 4000..9000u32].prop_flat_map(|row| {
        (Just(row), prop::collection::vec(prop_oneof![1..=row, 1..4 * row], 0..80))
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_token_is_placed_once((row_length, lengths) in cases(), seed: u64) {
        let documents = documents(&lengths);
        for strategy in [Packing::BestFit, Packing::Concatenate] {
            let layout = Layout::new(&documents, row_length, strategy, seed);
            prop_assert!(
                row_lengths(&layout).iter().all(|row| (1..=row_length).contains(&row.iter().sum()))
            );
            let mut pieces: Vec<_> =
                (0..layout.row_count()).flat_map(|row| layout.row(row).to_vec()).collect();
            pieces.sort_by_key(|piece| piece.start);
            prop_assert_eq!(
                &pieces,
                &self::documents(&pieces.iter().map(|piece| piece.length).collect::<Vec<_>>())
            );
            let stats = stats(&layout, &documents, row_length);
            prop_assert_eq!(
                pieces.iter().map(|piece| u64::from(piece.length)).sum::<u64>(),
                stats.tokens
            );
            if strategy == Packing::BestFit {
                prop_assert!(
                    documents
                        .iter()
                        .all(|document| document.length > row_length || pieces.contains(document))
                );
                prop_assert_eq!(
                    stats.cuts,
                    lengths.iter().map(|length| u64::from((length - 1) / row_length)).sum::<u64>()
                );
            } else {
                prop_assert_eq!(
                    (stats.sequences, stats.cuts),
                    (stats.concatenation.sequences, stats.concatenation.cuts)
                );
            }
        }
    }

    #[test]
    fn each_piece_goes_to_the_tightest_row_that_holds_it((row_length, lengths) in cases()) {
        let (pieces, rows) = best_fit::place(&documents(&lengths), row_length);
        let placed: Vec<_> = pieces.into_iter().zip(rows).collect();
        prop_assert!(placed.is_sorted_by_key(|(piece, _)| std::cmp::Reverse(piece.length)));
        let mut spaces: Vec<u32> = Vec::new();
        for (piece, row) in placed {
            let tightest = spaces.iter().copied().filter(|space| *space >= piece.length).min();
            prop_assert_eq!(spaces.get(row).copied(), tightest);
            spaces.resize(spaces.len().max(row + 1), row_length);
            spaces[row] -= piece.length;
        }
    }
}

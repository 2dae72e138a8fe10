//! How well a classifier's scores put the positive documents first.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const CURVE_POINTS: usize = 100;

/// What keeping the documents with at least this score would give.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PrecisionRecall {
    pub threshold: f32,
    pub precision: f64,
    pub recall: f64,
}

/// Returns the area under the ROC curve, and the curve of precision and recall with a point for
/// each percent of recall. `scored` has each document's score and whether it is positive. The
/// result is `None` unless there are both positives and negatives.
pub fn auc_and_curve(mut scored: Vec<(f32, bool)>) -> Option<(f64, Vec<PrecisionRecall>)> {
    let positives = scored.iter().filter(|(_, is_positive)| *is_positive).count();
    let negatives = scored.len() - positives;
    scored.sort_unstable_by(|first, second| second.0.total_cmp(&first.0));
    let mut found = 0;
    let mut kept = 0;
    let mut area = 0.0;
    let mut curve = Vec::new();
    for tied in scored.chunk_by(|first, second| first.0 == second.0) {
        let more = tied.iter().filter(|(_, is_positive)| *is_positive).count();
        area += (tied.len() - more) as f64 * (found as f64 + more as f64 / 2.0);
        found += more;
        kept += tied.len();
        let recall = found as f64 / positives as f64;
        curve.push(PrecisionRecall {
            threshold: tied[0].0,
            precision: found as f64 / kept as f64,
            recall,
        });
    }
    let percent = |point: &PrecisionRecall| (point.recall * CURVE_POINTS as f64) as usize;
    let curve = curve.into_iter().filter(|point| point.recall > 0.0).unique_by(percent).collect();
    (positives.min(negatives) > 0).then(|| (area / (positives as f64 * negatives as f64), curve))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn the_area_is_the_chance_that_a_positive_outranks_a_negative(
            scored in prop::collection::vec(((0..6u8).prop_map(f32::from), any::<bool>()), 0..30),
        ) {
            let pairs = scored.iter().cartesian_product(&scored).filter(|(a, b)| a.1 && !b.1);
            let wins = pairs.map(|(a, b)| (a.0.total_cmp(&b.0) as i8 + 1) as f64 / 2.0).collect_vec();
            let expected = (!wins.is_empty()).then(|| wins.iter().sum::<f64>() / wins.len() as f64);
            prop_assert_eq!(auc_and_curve(scored).map(|(area, _)| area), expected);
        }
    }
}

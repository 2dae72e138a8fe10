//! Measures how close a tokenizer is to the one trained on the most data. The formulas are our own.

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::measure::{Tally, ratio};
use crate::tokenizer::Vocabulary;

/// Lists each token that is not special with how often it was emitted, in order of spelling.
#[derive(Serialize, Deserialize)]
pub struct TokenUse(Vec<(String, u64)>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = VocabularyOverlap)]
pub struct Overlap {
    /// The fraction of the reference's tokens that this tokenizer has too. The reference is the
    /// tokenizer with the same settings that was trained on the most data.
    pub shared_vocabulary: f64,
    /// The Jaccard similarity of the sets of tokens that the two tokenizers emit on the evaluation
    /// text.
    pub jaccard: f64,
    /// The Jaccard similarity weighted by use. Each token has a relative frequency under each
    /// tokenizer, and the sum of the lesser ones is divided by the sum of the greater.
    pub weighted_jaccard: f64,
}

impl TokenUse {
    pub fn new(vocabulary: &Vocabulary, tally: &Tally) -> Self {
        let tokens =
            vocabulary.plain().map(|(id, token)| (token.spelling.clone(), tally.count(id)));
        Self(tokens.sorted_unstable().collect())
    }

    pub fn overlap(&self, reference: &Self) -> Overlap {
        let totals = [self, reference]
            .map(|side| side.0.iter().map(|(_, count)| count).sum::<u64>().max(1) as f64);
        let mut shared = 0;
        let mut both = 0;
        let mut either = 0;
        let mut lesser = 0.0;
        let mut greater = 0.0;
        for pair in self.0.iter().merge_join_by(&reference.0, |a, b| a.0.cmp(&b.0)) {
            shared += u64::from(matches!(pair, EitherOrBoth::Both(..)));
            let (a, b) = pair.map_any(|a| a.1, |b| b.1).or_default();
            both += u64::from(a.min(b) > 0);
            either += u64::from(a.max(b) > 0);
            let a = a as f64 / totals[0];
            let b = b as f64 / totals[1];
            lesser += a.min(b);
            greater += a.max(b);
        }
        // Two tokenizers that have or emit nothing agree.
        Overlap {
            shared_vocabulary: ratio(shared, reference.0.len() as u64).unwrap_or(1.0),
            jaccard: ratio(both, either).unwrap_or(1.0),
            weighted_jaccard: if either > 0 { lesser / greater } else { 1.0 },
        }
    }
}

/// Returns the index from which `values` stay within `tolerance` of the last one, or `None` if only
/// the last one does.
pub fn saturation(values: &[f64], tolerance: f64) -> Option<usize> {
    let reference = values.last()?;
    let within = values
        .iter()
        .rev()
        .take_while(|value| (*value / reference - 1.0).abs() <= tolerance)
        .count();
    (within > 1).then(|| values.len() - within)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_of_known_counts() {
        let side = |tokens: &[(&str, u64)]| {
            TokenUse(tokens.iter().map(|(token, n)| (token.to_string(), *n)).collect())
        };
        let small = side(&[("a", 2), ("b", 0), ("x", 2)]);
        let reference = side(&[("a", 6), ("b", 2), ("c", 0), ("d", 0)]);
        assert_eq!(
            small.overlap(&reference),
            Overlap { shared_vocabulary: 0.5, jaccard: 1.0 / 3.0, weighted_jaccard: 0.5 / 1.5 }
        );
    }

    #[test]
    fn saturation_needs_every_later_size_to_stay_near() {
        assert_eq!(saturation(&[3.99, 3.9, 3.99, 4.01, 4.0], 0.005), Some(2));
        assert_eq!(saturation(&[3.99, 3.9, 4.0], 0.005), None);
        assert_eq!(saturation(&[4.0], 0.005), None);
    }
}

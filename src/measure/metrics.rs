//! The compression metrics are ratios of sums over non-empty documents, without special tokens.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Alignment, CognitiveScore, Tally, ratio};
use crate::name::Name;
use crate::tokenizer::{Segmentation, Vocabulary};

const RENYI_ORDER: f64 = 2.5;

/// The measurements of one tokenizer on one corpus, or on one group of its documents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Metrics {
    pub tokenizer: Name,
    /// The corpus that was measured. It is null if the text was a mix of corpora.
    pub corpus: Option<Name>,
    /// Whether only the documents that were held out of training were read.
    pub holdout: bool,
    /// The metadata field of which `group` is a value. Without one, each group is a corpus of a
    /// mix.
    pub group_by: Option<String>,
    /// The group that was measured. It is null for the whole corpus, and `(missing)` for the
    /// documents that lack the field.
    pub group: Option<String>,
    pub segmentation: Segmentation,
    #[serde(flatten)]
    pub figures: Figures,
    /// The fraction of documents whose tokens decode to the original text.
    pub round_trip: Option<f64>,
    /// The documents of which some text is dropped, unknown or decoded wrongly. It is null in the
    /// rows of format version 1.
    pub lossy_documents: Option<u64>,
    pub baseline: Option<Name>,
    /// The normalized sequence length: this tokenizer's token count divided by the baseline's. It
    /// is null without a baseline.
    pub nsl: Option<f64>,
    /// The inverse of `nsl`: how many times as much text fits in a context as with the baseline.
    pub context_gain: Option<f64>,
    /// The group's token count divided by that of `reference_group`.
    pub token_premium: Option<f64>,
    /// Only the row of the whole corpus has this and the four figures that follow.
    pub group_mean: Option<GroupMean>,
    /// The Gini coefficient of the groups' tokens per document. On parallel text, 0 means that all
    /// languages cost the same.
    #[serde(default)]
    pub gini: Option<f64>,
    /// The share of numbers whose digits are grouped as in most numbers of their length.
    #[serde(default)]
    pub digit_consistency: Option<f64>,
    pub morphological_alignment: Option<Alignment>,
    pub cognitive_score: Option<CognitiveScore>,
    /// The job that made this measurement.
    pub job: Name,
}

/// The counts and ratios of one tokenizer on some text. A ratio is null if its denominator is zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Figures {
    /// Empty documents are not counted.
    pub documents: u64,
    pub bytes: u64,
    /// The number of Unicode code points.
    pub chars: u64,
    /// The number of words, as separated by white space.
    pub words: u64,
    pub tokens: u64,
    pub bytes_per_token: Option<f64>,
    pub chars_per_token: Option<f64>,
    /// The mean number of tokens per word.
    pub fertility: Option<f64>,
    /// The Rényi entropy of order 2.5, divided by its maximum for the distinct tokens seen. It is
    /// null if fewer than two were seen.
    pub renyi_efficiency: Option<f64>,
    /// The fraction of the vocabulary that occurs in the text.
    pub vocabulary_use: Option<f64>,
    /// The fraction of tokens that are the unknown token.
    pub unknown_rate: Option<f64>,
}

/// The unweighted means of the groups' figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GroupMean {
    pub bytes_per_token: Option<f64>,
    pub chars_per_token: Option<f64>,
    pub fertility: Option<f64>,
    pub nsl: Option<f64>,
    pub token_premium: Option<f64>,
}

impl Figures {
    pub fn new(tally: &Tally, vocabulary: &Vocabulary) -> Self {
        let Tally { documents, bytes, chars, words, tokens, .. } = *tally;
        Self {
            documents,
            bytes,
            chars,
            words,
            tokens,
            bytes_per_token: ratio(bytes, tokens),
            chars_per_token: ratio(chars, tokens),
            fertility: ratio(tokens, words),
            renyi_efficiency: renyi_efficiency(&tally.histogram),
            vocabulary_use: ratio(tally.histogram.len() as u64, vocabulary.iter().count() as u64),
            unknown_rate: ratio(vocabulary.unknown.map_or(0, |id| tally.count(id)), tokens),
        }
    }
}

impl GroupMean {
    pub fn of(groups: &[Metrics]) -> Option<Self> {
        let mean = |figure: fn(&Metrics) -> Option<f64>| {
            let known: Vec<f64> = groups.iter().filter_map(figure).collect();
            (!known.is_empty()).then(|| known.iter().sum::<f64>() / known.len() as f64)
        };
        (!groups.is_empty()).then(|| Self {
            bytes_per_token: mean(|row| row.figures.bytes_per_token),
            chars_per_token: mean(|row| row.figures.chars_per_token),
            fertility: mean(|row| row.figures.fertility),
            nsl: mean(|row| row.nsl),
            token_premium: mean(|row| row.token_premium),
        })
    }
}

/// Returns half of the mean difference between two costs, as a share of the mean cost.
pub fn gini(mut costs: Vec<f64>) -> Option<f64> {
    costs.sort_by(f64::total_cmp);
    let count = costs.len() as f64;
    let total: f64 = costs.iter().sum();
    let weighted =
        costs.iter().zip(0..).map(|(cost, rank)| (f64::from(2 * rank + 1) - count) * cost);
    (count > 1.0 && total > 0.0).then(|| weighted.sum::<f64>() / (count * total))
}

fn renyi_efficiency(histogram: &[(u32, u64)]) -> Option<f64> {
    let total = histogram.iter().map(|(_, count)| count).sum::<u64>() as f64;
    let sum: f64 =
        histogram.iter().map(|&(_, count)| (count as f64 / total).powf(RENYI_ORDER)).sum();
    (histogram.len() > 1)
        .then(|| sum.log2() / (1.0 - RENYI_ORDER) / (histogram.len() as f64).log2())
}

#[cfg(test)]
mod tests {
    use super::{gini, renyi_efficiency};

    #[test]
    fn gini_of_known_costs() {
        assert_eq!(gini(vec![3.0, 3.0, 3.0]), Some(0.0));
        assert_eq!(gini(vec![0.0, 8.0, 0.0, 0.0]), Some(0.75));
        assert_eq!(gini(vec![3.0, 1.0]), Some(0.25));
        assert_eq!(gini(vec![3.0]), None);
    }

    #[test]
    fn renyi_efficiency_of_known_counts() {
        assert!((renyi_efficiency(&[(0, 2), (1, 1), (2, 1)]).unwrap() - 0.8678).abs() < 5e-5);
        assert!((renyi_efficiency(&[(0, 7), (9, 7)]).unwrap() - 1.0).abs() < 1e-12);
        assert_eq!(renyi_efficiency(&[(0, 5)]), None);
    }
}

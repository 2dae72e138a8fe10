//! The compression metrics: ratios of sums over non-empty documents, without special tokens.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Tally;
use crate::name::Name;

const RENYI_ORDER: f64 = 2.5;

/// One tokenizer, measured on one corpus or group.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Metrics {
    pub tokenizer: Name,
    pub corpus: Name,
    /// Whether only the documents that were held out of training were read.
    pub holdout: bool,
    /// The metadata field that `group` is a value of.
    pub group_by: Option<String>,
    /// Null for the whole corpus, and `(missing)` for documents that lack the field.
    pub group: Option<String>,
    /// Empty documents are not counted.
    pub documents: u64,
    pub bytes: u64,
    /// Code points.
    pub chars: u64,
    pub tokens: u64,
    pub bytes_per_token: Option<f64>,
    pub chars_per_token: Option<f64>,
    pub baseline: Option<Name>,
    /// Normalized sequence length: tokens over the baseline's tokens. Null without a baseline.
    pub nsl: Option<f64>,
    /// Rényi entropy of order 2.5, over its maximum for the tokens seen. Null if only one was seen.
    pub renyi_efficiency: Option<f64>,
    /// The job that measured it.
    pub job: Name,
}

/// What the rows of one measurement have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    pub job: Name,
    pub corpus: Name,
    pub holdout: bool,
    pub group_by: Option<String>,
    pub baseline: Option<Name>,
}

impl Subject {
    pub fn metrics(
        &self,
        tokenizer: &Name,
        group: Option<&str>,
        tally: &Tally,
        baseline: Option<&Tally>,
    ) -> Metrics {
        let ratio = |over: u64, under: u64| (under > 0).then(|| over as f64 / under as f64);
        Metrics {
            tokenizer: tokenizer.clone(),
            corpus: self.corpus.clone(),
            holdout: self.holdout,
            group_by: group.and(self.group_by.clone()),
            group: group.map(str::to_owned),
            documents: tally.documents,
            bytes: tally.bytes,
            chars: tally.chars,
            tokens: tally.tokens,
            bytes_per_token: ratio(tally.bytes, tally.tokens),
            chars_per_token: ratio(tally.chars, tally.tokens),
            baseline: self.baseline.clone(),
            nsl: baseline.and_then(|baseline| ratio(tally.tokens, baseline.tokens)),
            renyi_efficiency: renyi_efficiency(&tally.histogram),
            job: self.job.clone(),
        }
    }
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
    use super::renyi_efficiency;

    #[test]
    fn renyi_efficiency_of_known_counts() {
        assert!((renyi_efficiency(&[(0, 2), (1, 1), (2, 1)]).unwrap() - 0.8678).abs() < 5e-5);
        assert!((renyi_efficiency(&[(0, 7), (9, 7)]).unwrap() - 1.0).abs() < 1e-12);
        assert_eq!(renyi_efficiency(&[(0, 5)]), None);
    }
}

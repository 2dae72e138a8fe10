//! One tokenizer of a sweep, and how it is measured.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::overlap::{Overlap, TokenUse};
use super::pre_tokens::PreTokenTable;
use crate::error::Result;
use crate::measure::{Figures, Tally, ratio};
use crate::name::Name;
use crate::tokenizer::{Algorithm, PreTokenizer, Tokenizer};

/// One tokenizer of a sweep, and its figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SweepPoint {
    /// Its index, by which it can be kept as a tokenizer.
    pub point: usize,
    pub algorithm: Algorithm,
    pub pre_tokenizer: PreTokenizer,
    pub vocab_size: usize,
    /// The sample size that was asked for, or else the size of all the text.
    pub data_bytes: u64,
    /// The bytes of the whole documents that fitted in that size.
    pub training_bytes: u64,
    pub thinning: u64,
    #[serde(flatten)]
    pub figures: PointFigures,
    #[serde(flatten)]
    pub overlap: Overlap,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PointFigures {
    /// It is under `vocab_size` if the sample had no more tokens to give.
    pub trained_vocab_size: usize,
    #[serde(flatten)]
    pub metrics: Figures,
    /// The share of the pre-tokens' occurrences that are one token.
    pub single_token_share: Option<f64>,
    /// The bytes per pre-token, which no vocabulary can exceed.
    pub ceiling_bytes_per_token: Option<f64>,
    /// The compression of each corpus that was measured on.
    pub corpora: Vec<CorpusFigures>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CorpusFigures {
    pub corpus: Name,
    pub bytes: u64,
    pub tokens: u64,
    pub bytes_per_token: Option<f64>,
}

impl PointFigures {
    /// Measures `tokenizer` on the pre-tokens of each of the `corpora`.
    pub fn measure(
        tokenizer: &Tokenizer,
        corpora: &[Name],
        tables: &[PreTokenTable],
    ) -> Result<(Self, TokenUse)> {
        let mut pooled = Tally::default();
        let mut single_tokens = 0;
        let mut by_corpus = Vec::new();
        for (table, corpus) in tables.iter().zip(corpora.iter().cloned()) {
            let (tally, single) = table.tally(tokenizer)?;
            let Tally { bytes, tokens, .. } = tally;
            let bytes_per_token = ratio(bytes, tokens);
            by_corpus.push(CorpusFigures { corpus, bytes, tokens, bytes_per_token });
            pooled.add(&tally);
            single_tokens += single;
        }
        let vocabulary = tokenizer.vocabulary()?;
        let pre_tokens = tables.iter().map(PreTokenTable::occurrences).sum();
        let figures = Self {
            trained_vocab_size: tokenizer.id_limit(),
            metrics: Figures::new(&pooled, vocabulary),
            single_token_share: ratio(single_tokens, pre_tokens),
            ceiling_bytes_per_token: ratio(pooled.bytes, pre_tokens),
            corpora: by_corpus,
        };
        Ok((figures, TokenUse::new(vocabulary, &pooled)))
    }
}

//! The settings of `sweep`.

use itertools::{Itertools, iproduct};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Error, Result, check_fraction};
use crate::measure::sweep::{ModelShape, REFERENCE_SIZES};
use crate::name::Name;
use crate::operations::shared::MixPart;
use crate::operations::train::{Parity, TrainSpec};
use crate::tokenizer::{Algorithm, Normalizer, PreTokenizer, Superword};

const MAX_POINTS: usize = 256;
/// Each point's file is kept, at about 70 bytes for each token.
const MAX_TOTAL_TOKENS: usize = 1 << 25;

/// A grid of tokenizers. An empty list means `train`'s default. The settings from `special_tokens`
/// on are those of `train`, for every point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SweepSpec {
    pub algorithms: Vec<Algorithm>,
    /// `bert` goes only with `wordpiece`.
    pub pre_tokenizers: Vec<PreTokenizer>,
    /// With `model`, 32,768 is added, and the default is the powers of two from 8,192 to 131,072.
    pub vocab_sizes: Vec<usize>,
    /// Each sample holds the smaller ones. The default is all the text.
    pub data_bytes: Vec<u64>,
    /// Measure on this, and not on the holdout. Its documents that were trained on are left out.
    pub eval_corpus: Option<Name>,
    /// The model for which to recommend a vocabulary size.
    pub model: Option<ModelShape>,
    /// How near to its last value bytes per token must stay to be saturated.
    pub tolerance: f64,
    pub special_tokens: Option<Vec<String>>,
    pub normalizer: Option<Normalizer>,
    pub min_frequency: u64,
    pub max_token_bytes: Option<usize>,
    pub holdout: f64,
    pub seed: u64,
    /// The default is the job's `train.mix`, if it has one.
    pub mix: Option<Vec<MixPart>>,
    pub thinning: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superword: Option<Superword>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parity: Option<Parity>,
}

impl Default for SweepSpec {
    fn default() -> Self {
        let TrainSpec {
            special_tokens,
            normalizer,
            min_frequency,
            max_token_bytes,
            holdout,
            seed,
            mix,
            thinning,
            ..
        } = TrainSpec::default();
        Self {
            algorithms: Vec::new(),
            pre_tokenizers: Vec::new(),
            vocab_sizes: Vec::new(),
            data_bytes: Vec::new(),
            eval_corpus: None,
            model: None,
            tolerance: 0.005,
            special_tokens,
            normalizer,
            min_frequency,
            max_token_bytes,
            holdout,
            seed,
            mix,
            thinning,
            superword: None,
            parity: None,
        }
    }
}

impl SweepSpec {
    /// Returns the settings with which `train` gives a point's tokenizer.
    pub fn train(
        &self,
        algorithm: Algorithm,
        pre_tokenizer: &PreTokenizer,
        vocab_size: usize,
        max_bytes: Option<u64>,
    ) -> TrainSpec {
        let Self {
            special_tokens,
            normalizer,
            min_frequency,
            max_token_bytes,
            holdout,
            seed,
            mix,
            thinning,
            superword,
            parity,
            ..
        } = self.clone();
        TrainSpec {
            algorithm,
            vocab_size: Some(vocab_size),
            pre_tokenizer: Some(pre_tokenizer.clone()),
            special_tokens,
            normalizer,
            min_frequency,
            max_token_bytes,
            holdout,
            seed,
            max_bytes,
            mix,
            thinning,
            base: None,
            keep_marks: false,
            superword,
            parity,
        }
    }

    pub(super) fn algorithms_for(
        &self,
        pre_tokenizer: &PreTokenizer,
    ) -> impl Iterator<Item = Algorithm> {
        let is_bert = *pre_tokenizer == PreTokenizer::Bert;
        self.algorithms
            .iter()
            .copied()
            .filter(move |algorithm| !is_bert || *algorithm == Algorithm::Wordpiece)
    }

    /// Returns each sample's size, where `None` stands for all the text.
    pub(super) fn samples(&self) -> Vec<Option<u64>> {
        self.data_bytes
            .iter()
            .copied()
            .map(Some)
            .chain(self.data_bytes.is_empty().then_some(None))
            .collect()
    }

    /// Checks the settings, and fills in the defaults. An error's pointer is relative to them.
    pub(super) fn resolve_settings(&mut self) -> Result<()> {
        let lengths = [
            self.algorithms.len(),
            self.pre_tokenizers.len(),
            self.vocab_sizes.len(),
            self.data_bytes.len(),
        ];
        check_points(lengths.into_iter().max().unwrap_or(0))?;
        self.algorithms = distinct(&self.algorithms);
        self.pre_tokenizers = distinct(&self.pre_tokenizers);
        if self.vocab_sizes.is_empty() {
            self.vocab_sizes = if self.model.is_some() {
                (13..=17).map(|power| 1 << power).collect()
            } else {
                vec![TrainSpec::default().vocab_size()]
            };
        }
        let lacks_reference = self.model.is_some()
            && !REFERENCE_SIZES.iter().any(|size| self.vocab_sizes.contains(size));
        self.vocab_sizes.extend(lacks_reference.then_some(REFERENCE_SIZES[0]));
        self.check_grid()?;
        self.vocab_sizes = self.vocab_sizes.iter().copied().sorted().dedup().collect();
        self.data_bytes = self.data_bytes.iter().copied().sorted().dedup().collect();

        let runs = self.pre_tokenizers.iter().flat_map(|split| self.algorithms_for(split)).count()
            * self.samples().len();
        check_points(runs * self.vocab_sizes.len())?;
        let tokens = runs * self.vocab_sizes.iter().sum::<usize>();
        if tokens > MAX_TOTAL_TOKENS {
            return Err(Error::invalid(
                "/vocab_sizes",
                format!(
                    "The points' vocabularies add up to {tokens} tokens, and the limit is \
                     {MAX_TOTAL_TOKENS}."
                ),
            ));
        } else if self.holdout == 0.0 && self.eval_corpus.is_none() {
            return Err(Error::invalid(
                "/holdout",
                "A sweep needs text to measure on. Give a `holdout` over 0, or an `eval_corpus`.",
            ));
        }
        check_fraction("tolerance", self.tolerance)?;
        self.model.as_mut().map_or(Ok(()), resolve_model)
    }

    /// Checks the smallest and the largest size as `train` would, for every kind of tokenizer.
    fn check_grid(&self) -> Result<()> {
        let ends = |sizes: &[usize]| {
            [sizes.iter().position_min(), sizes.iter().position_max()].into_iter().flatten()
        };
        let smallest_sample = self.data_bytes.iter().position_min();
        for (index, pre_tokenizer) in self.pre_tokenizers.iter().enumerate() {
            // Where no algorithm suits, `train` says why.
            let algorithms =
                self.algorithms_for(pre_tokenizer).pad_using(1, |_| self.algorithms[0]);
            for (algorithm, size) in iproduct!(algorithms, ends(&self.vocab_sizes)) {
                let mut point = self.train(
                    algorithm,
                    pre_tokenizer,
                    self.vocab_sizes[size],
                    smallest_sample.map(|at| self.data_bytes[at]),
                );
                point.resolve_settings().map_err(|error| {
                    match error.pointer.as_deref().unwrap_or_default() {
                        "/vocab_size" => error.at(format!("/vocab_sizes/{size}")),
                        "/max_bytes" => error.at("/data_bytes"),
                        "/pre_tokenizer" | "/pre_tokenizer/regex" => {
                            error.at(format!("/pre_tokenizers/{index}"))
                        }
                        _ => error,
                    }
                })?;
            }
        }
        Ok(())
    }

    /// Refuses a sample that is larger than the `available` bytes of text.
    pub fn check_data(&self, available: u64) -> Result<()> {
        match self.data_bytes.iter().position(|bytes| *bytes > available) {
            None => Ok(()),
            Some(index) => Err(Error::invalid(
                "/sweep/data_bytes",
                format!(
                    "`data_bytes` has {}, but there are only {available} bytes of text to train \
                     on.",
                    self.data_bytes[index]
                ),
            )),
        }
    }
}

/// Returns the list without repeats, or the default alone if it is empty.
fn distinct<T: Clone + Default + PartialEq>(listed: &[T]) -> Vec<T> {
    let firsts = listed.iter().enumerate().filter(|(index, item)| !listed[..*index].contains(item));
    firsts.map(|(_, item)| item.clone()).pad_using(1, |_| T::default()).collect()
}

fn check_points(points: usize) -> Result<()> {
    if points <= MAX_POINTS {
        return Ok(());
    }
    Err(Error::invalid(
        "",
        format!(
            "The grid has at least {points} points, and the limit is {MAX_POINTS}. Split it over \
             several jobs."
        ),
    ))
}

fn resolve_model(model: &mut ModelShape) -> Result<()> {
    if let Some((field, _)) = model.resolve().into_iter().find(|(_, value)| *value == 0) {
        Err(Error::invalid(format!("/model/{field}"), format!("`{field}` must be at least 1.")))
    } else if model.kv_heads > Some(model.heads) {
        Err(Error::invalid("/model/kv_heads", "`kv_heads` must be at most `heads`."))
    } else if model.time_slope.is_some_and(|slope| !(0.0..0.03).contains(&slope)) {
        Err(Error::invalid(
            "/model/time_slope",
            "`time_slope` must be at least 0 and under 0.03, at which the whole time at 32k would \
             be the vocabulary's.",
        ))
    } else {
        Ok(())
    }
}

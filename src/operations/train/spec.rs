//! The settings of `train`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::base::BaseFile;
use super::methods::Parity;
use super::result::TrainResult;
use crate::corpus::Sample;
use crate::error::{Error, Result, check_fraction, check_within};
use crate::name::Name;
use crate::operations::shared::{MixPart, Training, check_mix};
use crate::store::{ObjectId, Store};
use crate::tokenizer::{
    Algorithm, BERT_TOKENS, MAX_PRE_TOKEN_BYTES, MAX_VOCAB_SIZE, Normalizer, PreTokenizer,
    Splitter, Superword, TOKENIZER_FILE, Trainer, check_special_tokens,
};

/// Every substring up to this length is a candidate, so time and memory grow with it.
const MAX_UNIGRAM_TOKEN_BYTES: usize = 256;
const MAX_THINNING: u64 = 1 << 32;

/// Trains a tokenizer, or adapts one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TrainSpec {
    pub algorithm: Algorithm,
    /// The size includes the special tokens and the alphabet. The default is 32,768.
    pub vocab_size: Option<usize>,
    /// The default is `gpt4`.
    pub pre_tokenizer: Option<PreTokenizer>,
    /// They get the first ids. The first is EOS, and the second is pad. The default is
    /// `<|endoftext|>` and `<|pad|>`. With `bert`, its own five come first.
    pub special_tokens: Option<Vec<String>>,
    pub normalizer: Option<Normalizer>,
    /// A pair or substring that occurs less often becomes no token.
    pub min_frequency: u64,
    /// The default is 32 for Unigram, 128 under `identity`, and otherwise 4,096.
    pub max_token_bytes: Option<usize>,
    /// The share of documents that is kept out of training and measured on. 0 trains on all.
    pub holdout: f64,
    /// Picks the holdout and the sample.
    pub seed: u64,
    /// Train on a sample of whole documents, of at most this many bytes.
    pub max_bytes: Option<u64>,
    /// Corpora that share `max_bytes` by weight, in place of the job's `corpus`.
    pub mix: Option<Vec<MixPart>>,
    /// Pre-tokens that occur less often are sampled. The default is 1, or the least that lets the
    /// counts fit in memory.
    pub thinning: Option<u64>,
    /// A BPE tokenizer to extend or prune to `vocab_size`. Its pre-tokenizer, normalizer and
    /// special tokens stay.
    pub base: Option<Name>,
    /// With `base`, change its pattern so that marks, such as vowel signs, stay with their letters.
    /// Text without such marks is cut as before.
    pub keep_marks: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superword: Option<Superword>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parity: Option<Parity>,
}

impl Default for TrainSpec {
    fn default() -> Self {
        Self {
            algorithm: Algorithm::default(),
            vocab_size: None,
            pre_tokenizer: None,
            special_tokens: None,
            normalizer: None,
            min_frequency: 0,
            max_token_bytes: None,
            holdout: 0.01,
            seed: 0,
            max_bytes: None,
            mix: None,
            thinning: None,
            base: None,
            keep_marks: false,
            superword: None,
            parity: None,
        }
    }
}

impl TrainSpec {
    pub(in crate::operations) fn vocab_size(&self) -> usize {
        self.vocab_size.unwrap_or(32_768)
    }

    pub(in crate::operations) fn trainer(&self) -> Trainer {
        let Self { algorithm, normalizer, min_frequency, .. } = *self;
        let pre_tokenizer = self.pre_tokenizer.clone().unwrap_or_default();
        let given = self.special_tokens.clone();
        let special_tokens = if pre_tokenizer == PreTokenizer::Bert {
            let own = BERT_TOKENS.map(|(_, token)| token.to_owned());
            own.iter()
                .cloned()
                .chain(given.into_iter().flatten().filter(|token| !own.contains(token)))
                .collect()
        } else {
            given.unwrap_or_else(|| vec!["<|endoftext|>".into(), "<|pad|>".into()])
        };
        let max_token_bytes = self.max_token_bytes.unwrap_or(match (algorithm, &pre_tokenizer) {
            (Algorithm::Unigram, _) => 32,
            // Without cuts, whole repeated pages would become tokens.
            (_, PreTokenizer::Identity) => 128,
            _ => MAX_PRE_TOKEN_BYTES,
        });
        Trainer {
            algorithm,
            pre_tokenizer,
            normalizer,
            special_tokens,
            min_frequency,
            max_token_bytes,
        }
    }

    /// Describes the training to later operations. It has a `result` once it has ended.
    pub(in crate::operations) fn training(&self, result: Option<&TrainResult>) -> Training {
        let was_measured = result.is_some_and(|result| result.metrics.is_some());
        Training {
            trainer: self.trainer(),
            base: self.base.clone(),
            mix: self.mix.clone(),
            holdout: was_measured.then(|| self.holdout()),
        }
    }

    pub(super) fn holdout(&self) -> Sample {
        Sample::Holdout { fraction: self.holdout, seed: self.seed }
    }

    /// Checks the settings, and fills in the defaults. An error's pointer is relative to them.
    pub(in crate::operations) fn resolve_settings(&mut self) -> Result<()> {
        let trainer = self.trainer();
        let size = self.vocab_size();
        self.check_with_base()?;
        let is_bert = trainer.pre_tokenizer == PreTokenizer::Bert;
        check_special_tokens(self.special_tokens.as_deref().unwrap_or_default(), is_bert)?;
        if is_bert && self.algorithm != Algorithm::Wordpiece {
            return Err(Error::invalid(
                "/pre_tokenizer",
                "`bert` is only for the algorithm `wordpiece`.",
            ));
        } else if !is_bert && self.normalizer == Some(Normalizer::Uncased) {
            return Err(Error::invalid(
                "/normalizer",
                "`uncased` is only for the pre-tokenizer `bert`. Use `lowercase`.",
            ));
        }
        Splitter::new(&trainer.pre_tokenizer).map_err(|error| error.at("/pre_tokenizer/regex"))?;
        let min_size = trainer.min_vocab_size();
        if self.base.is_some() {
            // The smallest size is known only once the base is opened.
            check_within("vocab_size", size, 0..=MAX_VOCAB_SIZE)?;
        } else if !(min_size..=MAX_VOCAB_SIZE).contains(&size) {
            let detail = format!(
                "`vocab_size` is {size}, but must be from {min_size} (the alphabet and the \
                 special tokens) to {MAX_VOCAB_SIZE}."
            );
            return Err(Error::invalid("/vocab_size", detail));
        }
        let limit = if self.algorithm == Algorithm::Unigram {
            MAX_UNIGRAM_TOKEN_BYTES
        } else {
            MAX_PRE_TOKEN_BYTES
        };
        check_within("max_token_bytes", trainer.max_token_bytes, 1..=limit)?;
        self.vocab_size = Some(size);
        self.max_token_bytes = Some(trainer.max_token_bytes);
        if self.base.is_none() {
            self.pre_tokenizer = Some(trainer.pre_tokenizer);
            self.special_tokens = Some(trainer.special_tokens);
        }
        self.resolve_method()?;
        self.check_data()
    }

    fn check_with_base(&self) -> Result<()> {
        let inherited = [
            ("algorithm", self.algorithm != Algorithm::Bpe),
            ("pre_tokenizer", self.pre_tokenizer.is_some()),
            ("special_tokens", self.special_tokens.is_some()),
            ("normalizer", self.normalizer.is_some()),
        ];
        match inherited.into_iter().find(|(_, is_given)| *is_given) {
            _ if self.base.is_none() && self.keep_marks => Err(Error::invalid(
                "/keep_marks",
                "`keep_marks` changes a `base`. For a new tokenizer, the `pre_tokenizer` `o200k` \
                 keeps marks with their letters.",
            )),
            _ if self.base.is_none() => Ok(()),
            Some((field, _)) => Err(Error::invalid(
                format!("/{field}"),
                format!("With `base`, `{field}` is the base's own. Leave it out."),
            )),
            None if self.vocab_size.is_some() => Ok(()),
            None => Err(Error::invalid(
                "/vocab_size",
                "With `base`, give `vocab_size`: more than the base has to extend it, or fewer to \
                 prune it.",
            )),
        }
    }

    pub(super) fn base_file(&self, object: &ObjectId) -> BaseFile {
        BaseFile { path: object.path(TOKENIZER_FILE), keeps_marks: self.keep_marks }
    }

    /// Refuses a base that cannot be brought to `vocab_size`.
    pub(super) fn check_base(&self, store: &Store, object: &ObjectId) -> Result<()> {
        let base = self.base_file(object).open(store)?;
        base.check_size(self.vocab_size()).map_err(|error| error.at("/train/vocab_size"))
    }

    fn check_data(&self) -> Result<()> {
        self.mix.as_ref().map_or(Ok(()), |mix| check_mix("/mix", mix))?;
        if self.max_bytes == Some(0) {
            return Err(Error::invalid("/max_bytes", "The bytes to train on must be at least 1."));
        } else if self.mix.is_some() && self.max_bytes.is_none() {
            return Err(Error::invalid(
                "/max_bytes",
                "A `mix` needs `max_bytes`, the number of bytes that its corpora are to share.",
            ));
        }
        check_within("thinning", self.thinning.unwrap_or(1), 1..=MAX_THINNING)?;
        check_fraction("holdout", self.holdout)
    }
}

//! The settings of `train`.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::corpus::Sample;
use crate::error::{Error, Result, check_within, excerpt};
use crate::name::Name;
use crate::operations::samples::{MixPart, check_mix};
use crate::operations::spec::check_fraction;
use crate::tokenizer::alphabet::unspell;
use crate::tokenizer::{
    Algorithm, BERT_TOKENS, BYTE_LEVEL_PREFIX, Base, MAX_PRE_TOKEN_BYTES, MAX_VOCAB_SIZE,
    Normalizer, PreTokenizer, Splitter, Trainer,
};

const MAX_SPECIAL_TOKENS: usize = 16_384;
const LONGEST_SPECIAL_TOKEN: usize = 256;
/// Every substring up to this length is a candidate, so time and memory grow with it.
const LONGEST_UNIGRAM_TOKEN: usize = 256;
const MAX_THINNING: u64 = 1 << 32;

/// Trains a tokenizer, or adapts one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TrainSpec {
    pub algorithm: Algorithm,
    /// The special tokens and the alphabet included. By default 32,768.
    pub vocab_size: Option<usize>,
    /// By default `gpt4`.
    pub pre_tokenizer: Option<PreTokenizer>,
    /// They get the first ids. The first is EOS, and the second is pad. By default `<|endoftext|>`
    /// and `<|pad|>`. With `bert`, its own five come first.
    pub special_tokens: Option<Vec<String>>,
    pub normalizer: Option<Normalizer>,
    /// A pair or substring that occurs less often becomes no token.
    pub min_frequency: u64,
    /// By default 32 for Unigram, 128 under `identity`, and otherwise 4,096.
    pub max_token_bytes: Option<usize>,
    /// The share of documents that is kept out of training and measured on. 0 trains on all.
    pub holdout: f64,
    /// Picks the holdout and the sample.
    pub seed: u64,
    /// Train on a sample of whole documents, of at most this many bytes.
    pub max_bytes: Option<u64>,
    /// Corpora that share `max_bytes` by weight, in place of the job's `corpus`.
    pub mix: Option<Vec<MixPart>>,
    /// Pre-tokens that occur less often are sampled. By default 1, or the least that memory allows.
    pub thinning: Option<u64>,
    /// A BPE tokenizer to extend or prune to `vocab_size`. Its pre-tokenizer, normalizer and special tokens stay.
    pub base: Option<Name>,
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
        }
    }
}

impl TrainSpec {
    pub(in crate::operations) fn vocab_size(&self) -> usize {
        self.vocab_size.unwrap_or(32_768)
    }

    pub(in crate::operations) fn trainer(&self) -> Trainer {
        let Self { algorithm, normalizer, min_frequency, .. } = *self;
        let (pre_tokenizer, given) =
            (self.pre_tokenizer.clone().unwrap_or_default(), self.special_tokens.clone());
        let special_tokens = if pre_tokenizer == PreTokenizer::Bert {
            let own = BERT_TOKENS.map(|(_, token)| token.to_owned());
            own.iter()
                .cloned()
                .chain(given.into_iter().flatten().filter(|token| !own.contains(token)))
                .collect()
        } else {
            given.unwrap_or_else(|| vec!["<|endoftext|>".into(), "<|pad|>".into()])
        };
        let longest_token = self.max_token_bytes.unwrap_or(match (algorithm, &pre_tokenizer) {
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
            longest_token,
        }
    }

    pub(in crate::operations) fn holdout(&self) -> Sample {
        Sample::Holdout { fraction: self.holdout, seed: self.seed }
    }

    /// Checks the settings, and fills in the defaults. An error's pointer is relative to them.
    pub(in crate::operations) fn resolve(&mut self) -> Result<()> {
        let (trainer, size) = (self.trainer(), self.vocab_size());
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
        let least = trainer.least_vocab_size();
        if self.base.is_some() {
            // The least is known once the base is opened.
            check_within("vocab_size", size, 0..=MAX_VOCAB_SIZE)?;
        } else if !(least..=MAX_VOCAB_SIZE).contains(&size) {
            let detail = format!(
                "`vocab_size` is {size}, but must be from {least} (the alphabet and the special tokens) to {MAX_VOCAB_SIZE}."
            );
            return Err(Error::invalid("/vocab_size", detail));
        }
        let longest = if self.algorithm == Algorithm::Unigram {
            LONGEST_UNIGRAM_TOKEN
        } else {
            MAX_PRE_TOKEN_BYTES
        };
        check_within("max_token_bytes", trainer.longest_token, 1..=longest)?;
        (self.vocab_size, self.max_token_bytes) = (Some(size), Some(trainer.longest_token));
        if self.base.is_none() {
            (self.pre_tokenizer, self.special_tokens) =
                (Some(trainer.pre_tokenizer), Some(trainer.special_tokens));
        }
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
            _ if self.base.is_none() => Ok(()),
            Some((field, _)) => Err(Error::invalid(
                format!("/{field}"),
                format!("With `base`, `{field}` is the base's own. Leave it out."),
            )),
            None if self.vocab_size.is_some() => Ok(()),
            None => Err(Error::invalid(
                "/vocab_size",
                "With `base`, give `vocab_size`: more than the base has to extend it, or fewer to prune it.",
            )),
        }
    }

    /// Opens the base, whose file is `json`, and refuses one that cannot be brought to `vocab_size`.
    pub fn open_base(&self, json: Vec<u8>) -> Result<Base> {
        let base = Base::open(json).map_err(|error| error.at("/train/base"))?;
        base.check_size(self.vocab_size()).map_err(|error| error.at("/train/vocab_size"))?;
        Ok(base)
    }

    fn check_data(&self) -> Result<()> {
        self.mix.as_ref().map_or(Ok(()), |mix| check_mix("/mix", mix))?;
        if self.max_bytes == Some(0) {
            return Err(Error::invalid("/max_bytes", "The bytes to train on must be at least 1."));
        } else if self.mix.is_some() && self.max_bytes.is_none() {
            return Err(Error::invalid(
                "/max_bytes",
                "A `mix` needs the number of bytes that its corpora are to share.",
            ));
        }
        check_within("thinning", self.thinning.unwrap_or(1), 1..=MAX_THINNING)?;
        check_fraction("/holdout", self.holdout)
    }
}

fn check_special_tokens(tokens: &[String], is_bert: bool) -> Result<()> {
    if tokens.len() > MAX_SPECIAL_TOKENS {
        return Err(Error::invalid(
            "/special_tokens",
            format!("List at most {MAX_SPECIAL_TOKENS} special tokens."),
        ));
    }
    let mut seen = HashSet::new();
    for (index, token) in tokens.iter().enumerate() {
        let fault = if !(1..=LONGEST_SPECIAL_TOKEN).contains(&token.len()) {
            format!("must have from 1 to {LONGEST_SPECIAL_TOKEN} bytes")
        } else if !seen.insert(token) {
            "is listed twice".into()
        } else if unspell(token).is_some_and(|bytes| bytes.len() == 1) {
            "is already the token of a byte; choose a longer one".into()
        } else if is_bert && token.strip_prefix("##").unwrap_or(token).chars().count() == 1 {
            "may be in BERT's alphabet of characters; choose a longer one".into()
        } else if token.starts_with(BYTE_LEVEL_PREFIX)
            || token.strip_prefix("##").is_some_and(|rest| rest.chars().all(char::is_alphanumeric))
        {
            "is spelled as WordPiece's inner tokens are".into()
        } else {
            continue;
        };
        let detail = format!("The special token `{}` {fault}.", excerpt(token, 40));
        return Err(Error::invalid(format!("/special_tokens/{index}"), detail));
    }
    Ok(())
}

//! The settings of `train`.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::corpus::Sample;
use crate::error::{Error, Result, excerpt};
use crate::operations::spec::check_fraction;
use crate::tokenizer::alphabet::unspell;
use crate::tokenizer::{LARGEST_VOCABULARY, PreTokenizer, Roles, Splitter};

const MOST_SPECIAL_TOKENS: usize = 16_384;
const LONGEST_SPECIAL_TOKEN: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    /// Byte-level byte-pair encoding.
    #[default]
    Bpe,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TrainSpec {
    pub algorithm: Algorithm,
    /// The special tokens and the 256 bytes included.
    pub vocab_size: usize,
    pub pre_tokenizer: PreTokenizer,
    /// They get the first ids. The first is EOS, and the second is pad.
    pub special_tokens: Vec<String>,
    /// The share of documents that is kept out of training and measured on. 0 trains on all.
    pub holdout: f64,
    /// Picks the holdout.
    pub seed: u64,
}

impl Default for TrainSpec {
    fn default() -> Self {
        Self {
            algorithm: Algorithm::default(),
            vocab_size: 32_768,
            pre_tokenizer: PreTokenizer::default(),
            special_tokens: vec!["<|endoftext|>".into(), "<|pad|>".into()],
            holdout: 0.01,
            seed: 0,
        }
    }
}

impl TrainSpec {
    pub(in crate::operations) fn check(&self) -> Result<()> {
        self.check_special_tokens()?;
        let (size, least) = (self.vocab_size, 256 + self.special_tokens.len());
        if !(least..=LARGEST_VOCABULARY).contains(&size) {
            let detail = format!(
                "`vocab_size` is {size}, but must be from {least} (the 256 bytes and the special tokens) to {LARGEST_VOCABULARY}."
            );
            return Err(Error::invalid("/train/vocab_size", detail));
        }
        Splitter::new(&self.pre_tokenizer)
            .map_err(|error| error.at("/train/pre_tokenizer/regex"))?;
        check_fraction("/train/holdout", self.holdout)
    }

    fn check_special_tokens(&self) -> Result<()> {
        if self.special_tokens.len() > MOST_SPECIAL_TOKENS {
            return Err(Error::invalid(
                "/train/special_tokens",
                format!("List at most {MOST_SPECIAL_TOKENS} special tokens."),
            ));
        }
        let mut seen = HashSet::new();
        for (index, token) in self.special_tokens.iter().enumerate() {
            let fault = if !(1..=LONGEST_SPECIAL_TOKEN).contains(&token.len()) {
                format!("must have from 1 to {LONGEST_SPECIAL_TOKEN} bytes")
            } else if !seen.insert(token) {
                "is listed twice".into()
            } else if unspell(token).is_some_and(|bytes| bytes.len() == 1) {
                "is already the token of a byte; choose a longer one".into()
            } else {
                continue;
            };
            let detail = format!("The special token `{}` {fault}.", excerpt(token, 40));
            return Err(Error::invalid(format!("/train/special_tokens/{index}"), detail));
        }
        Ok(())
    }

    pub(in crate::operations) fn roles(&self) -> Roles {
        let token = |index: usize| self.special_tokens.get(index).cloned();
        Roles { eos_token: token(0), pad_token: token(1), bos_token: None }.or(Roles::default())
    }

    pub(in crate::operations) fn holdout(&self) -> Sample {
        Sample::Holdout { fraction: self.holdout, seed: self.seed }
    }
}

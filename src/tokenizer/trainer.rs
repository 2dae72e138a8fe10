//! What the three algorithms have in common: their settings, their input and their output.

use hashbrown::HashSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::alphabet::{spell, unspell};
use super::save::ModelFile;
use super::split::{Scratch, Sink};
use super::wordpiece::{Alphabet, BertWords};
use super::{Counts, Normalizer, PreTokenizer, Roles, Splitter, bpe, unigram, wordpiece};
use crate::error::Result;

/// How a tokenizer is trained, and how it cuts a pre-token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    /// Byte-pair encoding.
    #[default]
    Bpe,
    Unigram,
    Wordpiece,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Trainer {
    pub algorithm: Algorithm,
    pub pre_tokenizer: PreTokenizer,
    pub normalizer: Option<Normalizer>,
    pub special_tokens: Vec<String>,
    pub min_frequency: u64,
    /// In bytes.
    pub longest_token: usize,
}

pub struct Trained {
    /// The `tokenizer.json`.
    pub json: Vec<u8>,
    /// Smaller than asked for if the text had no more tokens to give.
    pub vocab_size: usize,
}

/// Cuts texts into the pre-tokens that a trainer counts, on one thread.
pub type PreTokens<'a> = Box<dyn FnMut(&str, &mut Sink) -> Result<()> + 'a>;

impl Trainer {
    /// The special tokens and the alphabet.
    pub fn least_vocab_size(&self) -> usize {
        let is_doubled =
            self.algorithm == Algorithm::Wordpiece && self.pre_tokenizer != PreTokenizer::Bert;
        self.special_tokens.len() + if is_doubled { 512 } else { 256 }
    }

    /// The first special token is EOS and the second is pad, but BERT has its own.
    pub fn roles(&self) -> Roles {
        let [eos_token, pad_token] = match self.pre_tokenizer {
            PreTokenizer::Bert => ["[SEP]", "[PAD]"].map(|token| Some(token.into())),
            _ => [0, 1].map(|index| self.special_tokens.get(index).cloned()),
        };
        Roles { eos_token, pad_token, bos_token: None }.or(Roles::default())
    }

    pub fn pre_tokens(&self) -> Result<PreTokens<'static>> {
        let mut split: PreTokens = if self.pre_tokenizer == PreTokenizer::Bert {
            let mut words = BertWords::new(Normalizer::bert(self.normalizer))?;
            Box::new(move |text, sink| words.split(text, sink))
        } else {
            let (splitter, mut scratch) = (Splitter::new(&self.pre_tokenizer)?, Scratch::default());
            Box::new(move |text, sink| splitter.split(text, &mut scratch, sink))
        };
        Ok(match self.normalizer {
            Some(normalizer) => Box::new(move |text, sink| split(&normalizer.apply(text), sink)),
            None => split,
        })
    }

    /// Tells which bytes may become a token. One that spelled a special token would let plain text encode to that.
    pub(super) fn token_filter(&self) -> impl Fn(&[u8]) -> bool {
        let bytes = |token: &String| match self.pre_tokenizer {
            PreTokenizer::Bert => Some(token.clone().into_bytes()),
            _ => unspell(token),
        };
        let reserved: HashSet<_> = self.special_tokens.iter().filter_map(bytes).collect();
        move |token| token.len() <= self.longest_token && !reserved.contains(token)
    }

    /// Emits a tokenizer for each of `vocab_sizes`, which are distinct, with that size. They share
    /// their work, and each is what it would be alone. `progress` gets about the largest size in all.
    pub fn train(
        &self,
        counts: Counts,
        vocab_sizes: &[usize],
        progress: &dyn Fn(u64),
        mut emit: impl FnMut(usize, Trained) -> Result<()>,
    ) -> Result<()> {
        let specials = self.special_tokens.len();
        let sizes = vocab_sizes.iter().map(|size| size - specials).sorted().collect_vec();
        let largest = sizes.last().copied().unwrap_or(0);
        let mut emit = |size: usize, model: ModelFile| emit(size + specials, self.save(model));
        match self.algorithm {
            Algorithm::Bpe => {
                let trained = bpe::train(self, counts, largest, progress)?;
                let tokens = trained.symbols.iter().map(|bytes| spell(bytes)).collect_vec();
                sizes.iter().try_for_each(|&size| {
                    let tokens = &tokens[..size.min(tokens.len())];
                    emit(size, ModelFile::Bpe(tokens, &trained.merges[..tokens.len() - 256]))
                })
            }
            Algorithm::Unigram => {
                unigram::train(self, &counts, &sizes, progress, |size, pieces| {
                    emit(
                        size,
                        ModelFile::Unigram(
                            pieces.iter().map(|(bytes, score)| (spell(bytes), *score)).collect(),
                        ),
                    )
                })
            }
            Algorithm::Wordpiece => {
                let alphabet = |size| match self.pre_tokenizer {
                    PreTokenizer::Bert => Alphabet::of_characters(&counts, size),
                    _ => Alphabet::Bytes,
                };
                let alphabets = sizes.iter().map(|&size| (alphabet(size), size)).collect_vec();
                let runs = alphabets.chunk_by(|a, b| a.0 == b.0).collect_vec();
                for (counts, run) in std::iter::repeat_n(counts, runs.len()).zip(runs) {
                    let (alphabet, largest) = &run[run.len() - 1];
                    let tokens = wordpiece::train(self, alphabet, counts, *largest, progress)?;
                    run.iter().try_for_each(|&(_, size)| {
                        emit(size, ModelFile::Wordpiece(&tokens[..size.min(tokens.len())]))
                    })?;
                }
                Ok(())
            }
        }
    }
}

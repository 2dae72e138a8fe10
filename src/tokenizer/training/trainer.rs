//! The settings, the input and the output that the three algorithms have in common.

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Result;
use crate::tokenizer::alphabet::unspell;
use crate::tokenizer::split::{Scratch, Sink};
use crate::tokenizer::wordpiece::BertWords;
use crate::tokenizer::{Normalizer, PreTokenizer, Roles, Splitter};

/// The algorithm that learns the vocabulary, and that cuts each pre-token into tokens.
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
    /// Caps the length of a token, in bytes.
    pub max_token_bytes: usize,
}

pub struct Trained {
    /// Holds the contents of `tokenizer.json`.
    pub json: Vec<u8>,
    /// This is smaller than was asked for if the text had no more tokens to give.
    pub vocab_size: usize,
}

/// Cuts texts into the pre-tokens that a trainer counts, on one thread.
pub type PreTokens<'a> = Box<dyn FnMut(&str, &mut Sink) -> Result<()> + 'a>;

impl Trainer {
    /// Returns the size of a vocabulary that has only the special tokens and the alphabet.
    pub fn min_vocab_size(&self) -> usize {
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
            let words = BertWords::new(Normalizer::bert(self.normalizer));
            let mut normal = String::new();
            Box::new(move |text, sink| {
                let (normal, spans) = words.split(text, &mut normal);
                sink(normal, &spans.collect::<Vec<_>>())
            })
        } else {
            let splitter = Splitter::new(&self.pre_tokenizer)?;
            let mut scratch = Scratch::default();
            Box::new(move |text, sink| splitter.split(text, &mut scratch, sink))
        };
        Ok(match self.normalizer {
            Some(normalizer) => Box::new(move |text, sink| split(&normalizer.apply(text), sink)),
            None => split,
        })
    }

    /// Returns a test of whether some bytes may become a token. Bytes that spell a special token
    /// may not, or plain text would encode to it.
    pub(in crate::tokenizer) fn token_filter(&self) -> impl Fn(&[u8]) -> bool {
        let bytes = |token: &String| match self.pre_tokenizer {
            PreTokenizer::Bert => Some(token.clone().into_bytes()),
            _ => unspell(token),
        };
        let reserved: HashSet<_> = self.special_tokens.iter().filter_map(bytes).collect();
        move |token| token.len() <= self.max_token_bytes && !reserved.contains(token)
    }
}

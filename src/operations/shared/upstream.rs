//! What an operation inherits from the job and from the operations before it.

use super::inputs::InputRef;
use super::mix::MixPart;
use crate::corpus::Sample;
use crate::error::Error;
use crate::name::{Kind, Name};
use crate::tokenizer::Trainer;

/// Each resource is the latest of its kind: the job's input, or an earlier operation's output.
pub struct Upstream {
    /// Holds one corpus, or the job's `corpora`, or nothing in a job with a mix.
    pub corpora: Vec<InputRef>,
    pub tokenizer: Option<InputRef>,
    pub dataset: Option<InputRef>,
    pub training: Option<Training>,
}

/// What later operations need to know about the job's `train`.
pub struct Training {
    pub trainer: Trainer,
    pub base: Option<Name>,
    pub mix: Option<Vec<MixPart>>,
    /// It is set once training has ended, if any text fell in the holdout.
    pub holdout: Option<Sample>,
}

impl Upstream {
    pub fn replace(&mut self, made: InputRef) {
        match made.kind {
            Kind::Corpus => self.corpora = vec![made],
            Kind::Tokenizer => self.tokenizer = Some(made),
            Kind::Dataset => self.dataset = Some(made),
            // A step names its model.
            Kind::Model => {}
        }
    }

    pub fn training_mix(&self) -> Option<Vec<MixPart>> {
        self.training.as_ref()?.mix.clone()
    }

    /// Makes the error for an `operation` that needs a tokenizer and has none.
    pub fn no_tokenizer(operation: &str) -> Error {
        let detail =
            format!("`{operation}` needs a tokenizer. Name one in `tokenizer`, or add `train`.");
        Error::invalid("/tokenizer", detail)
    }
}

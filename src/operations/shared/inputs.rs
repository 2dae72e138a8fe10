//! The resources that a job reads.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::name::{Kind, Name};
use crate::resource::Pin;

const OUTPUT_POINTER: &str = "/output";

/// A job's inputs, as they were when it was submitted or when they were made.
pub type Inputs = BTreeMap<(Kind, Name), Pin>;

/// A resource that a job reads, and where its spec names it.
#[derive(Clone, Debug, PartialEq)]
pub struct InputRef {
    pub kind: Kind,
    pub name: Name,
    pub pointer: String,
}

pub struct PinnedInput<'a> {
    pub kind: Kind,
    pub name: Name,
    pub pin: &'a Pin,
}

impl InputRef {
    pub fn corpus(name: &Name, pointer: impl Into<String>) -> Self {
        Self { kind: Kind::Corpus, name: name.clone(), pointer: pointer.into() }
    }

    pub fn tokenizer(name: &Name, pointer: impl Into<String>) -> Self {
        Self { kind: Kind::Tokenizer, name: name.clone(), pointer: pointer.into() }
    }

    /// Refers to what an earlier operation of the same job makes.
    pub fn output(kind: Kind, name: &Name) -> Self {
        Self { kind, name: name.clone(), pointer: OUTPUT_POINTER.into() }
    }

    pub fn is_output(&self) -> bool {
        self.pointer == OUTPUT_POINTER
    }

    pub fn pinned(self, inputs: &Inputs) -> Result<PinnedInput<'_>> {
        let Self { kind, name, .. } = self;
        match inputs.get(&(kind, name.clone())) {
            Some(pin) => Ok(PinnedInput { kind, name, pin }),
            None => Err(Error::internal(format!("The {kind} `{name}` was never pinned."))),
        }
    }
}

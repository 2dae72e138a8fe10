//! The resources that a job reads.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::error::{Error, Result};
use crate::name::{Kind, Name};
use crate::resource::Pin;
use crate::store::ObjectId;

const OUTPUT_POINTER: &str = "/output";
const LIST_POINTER: &str = "/corpora";
const MAX_CORPORA: usize = 256;

/// A job's inputs, as they were when it was submitted or when they were made.
pub type Inputs = BTreeMap<(Kind, Name), Pin>;

/// The object of each model that an operation names.
pub type NamedModels = BTreeMap<Name, ObjectId>;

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

    pub fn model(name: &Name, pointer: impl Into<String>) -> Self {
        Self { kind: Kind::Model, name: name.clone(), pointer: pointer.into() }
    }

    /// Refers to what an earlier operation of the same job makes.
    pub fn output(kind: Kind, name: &Name) -> Self {
        Self { kind, name: name.clone(), pointer: OUTPUT_POINTER.into() }
    }

    pub fn is_output(&self) -> bool {
        self.pointer == OUTPUT_POINTER
    }

    /// Returns whether it is one of a job's `corpora`.
    pub fn is_listed(&self) -> bool {
        self.pointer.starts_with(LIST_POINTER)
    }

    pub fn pinned(self, inputs: &Inputs) -> Result<PinnedInput<'_>> {
        let Self { kind, name, .. } = self;
        match inputs.get(&(kind, name.clone())) {
            Some(pin) => Ok(PinnedInput { kind, name, pin }),
            None => Err(Error::internal(format!("The {kind} `{name}` was never pinned."))),
        }
    }
}

/// Returns the input of a request that has `corpus` or `corpora`. It is empty if it has neither.
pub fn input_corpora(corpus: Option<&Name>, corpora: Option<&[Name]>) -> Result<Vec<InputRef>> {
    let Some(corpora) = corpora else {
        return Ok(Vec::from_iter(corpus.map(|name| InputRef::corpus(name, "/corpus"))));
    };
    let detail = if corpus.is_some() {
        "Give `corpus` or `corpora`, not both.".into()
    } else if !(1..=MAX_CORPORA).contains(&corpora.len()) {
        format!("List from 1 to {MAX_CORPORA} corpora in `corpora`.")
    } else if let Some(name) = corpora.iter().duplicates().next() {
        format!("`{name}` is listed twice in `corpora`.")
    } else {
        let listed = |(index, name)| InputRef::corpus(name, format!("{LIST_POINTER}/{index}"));
        return Ok(corpora.iter().enumerate().map(listed).collect());
    };
    Err(Error::invalid(LIST_POINTER, detail))
}

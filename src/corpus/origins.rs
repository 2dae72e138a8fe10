//! Several corpora that are read as one, and the way back from a position to the corpus it is in.

use serde::{Deserialize, Serialize};

use super::Corpus;
use crate::name::Name;

/// Lists each corpus with the position of its first document in the whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Origins(pub Vec<(Name, u64)>);

impl Origins {
    /// Returns the index of the corpus that holds the document at `position`.
    pub fn index_of(&self, position: u64) -> usize {
        self.0.partition_point(|(_, start)| *start <= position) - 1
    }

    /// Returns the corpus that holds the document at `position`, and its position in that corpus.
    pub fn locate(&self, position: u64) -> (&Name, u64) {
        let (name, start) = &self.0[self.index_of(position)];
        (name, position - start)
    }

    pub fn start_of(&self, corpus: &Name) -> Option<u64> {
        self.0.iter().find(|(name, _)| name == corpus).map(|(_, start)| *start)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Concatenation {
    pub corpus: Corpus,
    pub origins: Origins,
    /// It is true if each document is read with the field `source_corpus`.
    pub is_labelled: bool,
}

impl Concatenation {
    pub fn new(parts: impl IntoIterator<Item = (Name, Corpus)>, is_labelled: bool) -> Self {
        let mut whole = Self { is_labelled, ..Self::default() };
        for (name, part) in parts {
            whole.origins.0.push((name.clone(), whole.corpus.end()));
            whole.corpus.append(part, is_labelled.then_some(name));
        }
        whole
    }
}

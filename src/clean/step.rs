//! What a cleaning step must provide.

use serde::{Deserialize, Serialize};

use crate::error::Result;

/// The two kinds of step.
pub enum Runner<'a> {
    Document(&'a dyn DocumentStep),
    Corpus(&'a dyn CorpusStep),
}

/// A step that judges each document by itself.
pub trait DocumentStep {
    fn apply(&self, text: &str) -> Verdict;
}

pub enum Verdict {
    Keep,
    /// Keep it with this text, which differs from the old.
    Change(String),
    Remove(Rejection),
}

/// Why a document goes.
pub struct Rejection {
    pub reason: &'static str,
    /// What was measured, and the limit that it broke.
    pub value: Option<f64>,
    pub limit: Option<f64>,
}

/// A step that compares documents with one another, by a small key for each.
pub trait CorpusStep {
    fn key(&self, text: &str) -> Vec<u8>;

    /// The documents to remove, in order of position.
    fn duplicates(&self, keys: &Keys) -> Result<Vec<Duplicate>>;
}

/// Streams the key of every document that is left, in order of position, each time that it is called.
pub type Keys<'a> = dyn Fn(&mut dyn FnMut(Keyed)) -> Result<()> + 'a;

#[derive(Serialize, Deserialize)]
pub struct Keyed {
    pub position: u64,
    pub id: String,
    pub key: Vec<u8>,
}

/// A document that goes, and the kept one that it copies.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Duplicate {
    pub position: u64,
    pub original_position: u64,
    pub original_id: String,
    pub similarity: f64,
}

//! The traits that a cleaning step implements, and the helpers for writing one.

use super::dedup::{ExactDedup, NearDedup, ShingleUnit};
use super::overlap::Decontaminate;
use super::{Models, Page};
use crate::error::{Error, Result};
use crate::memory::TextCost;
use crate::name::Name;

/// A step's settings, as the spec gives them.
pub trait Settings {
    /// Checks what the settings' types cannot. The error's pointer is relative to the settings.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Fills in the defaults that follow from other settings.
    fn fill_in(&mut self) {}

    /// Returns the function that judges each document by itself. `index` is the step's place in its
    /// job.
    fn judge<'a>(&'a self, _models: &'a Models, _index: usize) -> Option<Judge<'a>> {
        None
    }

    /// Returns what the step does to the metadata of a document that reaches it.
    fn edit_metadata(&self, _meta: &str) -> MetadataEdit {
        MetadataEdit::default()
    }

    /// Returns the comparison that the step makes. A step has either a comparison or a judge.
    fn comparison(&self) -> Option<Comparison<'_>> {
        None
    }

    /// Returns the other corpora that the step reads, each with the JSON pointer that names it.
    fn corpora(&self) -> Vec<(&'static str, &Name)> {
        self.comparison()
            .and_then(Comparison::against)
            .map(|name| ("/against", name))
            .into_iter()
            .collect()
    }
}

/// Most steps need nothing but their settings.
impl<S: DocumentStep> Settings for S {
    fn check(&self) -> Result<()> {
        self.check_settings()
    }

    fn fill_in(&mut self) {
        self.fill_in_settings();
    }

    fn judge<'a>(&'a self, _: &'a Models, _: usize) -> Option<Judge<'a>> {
        Some(Box::new(|page| Ok(self.apply(page))))
    }

    fn edit_metadata(&self, meta: &str) -> MetadataEdit {
        self.apply_to_metadata(meta)
    }
}

pub type Judge<'a> = Box<dyn Fn(&Page) -> Result<Verdict> + 'a>;

/// A step that compares documents with others.
#[derive(Clone, Copy)]
pub enum Comparison<'a> {
    Exact(&'a ExactDedup),
    Near(&'a NearDedup),
    Overlap(&'a Decontaminate),
}

impl<'a> Comparison<'a> {
    pub fn against(self) -> Option<&'a Name> {
        match self {
            Self::Exact(step) => step.against.as_ref(),
            Self::Near(step) => step.against.as_ref(),
            Self::Overlap(step) => Some(&step.against),
        }
    }

    pub fn memory_cost(self) -> TextCost {
        match self {
            Self::Near(step) if step.shingle_unit == ShingleUnit::Character => TextCost::new(30, 0),
            Self::Near(_) => TextCost::new(5, 10),
            Self::Exact(_) | Self::Overlap(_) => TextCost::new(5, 0),
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Exact(_) => "duplicate",
            Self::Near(_) => "near_duplicate",
            Self::Overlap(_) => "benchmark_overlap",
        }
    }
}

/// A step that judges each document by itself.
pub trait DocumentStep: Sync {
    fn check_settings(&self) -> Result<()> {
        Ok(())
    }

    fn fill_in_settings(&mut self) {}

    fn apply(&self, page: &Page) -> Verdict;

    fn apply_to_metadata(&self, _meta: &str) -> MetadataEdit {
        MetadataEdit::default()
    }
}

#[derive(Default)]
pub struct MetadataEdit {
    /// Holds the new JSON, if it differs.
    pub changed: Option<String>,
    /// These fields hold personal data that the step was not asked to mask.
    pub unmasked_fields: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Keep,
    /// Keeps the document with this text, which differs from the old one.
    Change(String),
    /// Keeps the document, and sets these metadata fields.
    Annotate(Vec<(String, serde_json::Value)>),
    Remove(Rejection),
}

impl Verdict {
    /// Keeps the document with the text `new`, which may be the `old` one.
    pub fn rewrite(old: &str, new: impl AsRef<str> + Into<String>) -> Self {
        if new.as_ref() == old { Self::Keep } else { Self::Change(new.into()) }
    }
}

/// Turns the result of a filter's rules into a verdict. The first rule that fails gives the reason.
impl From<Result<(), Rejection>> for Verdict {
    fn from(rules: Result<(), Rejection>) -> Self {
        rules.map_or_else(Self::Remove, |()| Self::Keep)
    }
}

/// The reason that a document is removed.
#[derive(Debug, PartialEq)]
pub struct Rejection {
    pub reason: String,
    /// The value that was measured against `limit`.
    pub value: Option<f64>,
    pub limit: Option<f64>,
}

impl Rejection {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), value: None, limit: None }
    }

    pub fn measured(reason: impl Into<String>, value: f64, limit: f64) -> Self {
        Self { reason: reason.into(), value: Some(value), limit: Some(limit) }
    }
}

pub fn at_most(reason: &str, value: f64, limit: impl Into<f64>) -> Result<(), Rejection> {
    let limit = limit.into();
    if value > limit { Err(Rejection::measured(reason, value, limit)) } else { Ok(()) }
}

pub fn at_least(reason: &str, value: f64, limit: impl Into<f64>) -> Result<(), Rejection> {
    let limit = limit.into();
    if value < limit { Err(Rejection::measured(reason, value, limit)) } else { Ok(()) }
}

/// Compiles a pattern that is written in our source, and so cannot be invalid.
pub fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("the tests use it")
}

/// Divides `part` by `whole`, and returns zero if `whole` is zero.
pub fn ratio(part: usize, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

/// Checks that the setting `min_NAME` is not over `max_NAME`.
pub fn check_range(name: &str, min: impl Into<f64>, max: impl Into<f64>) -> Result<()> {
    let min = min.into();
    let max = max.into();
    if (0.0..=max).contains(&min) {
        return Ok(());
    }
    Err(Error::invalid(
        format!("/min_{name}"),
        format!("`min_{name}` is {min}, but must be from 0 to `max_{name}`, which is {max}."),
    ))
}

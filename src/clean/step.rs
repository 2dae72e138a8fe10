//! What a cleaning step must provide.

use super::dedup::{ExactDedup, NearDedup};
use super::overlap::Decontaminate;
use super::{Models, Page};
use crate::error::{Error, Result};
use crate::name::Name;

/// A step's settings, as the spec gives them.
pub trait Settings {
    /// What the settings' types cannot check. The error's pointer is relative to them.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Fills in the defaults that follow from other settings.
    fn fill_in(&mut self) {}

    /// What judges each document by itself. `index` is the step's place in its job.
    fn judge<'a>(&'a self, _models: &'a Models, _index: usize) -> Option<Judge<'a>> {
        None
    }

    /// A step has either this or a judge.
    fn comparison(&self) -> Option<Comparison<'_>> {
        None
    }

    /// The other corpora that it reads, each with its pointer.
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

    fn judge<'a>(&'a self, _: &'a Models, _: usize) -> Option<Judge<'a>> {
        Some(Box::new(|page| Ok(self.apply(page))))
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

    fn apply(&self, page: &Page) -> Verdict;
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Keep,
    /// Keep it with this text, which differs from the old.
    Change(String),
    /// Keep it, with these metadata fields set.
    Annotate(Vec<(String, serde_json::Value)>),
    Remove(Rejection),
}

impl Verdict {
    /// Keeps the document with the text `new`, which may be the `old` one.
    pub fn rewrite(old: &str, new: impl AsRef<str> + Into<String>) -> Self {
        if new.as_ref() == old { Self::Keep } else { Self::Change(new.into()) }
    }
}

/// The verdict of a filter's rules, of which the first that fails gives the reason.
impl From<Result<(), Rejection>> for Verdict {
    fn from(rules: Result<(), Rejection>) -> Self {
        rules.map_or_else(Self::Remove, |()| Self::Keep)
    }
}

/// Why a document goes.
#[derive(Debug, PartialEq)]
pub struct Rejection {
    pub reason: String,
    /// What was measured, and the limit that it broke.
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

/// For a pattern of our own.
pub fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("the tests use it")
}

/// Zero where there is no whole.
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

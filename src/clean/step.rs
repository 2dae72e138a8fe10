//! The traits that a cleaning step implements, and the helpers for writing one.

use super::{Against, Models, Page, Step, StepTally, Verdict};
use crate::error::{Error, Result};
use crate::expression::Expression;
use crate::models::ModelInfo;
use crate::name::Name;

/// A step's settings, as the spec gives them.
pub trait Settings {
    /// Checks what the settings' types cannot. The error's pointer is relative to the settings.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Fills in the defaults that follow from other settings.
    fn fill_in(&mut self) {}

    /// Returns whether the step must see every document before it can judge one. Such a step has
    /// its phases in `operations::clean::corpus_steps`, and no `judge`.
    fn needs_whole_corpus(&self) -> bool {
        false
    }

    /// Returns the function that judges each batch of one task's documents.
    fn judge<'a>(&'a self, _context: StepContext<'a>) -> Judge<'a> {
        Box::new(|_, _| Err(Error::internal("This step needs the whole corpus.")))
    }

    fn expressions(&self) -> Vec<&Expression> {
        Vec::new()
    }

    /// Returns the fields that the step expects documents to have.
    fn named_fields(&self) -> Vec<&str> {
        self.expressions().into_iter().flat_map(Expression::fields).collect()
    }

    /// Returns whether the step can remove a document, if only by leaving it blank.
    fn can_remove(&self) -> bool {
        true
    }

    fn model(&self) -> Option<&Name> {
        None
    }

    /// Checks the settings against the step's `model`.
    fn check_model(&self, _: &ModelInfo) -> Result<()> {
        Ok(())
    }

    /// Returns the other corpora with which the step compares documents.
    fn against(&self) -> Option<&Against> {
        None
    }

    /// Returns all the other corpora that the step reads, each with the JSON pointer that names it.
    fn corpora(&self) -> Vec<(String, &Name)> {
        self.against().map(|against| against.with_pointers("against")).unwrap_or_default()
    }
}

/// Gives a verdict for each page of a batch, in order. It may add remarks to the step's tally.
pub type Judge<'a> = Box<dyn FnMut(&[Page], &mut StepTally) -> Result<Vec<Verdict>> + 'a>;

/// Makes a judge of a function that looks at one page at a time.
pub fn page_by_page<'a>(mut judge: impl FnMut(&Page) -> Result<Verdict> + 'a) -> Judge<'a> {
    Box::new(move |pages, _| pages.iter().map(&mut judge).collect())
}

/// What a step knows of its job.
#[derive(Clone, Copy)]
pub struct StepContext<'a> {
    pub steps: &'a [Step],
    /// The step's place among the `steps`.
    pub index: usize,
    pub models: &'a Models,
    /// How many documents the job reads.
    pub documents: u64,
}

/// A step that needs nothing but its settings to judge a document.
pub trait DocumentStep: Sync {
    fn check_settings(&self) -> Result<()> {
        Ok(())
    }

    fn fill_in_settings(&mut self) {}

    fn apply(&self, page: &Page) -> Verdict;
}

impl<S: DocumentStep> Settings for S {
    fn check(&self) -> Result<()> {
        self.check_settings()
    }

    fn fill_in(&mut self) {
        self.fill_in_settings();
    }

    fn judge<'a>(&'a self, _: StepContext<'a>) -> Judge<'a> {
        page_by_page(|page| Ok(self.apply(page)))
    }
}

/// Compiles a pattern that is written in our source, and so cannot be invalid.
pub fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("the tests use it")
}

/// Checks that exactly one of the settings is given. Each comes with whether it is.
pub fn check_one_of(settings: &[(&str, bool)]) -> Result<()> {
    let given: Vec<_> = settings.iter().filter(|(_, is_given)| *is_given).collect();
    let pointer = match given[..] {
        [_] => return Ok(()),
        [] => String::new(),
        [.., (last, _)] => format!("/{last}"),
    };
    let names: Vec<_> = settings.iter().map(|(name, _)| *name).collect();
    Err(Error::invalid(pointer, format!("Give exactly one of `{}`.", names.join("`, `"))))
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

//! Runs steps over documents.
//!
//! Steps that judge one document at a time run in the same pass over the corpus. A step that
//! compares documents ends the pass, and its verdicts open the next. Between passes only each
//! document's outcome is written, so unchanged text is copied once, at the end.

use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::document_ref::MAX_EXCERPT_CHARS;
use super::gibberish::Specimens;
use super::{
    DocumentRef, Judge, Models, Page, Redactor, Rejection, Removal, Step, StepTally, Verdict,
};
use crate::corpus::{Document, Fields};
use crate::error::{Result, excerpt};

/// What has become of a document so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    text: Option<String>,
    meta: Option<String>,
    pub removal: Option<Box<Removal>>,
}

impl Outcome {
    /// Returns the document with the changes so far, unless it was removed.
    pub fn of<'a>(&'a self, original: Document<'a>) -> Option<Document<'a>> {
        let text = self.text.as_deref().unwrap_or(original.text);
        let meta = self.meta.as_deref().unwrap_or(original.meta);
        self.removal.is_none().then_some(Document { id: original.id, text, meta })
    }
}

/// A document before and after a step, quoted around the first place where the step changed it.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub position: u64,
    pub id: String,
    pub step: String,
    pub before: String,
    pub after: String,
}

/// A document that a comparison has marked for removal, and the one that it duplicates.
#[derive(Serialize, Deserialize)]
pub struct Duplicate {
    pub position: u64,
    pub of: DocumentRef,
    pub similarity: f64,
}

/// Returns the steps of each pass, and the comparing step that follows every pass but the last.
pub fn passes(steps: &[Step]) -> Vec<(Range<usize>, Option<usize>)> {
    let comparing = steps.iter().positions(|step| step.settings().comparison().is_some());
    let pass = |start: &mut usize, next: Option<usize>| {
        let end = next.unwrap_or(steps.len());
        Some((std::mem::replace(start, end + 1)..end, next))
    };
    comparing.map(Some).chain([None]).scan(0, pass).collect()
}

/// One pass over documents.
pub struct Pass<'a> {
    steps: &'a [Step],
    /// The index of the pass's first step.
    first: usize,
    judges: Vec<Judge<'a>>,
    redactor: Redactor,
    /// Holds a tally for each step of the whole job, not only for those of this pass.
    pub tallies: Vec<StepTally>,
    pub specimens: Specimens,
    /// Caps how many of each step's changes are kept in `changes`.
    pub examples_wanted: u64,
    pub changes: Vec<Change>,
}

impl<'a> Pass<'a> {
    /// Prepares the steps in `range`, which must be one that [`passes`] gave.
    pub fn new(steps: &'a [Step], range: Range<usize>, models: &'a Models) -> Self {
        let judge = |index: usize| {
            steps[index].settings().judge(models, index).expect("it compares nothing")
        };
        Self {
            steps,
            first: range.start,
            judges: range.map(judge).collect(),
            redactor: Redactor::new(steps),
            tallies: StepTally::for_steps(steps),
            specimens: Specimens::default(),
            examples_wanted: 0,
            changes: Vec::new(),
        }
    }

    /// Carries out a verdict of the step just before this pass.
    pub fn remove_duplicate(
        &mut self,
        duplicate: Duplicate,
        original: Document,
        outcome: &mut Outcome,
    ) {
        let comparison = self.steps[self.first - 1].settings().comparison();
        let why = Rejection::new(comparison.expect("such a step ends each pass").reason());
        let document = outcome.of(original).unwrap_or(original);
        let mut removal = self.remove(self.first - 1, why, duplicate.position, original, document);
        removal.duplicate_of = Some(duplicate.of);
        removal.similarity = Some(duplicate.similarity);
        *outcome = Outcome { removal: Some(removal), ..Outcome::default() };
    }

    /// Runs the pass's steps on one document, and updates its outcome.
    pub fn run(&mut self, position: u64, original: Document, outcome: &mut Outcome) -> Result<()> {
        let mut steps = self.first..self.first + self.judges.len();
        // Each iteration lasts until a step changes the text, so its steps reuse one page's scans.
        while let Some(document) = outcome.of(original).filter(|_| !steps.is_empty()) {
            let page = Page::new(document.text);
            let mut meta = None;
            let mut text = None;
            let mut removal = None;
            for index in steps.by_ref() {
                let verdict = self.judges[index - self.first](&page)?;
                if self.steps[index].embeds() {
                    let flagged = matches!(verdict, Verdict::Remove(_));
                    let text = || self.redactor.redact_document(original.text, document.text);
                    self.specimens.offer(position, document.id, text, flagged);
                }
                let current_meta = meta.as_deref().unwrap_or(document.meta);
                let edit = self.steps[index].settings().edit_metadata(current_meta);
                let tally = &mut self.tallies[index];
                edit.unmasked_fields.iter().for_each(|field| tally.count_unmasked(field, 1));
                tally.changed += u64::from(edit.changed.is_some() && verdict == Verdict::Keep);
                meta = edit.changed.or(meta);
                match verdict {
                    Verdict::Keep => continue,
                    Verdict::Annotate(fields) => {
                        meta = Some(annotated(meta.as_deref().unwrap_or(document.meta), fields)?);
                        continue;
                    }
                    Verdict::Change(new) if new.trim().is_empty() => {
                        removal = Some(self.remove(
                            index,
                            Rejection::new("empty"),
                            position,
                            original,
                            document,
                        ))
                    }
                    Verdict::Change(new) => {
                        text = Some(self.change(index, new, position, document))
                    }
                    Verdict::Remove(why) => {
                        removal = Some(self.remove(index, why, position, original, document))
                    }
                }
                break;
            }
            *outcome = match removal {
                Some(_) => Outcome { removal, ..Outcome::default() },
                None => Outcome {
                    text: text.or(outcome.text.take()),
                    meta: meta.or(outcome.meta.take()),
                    removal,
                },
            };
        }
        Ok(())
    }

    fn change(&mut self, step: usize, new: String, position: u64, document: Document) -> String {
        self.tallies[step].changed += 1;
        let name = &self.tallies[step].step;
        let examples = self.changes.iter().filter(|change| change.step == *name).count();
        if (examples as u64) < self.examples_wanted {
            // Only the step that masks shows what it has masked.
            let [old, new] = [document.text, &new].map(|text| match self.steps[step] {
                Step::Pii(_) => text.into(),
                _ => self.redactor.redact(text),
            });
            let same = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
            let start = new.floor_char_boundary(same.saturating_sub(MAX_EXCERPT_CHARS / 3));
            let [before, after] = [old, new].map(|text| excerpt(&text[start..], MAX_EXCERPT_CHARS));
            self.changes.push(Change {
                position,
                id: document.id.to_owned(),
                step: self.tallies[step].step.clone(),
                before,
                after,
            });
        }
        new
    }

    /// Counts a removal and makes its ledger entry.
    fn remove(
        &mut self,
        step: usize,
        Rejection { reason, value, limit }: Rejection,
        position: u64,
        original: Document,
        document: Document,
    ) -> Box<Removal> {
        let tally = &mut self.tallies[step];
        tally.removed += 1;
        *tally.reasons.entry(reason.clone()).or_default() += 1;
        let id = document.id.to_owned();
        let step = tally.step.clone();
        let text = self.redactor.redact_document(original.text, document.text);
        let excerpt = excerpt(&text, MAX_EXCERPT_CHARS);
        Box::new(Removal {
            position,
            id,
            step,
            reason,
            value,
            limit,
            duplicate_of: None,
            similarity: None,
            excerpt,
        })
    }
}

/// Returns `meta` with `fields` set. A field of the same name that came with the document becomes
/// `source_NAME`.
fn annotated(meta: &str, fields: Vec<(String, serde_json::Value)>) -> Result<String> {
    let mut meta = Fields::parse(meta)?;
    for (key, value) in fields {
        meta.move_aside(&key);
        meta.0.push((key.into(), value.to_string().into()));
    }
    Ok(meta.to_json())
}

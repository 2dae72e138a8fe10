//! Runs steps over documents.
//!
//! Steps that judge one document at a time share a pass over the corpus. A step that compares
//! documents ends the pass, and its verdicts open the next. Between passes only each document's
//! fate is written, so unchanged text is copied once, at the end.

use std::iter::Peekable;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::gibberish::Specimens;
use super::{
    DocumentRef, Duplicate, Keyed, Keys, Models, Page, Rejection, Removal, Runner, Step, StepTally,
    Verdict,
};
use crate::corpus::{Document, Fields};
use crate::error::{Error, Result, excerpt};
use crate::name::Name;

pub const EXCERPT_CHARACTERS: usize = 200;

/// What has become of a document so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fate {
    text: Option<String>,
    meta: Option<String>,
    pub removal: Option<Box<Removal>>,
}

impl Fate {
    /// The document as it is by now, unless it was removed.
    pub fn of<'a>(&'a self, original: Document<'a>) -> Option<Document<'a>> {
        let (text, meta) = (
            self.text.as_deref().unwrap_or(original.text),
            self.meta.as_deref().unwrap_or(original.meta),
        );
        self.removal.is_none().then_some(Document { id: original.id, text, meta })
    }
}

/// What a step did to a document, around the first place where it did anything.
#[derive(Serialize, ToSchema)]
pub struct Change {
    pub position: u64,
    pub id: String,
    pub step: &'static str,
    pub before: String,
    pub after: String,
}

/// A job's steps, ready to run. Threads share it.
pub struct Pipeline<'a> {
    corpus: &'a Name,
    steps: &'a [Step],
    runners: Vec<Runner<'a>>,
}

impl<'a> Pipeline<'a> {
    pub fn new(corpus: &'a Name, steps: &'a [Step], models: &'a Models) -> Result<Self> {
        let runners =
            steps.iter().enumerate().map(|(index, step)| step.settings().runner(models, index));
        Ok(Self { corpus, steps, runners: runners.collect::<Result<_>>()? })
    }

    /// The steps of each pass. Every pass but the last ends with a step that compares documents.
    pub fn passes(&self) -> Vec<Range<usize>> {
        let comparing = self
            .runners
            .iter()
            .enumerate()
            .filter(|(_, runner)| matches!(runner, Runner::Corpus(_)));
        let ends = comparing.map(|(index, _)| index + 1).chain([self.steps.len()]);
        ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end)).collect()
    }

    /// Has the step at `index` compare the keys that the pass before gave.
    pub fn duplicates(&self, index: usize, keys: &Keys) -> Result<Vec<Duplicate>> {
        match &self.runners[index] {
            Runner::Corpus(step) => step.duplicates(keys),
            Runner::Document(_) => Err(Error::internal("The step compares nothing.")),
        }
    }

    /// Begins a pass. `duplicates` are those that the step just before `range` found among its documents.
    pub fn pass(&'a self, range: Range<usize>, duplicates: Vec<Duplicate>) -> Pass<'a> {
        let (tallies, duplicates) =
            (self.steps.iter().map(StepTally::new).collect(), duplicates.into_iter().peekable());
        Pass {
            pipeline: self,
            range,
            duplicates,
            tallies,
            specimens: Specimens::default(),
            examples_wanted: 0,
            changes: Vec::new(),
        }
    }
}

/// One pass over documents, in order of position.
pub struct Pass<'a> {
    pipeline: &'a Pipeline<'a>,
    range: Range<usize>,
    duplicates: Peekable<std::vec::IntoIter<Duplicate>>,
    /// One for each step of the whole job.
    pub tallies: Vec<StepTally>,
    pub specimens: Specimens,
    /// How many of each step's changes to keep in `changes`.
    pub examples_wanted: u64,
    pub changes: Vec<Change>,
}

impl Pass<'_> {
    /// Updates the fate of one document. Returns its key for the pass's last step, if that wants one.
    pub fn run(
        &mut self,
        position: u64,
        original: Document,
        fate: &mut Fate,
    ) -> Result<Option<Keyed>> {
        if let Some(duplicate) = self.duplicates.next_if(|duplicate| duplicate.position == position)
        {
            let mut removal = self.remove(
                self.range.start - 1,
                Rejection::new("duplicate"),
                position,
                fate.of(original).unwrap_or(original),
            );
            let (corpus, id) = (self.pipeline.corpus.clone(), duplicate.original_id);
            removal.duplicate_of =
                Some(DocumentRef { corpus, position: duplicate.original_position, id });
            removal.similarity = Some(duplicate.similarity);
            *fate = Fate { removal: Some(removal), ..Fate::default() };
        }
        let mut steps = self.range.clone();
        // Each turn lasts for as long as the text stays the same, and so shares its scans.
        while let Some(document) = fate.of(original).filter(|_| !steps.is_empty()) {
            let (page, mut meta, mut text, mut removal) =
                (Page::new(document.text), None, None, None);
            for index in steps.by_ref() {
                let verdict = match &self.pipeline.runners[index] {
                    Runner::Document(judge) => judge(&page)?,
                    Runner::Corpus(step) => {
                        let keyed = Keyed {
                            position,
                            id: document.id.to_owned(),
                            key: step.key(document.text),
                        };
                        fate.meta = meta.or(fate.meta.take());
                        return Ok(Some(keyed));
                    }
                };
                if self.pipeline.steps[index].embeds() {
                    self.specimens.offer(position, document, matches!(verdict, Verdict::Remove(_)));
                }
                match verdict {
                    Verdict::Keep => continue,
                    Verdict::Annotate(fields) => {
                        meta = Some(annotated(meta.as_deref().unwrap_or(document.meta), fields)?);
                        continue;
                    }
                    Verdict::Change(new) if new.trim().is_empty() => {
                        removal =
                            Some(self.remove(index, Rejection::new("empty"), position, document))
                    }
                    Verdict::Change(new) => {
                        text = Some(self.change(index, new, position, document))
                    }
                    Verdict::Remove(why) => {
                        removal = Some(self.remove(index, why, position, document))
                    }
                }
                break;
            }
            *fate = match removal {
                Some(_) => Fate { removal, ..Fate::default() },
                None => Fate {
                    text: text.or(fate.text.take()),
                    meta: meta.or(fate.meta.take()),
                    removal,
                },
            };
        }
        Ok(None)
    }

    fn change(&mut self, step: usize, new: String, position: u64, document: Document) -> String {
        self.tallies[step].changed += 1;
        if self.tallies[step].changed <= self.examples_wanted {
            let same =
                document.text.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
            let start = new.floor_char_boundary(same.saturating_sub(EXCERPT_CHARACTERS / 3));
            let [before, after] =
                [document.text, &new].map(|text| excerpt(&text[start..], EXCERPT_CHARACTERS));
            self.changes.push(Change {
                position,
                id: document.id.to_owned(),
                step: self.pipeline.steps[step].name(),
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
        document: Document,
    ) -> Box<Removal> {
        let tally = &mut self.tallies[step];
        tally.removed += 1;
        *tally.reasons.entry(reason.clone()).or_default() += 1;
        let (id, step, excerpt) = (
            document.id.to_owned(),
            tally.step.clone(),
            excerpt(document.text, EXCERPT_CHARACTERS),
        );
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

/// `meta` with `fields` set. A field of the same name that came with the document becomes `source_NAME`.
fn annotated(meta: &str, fields: Vec<(String, serde_json::Value)>) -> Result<String> {
    let mut meta = Fields::parse(meta)?;
    for (key, value) in fields {
        meta.move_aside(&key);
        meta.0.push((key.into(), value.to_string().into()));
    }
    Ok(meta.to_json())
}

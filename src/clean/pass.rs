//! Runs steps over a shard.
//!
//! Steps that judge one document at a time share a pass over the corpus. A step that compares
//! documents ends the pass, and its verdicts open the next. Between passes only each document's
//! fate is written, so unchanged text is copied once, at the end.

use std::iter::Peekable;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{DocumentRef, Duplicate, Keyed, Removal, Runner, Step, StepTally, Verdict};
use crate::corpus::{Document, Documents};
use crate::error::excerpt;
use crate::name::Name;

const EXCERPT_CHARACTERS: usize = 200;

/// What has become of a document so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Fate {
    #[default]
    Unchanged,
    Changed(String),
    Removed(Box<Removal>),
}

impl Fate {
    /// The document's text by now, unless it was removed.
    pub fn text<'a>(&'a self, document: Document<'a>) -> Option<&'a str> {
        match self {
            Self::Unchanged => Some(document.text),
            Self::Changed(text) => Some(text),
            Self::Removed(_) => None,
        }
    }
}

/// The steps of each pass. Every pass but the last ends with a step that compares documents.
pub fn passes(steps: &[Step]) -> Vec<Range<usize>> {
    let compares = |index: &usize| matches!(steps[*index].runner(), Runner::Corpus(_));
    let ends = (0..steps.len()).filter(compares).map(|index| index + 1).chain([steps.len()]);
    ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end)).collect()
}

/// One pass over consecutive shards.
pub struct Pass<'a> {
    corpus: &'a Name,
    steps: &'a [Step],
    range: Range<usize>,
    duplicates: Peekable<std::vec::IntoIter<Duplicate>>,
    /// One for each step of the whole job.
    pub tallies: Vec<StepTally>,
}

impl<'a> Pass<'a> {
    /// `duplicates` are those that the step just before `range` found in these shards.
    pub fn new(
        corpus: &'a Name,
        steps: &'a [Step],
        range: Range<usize>,
        duplicates: Vec<Duplicate>,
    ) -> Self {
        let tallies = steps.iter().map(StepTally::new).collect();
        Self { corpus, steps, range, duplicates: duplicates.into_iter().peekable(), tallies }
    }

    /// Updates the `fates` of the shard that begins at `start`. Returns the keys for the pass's last step.
    pub fn run(&mut self, start: u64, documents: Documents, fates: &mut [Fate]) -> Vec<Keyed> {
        let mut keys = Vec::new();
        for ((document, fate), position) in documents.iter().zip(fates).zip(start..) {
            if let Some(duplicate) =
                self.duplicates.next_if(|duplicate| duplicate.position == position)
            {
                let removal =
                    self.remove(self.range.start - 1, "duplicate", position, document, fate);
                let (corpus, position) = (self.corpus.clone(), duplicate.original_position);
                let duplicate_of =
                    Some(DocumentRef { corpus, position, id: duplicate.original_id });
                *fate = Fate::Removed(Box::new(Removal {
                    duplicate_of,
                    similarity: Some(duplicate.similarity),
                    ..removal
                }));
            }
            for index in self.range.clone() {
                let Some(text) = fate.text(document) else { break };
                let verdict = match self.steps[index].runner() {
                    Runner::Document(step) => step.apply(text),
                    Runner::Corpus(step) => {
                        keys.push(Keyed {
                            position,
                            id: document.id.to_owned(),
                            key: step.key(text),
                        });
                        Verdict::Keep
                    }
                };
                match verdict {
                    Verdict::Keep => {}
                    Verdict::Change(text) => {
                        self.tallies[index].changed += 1;
                        *fate = Fate::Changed(text);
                    }
                    Verdict::Remove(why) => {
                        let removal = self.remove(index, why.reason, position, document, fate);
                        *fate = Fate::Removed(Box::new(Removal {
                            value: why.value,
                            limit: why.limit,
                            ..removal
                        }));
                    }
                }
            }
        }
        keys
    }

    /// Counts a removal and begins its ledger entry.
    fn remove(
        &mut self,
        step: usize,
        reason: &str,
        position: u64,
        document: Document,
        fate: &Fate,
    ) -> Removal {
        let tally = &mut self.tallies[step];
        tally.removed += 1;
        *tally.reasons.entry(reason.to_owned()).or_default() += 1;
        Removal {
            position,
            id: document.id.to_owned(),
            step: tally.step.clone(),
            reason: reason.to_owned(),
            value: None,
            limit: None,
            duplicate_of: None,
            similarity: None,
            excerpt: excerpt(fate.text(document).unwrap_or_default(), EXCERPT_CHARACTERS),
        }
    }
}

//! Carries out verdicts, and accounts for each.

use super::{Batch, Observations, Outcome};
use crate::clean::record::{MAX_EXCERPT_CHARS, around_first_difference};
use crate::clean::text::page::Scans;
use crate::clean::verdict::{grew_too_much, growth_limit};
use crate::clean::{Change, ChangedDocument, Redactor, Rejection, Removal, Step, Verdict};
use crate::corpus::{Document, Fields, Origins, quoted};
use crate::error::{Result, excerpt};
use crate::name::Name;

/// A preview quotes this much of a document's metadata.
const MAX_META_CHARS: usize = 2000;
/// A preview quotes this much of an extracted page, since all of it is new.
const MAX_PAGE_CHARS: usize = 5000;

pub struct Recorder<'a> {
    steps: &'a [Step],
    redactor: Redactor,
    /// If it is set, the ledger names the corpus that each document came from.
    pub sources: Option<&'a Origins>,
    /// Caps how many of each step's changes are kept as examples.
    pub examples_wanted: usize,
    pub observations: Observations,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(steps: &'a [Step]) -> Self {
        Self {
            steps,
            redactor: Redactor::new(steps),
            sources: None,
            examples_wanted: 0,
            observations: Observations::new(steps),
        }
    }

    /// Carries out the verdict of the step at `step` on the batch's document at `index`.
    pub(super) fn carry_out(
        &mut self,
        step: usize,
        verdict: Verdict,
        batch: &mut Batch,
        index: usize,
    ) -> Result<()> {
        if self.steps[step].embeds() {
            let document = current(batch, index);
            let text = || self.redactor.redact_document(batch.originals[index].text, document.text);
            let is_flagged = matches!(verdict, Verdict::Remove(_));
            self.observations.specimens.offer(
                batch.start + index as u64,
                document.id,
                text,
                is_flagged,
            );
        }
        let done = match verdict {
            Verdict::Keep => Ok(()),
            Verdict::Remove(why) => self.reject(step, why, batch, index),
            Verdict::Edit { text: Some(text), .. } if text.trim().is_empty() => {
                self.reject(step, Rejection::new("empty"), batch, index)
            }
            Verdict::Edit { text, meta } => {
                self.observations.tallies[step].changed += u64::from(text.is_some());
                self.observations.tallies[step].annotated += u64::from(meta.is_some());
                self.edit(step, text, meta, batch, index)
            }
        };
        done.and_then(|()| self.write_flag(step, None, batch, index))
    }

    /// Writes `reason` in the step's flag, or makes sure that the document has none. A value that
    /// this job did not write is moved aside, so that the field tells of this job alone.
    fn write_flag(
        &mut self,
        step: usize,
        reason: Option<&str>,
        batch: &mut Batch,
        index: usize,
    ) -> Result<()> {
        let Some(flag) = &self.steps[step].options().flag else { return Ok(()) };
        // The first reason stands, so that the field says what the ledger would have said.
        let mut flaggers = steps_in(batch.outcomes[index].flagged_by);
        if flaggers.any(|earlier| self.steps[earlier].options().flag.as_ref() == Some(flag)) {
            return Ok(());
        }
        let old = Fields::parse(current(batch, index).meta)?;
        let mut fields = old.clone();
        fields.move_aside_at(flag.as_str());
        reason.into_iter().for_each(|reason| fields.set(flag.as_str(), quoted(reason)));
        let meta = (fields != old).then(|| fields.to_json());
        batch.outcomes[index].flagged_by |= u64::from(reason.is_some()) << step;
        self.edit(step, None, meta, batch, index)
    }

    fn edit(
        &mut self,
        step: usize,
        text: Option<String>,
        meta: Option<String>,
        batch: &mut Batch,
        index: usize,
    ) -> Result<()> {
        let original = batch.originals[index];
        let limit = growth_limit(original.text.len() + original.meta.len());
        if text.iter().chain(&meta).any(|new| new.len() > limit) {
            return Err(grew_too_much(&self.observations.tallies[step].step, original.id));
        }
        if self.examples_wanted > 0 {
            let position = batch.start + index as u64;
            self.keep_examples(
                step,
                position,
                current(batch, index),
                text.as_deref(),
                meta.as_deref(),
            );
        }
        let outcome = &mut batch.outcomes[index];
        if text.is_some() {
            outcome.text = text;
            outcome.changed_by |= 1 << step;
            batch.scans[index] = Scans::default();
        }
        outcome.meta = meta.or(outcome.meta.take());
        Ok(())
    }

    fn keep_examples(
        &mut self,
        step: usize,
        position: u64,
        old: Document,
        text: Option<&str>,
        meta: Option<&str>,
    ) {
        let Observations { tallies, changes, annotations, .. } = &mut self.observations;
        let name = &tallies[step].step;
        let wants = |examples: &[Change]| {
            examples.iter().filter(|change| change.step == *name).count() < self.examples_wanted
        };
        let example = |[before, after]: [String; 2]| Change {
            position,
            id: old.id.into(),
            step: name.clone(),
            before,
            after,
        };
        // Only the step that masks shows what it has masked.
        let shown = |text: &str| match self.steps[step] {
            Step::Pii(_) => text.to_owned(),
            _ => self.redactor.redact(text).into_owned(),
        };
        if let Some(text) = text.filter(|_| wants(changes)) {
            let texts = [old.text, text].map(shown);
            changes.push(example(match self.steps[step] {
                Step::Extract(_) => texts.map(|text| excerpt(&text, MAX_PAGE_CHARS)),
                _ => around_first_difference(&texts[0], &texts[1]),
            }));
        }
        if let Some(meta) = meta.filter(|_| wants(annotations)) {
            annotations
                .push(example([old.meta, meta].map(|meta| excerpt(&shown(meta), MAX_META_CHARS))));
        }
    }

    /// Removes the document, or flags it if the step has `flag`.
    fn reject(
        &mut self,
        step: usize,
        why: Rejection,
        batch: &mut Batch,
        index: usize,
    ) -> Result<()> {
        let tally = &mut self.observations.tallies[step];
        if self.steps[step].options().flag.is_none() {
            tally.removed += 1;
            *tally.reasons.entry(why.reason.clone()).or_default() += 1;
            let removal = serde_json::to_string(&self.removal(step, why, batch, index))?;
            batch.outcomes[index] = Outcome { removal: Some(removal), ..Outcome::default() };
            return Ok(());
        }
        tally.flagged += 1;
        *tally.flag_reasons.entry(why.reason.clone()).or_default() += 1;
        self.write_flag(step, Some(&why.reason), batch, index)
    }

    fn removal(&self, step: usize, why: Rejection, batch: &Batch, index: usize) -> Removal {
        let position = batch.start + index as u64;
        let document = current(batch, index);
        let text = self.redactor.redact_document(batch.originals[index].text, document.text);
        let (duplicate_of, similarity) = why.duplicate_of.map(|like| *like).unzip();
        Removal {
            position,
            id: document.id.into(),
            source_corpus: self.source_of(position),
            step: self.observations.tallies[step].step.clone(),
            reason: why.reason,
            value: why.value,
            limit: why.limit,
            duplicate_of,
            similarity,
            matched: why.matched.map(|entry| self.redactor.redact(&entry).into()),
            excerpt: excerpt(&text, MAX_EXCERPT_CHARS),
        }
    }

    /// Returns the ledger's entry for the batch's document at `index`, if it is kept with a new
    /// text.
    pub fn change(&self, batch: &Batch, index: usize) -> Option<ChangedDocument> {
        let original = batch.originals[index];
        let outcome = &batch.outcomes[index];
        let text = outcome.text.as_deref().filter(|text| *text != original.text)?;
        let position = batch.start + index as u64;
        let [before, after] = around_first_difference(original.text, text);
        let name = |step: usize| self.observations.tallies[step].step.clone();
        Some(ChangedDocument {
            position,
            id: original.id.into(),
            source_corpus: self.source_of(position),
            steps: steps_in(outcome.changed_by).map(name).collect(),
            bytes_before: original.text.len() as u64,
            bytes_after: text.len() as u64,
            before: (!self.redactor.is_active()).then_some(before),
            after: self.redactor.redact(&after).into(),
        })
    }

    fn source_of(&self, position: u64) -> Option<Name> {
        self.sources.map(|origins| origins.locate(position).0.clone())
    }
}

fn current<'a>(batch: &'a Batch, index: usize) -> Document<'a> {
    batch.current(index).expect("a removed document reaches no step")
}

fn steps_in(bits: u64) -> impl Iterator<Item = usize> {
    (0..u64::BITS as usize).filter(move |step| bits >> step & 1 == 1)
}

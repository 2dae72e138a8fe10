//! The entries of a `pack` with their corpora opened, and how they sort documents into pools.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::mix::BlendEntry;
use super::spec::PackSpec;
use crate::corpus::{Corpus, Fields, Totals, is_held_out};
use crate::error::{Code, Result, excerpt};
use crate::expression::{Expression, MissingFields, Row};
use crate::measure::MISSING_GROUP;
use crate::operations::shared::{Context, InputRef, TARGET_TASKS, into_tasks};
use crate::pack::blend::Ranks;
use crate::pack::{Split, max_pieces};

const MAX_REPEAT: f64 = 1000.0;
const MAX_LABEL_CHARS: usize = 100;

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub settings: BlendEntry,
    pub ranks: Ranks,
    pub text_bytes: u64,
    validation_fraction: f64,
    seed: u64,
}

/// A slice of one entry's corpus.
#[derive(Clone, Serialize, Deserialize)]
pub struct EntrySlice {
    pub entry: usize,
    pub slice: Corpus,
    /// It is about the most pieces that the slices before this one have.
    pub pieces_before: u64,
}

/// Says where a document belongs.
pub struct Placement {
    /// Holds the value of `by`, or nothing without that setting.
    pub label: String,
    pub split: Split,
    /// It is at least 1.
    pub copies: u32,
}

impl PackSpec {
    /// Without a `mix`, each of the job's corpora is an entry, unless `by` divides them otherwise.
    pub(super) fn open_entries(&self, context: &Context) -> Result<(Vec<Entry>, Vec<EntrySlice>)> {
        let own = &context.upstream.corpora;
        let own_name = own.iter().map(|InputRef { name, .. }| name).join("+");
        let mut opened = Vec::new();
        match &self.mix {
            None if self.by.is_some() => {
                opened.push((own_name, context.corpus()?, BlendEntry::default()))
            }
            None => {
                for input in own {
                    opened.push((
                        input.name.to_string(),
                        context.corpus_of(input)?,
                        BlendEntry::default(),
                    ));
                }
            }
            Some(mix) => {
                for entry in mix {
                    let name = entry.name.as_ref().or(entry.corpus.as_ref());
                    let corpus = entry
                        .corpus
                        .as_ref()
                        .map_or_else(|| context.corpus(), |name| context.corpus_named(name))?;
                    opened.push((
                        name.map_or(own_name.clone(), ToString::to_string),
                        corpus,
                        entry.clone(),
                    ));
                }
            }
        }
        let all_bytes: u64 = opened.iter().map(|(_, corpus, _)| corpus.totals().text_bytes).sum();
        let mut entries = Vec::new();
        let mut slices = Vec::new();
        let mut pieces_before = 0;
        for (index, (name, corpus, settings)) in opened.into_iter().enumerate() {
            let text_bytes = corpus.totals().text_bytes;
            let parts = (TARGET_TASKS * text_bytes).div_ceil(all_bytes.max(1)).max(1);
            for slice in into_tasks(&corpus, parts) {
                let pieces_of = |Totals { documents, text_bytes, .. }| {
                    max_pieces(documents, text_bytes, self.sequence_length)
                };
                let pieces: u64 = slice.shards().map(|(_, shard)| pieces_of(shard.totals)).sum();
                slices.push(EntrySlice { entry: index, slice, pieces_before });
                pieces_before += pieces;
            }
            entries.push(Entry {
                name,
                settings: self.with_defaults(settings),
                ranks: Ranks::new(self.seed, index),
                text_bytes,
                validation_fraction: self.validation_fraction,
                seed: self.seed,
            });
        }
        Ok((entries, slices))
    }
}

impl Entry {
    /// Returns `None` for a document that the entry leaves out. Its split follows from its text
    /// alone, so copies of one text are in the same split in every source.
    pub fn place(&self, row: &Row, position: u64) -> Result<Option<Placement>> {
        let BlendEntry { condition, by, .. } = &self.settings;
        if condition.as_ref().is_some_and(|condition| !condition.holds(row)) {
            return Ok(None);
        }
        let copies @ 1.. = self.copies(row, position)? else { return Ok(None) };
        let label = by.as_ref().map_or(String::new(), |by| {
            Fields::label(&by.group(row))
                .map_or(MISSING_GROUP.into(), |label| excerpt(&label, MAX_LABEL_CHARS))
        });
        Ok(Some(match is_held_out(row.document.text, self.validation_fraction, self.seed) {
            true => Placement { label, split: Split::Validation, copies: 1 },
            false => Placement { label, split: Split::Train, copies },
        }))
    }

    /// A fraction of a copy is the chance of one more, and NULL is one copy.
    fn copies(&self, row: &Row, position: u64) -> Result<u32> {
        let repeat = self.settings.repeat.as_ref().and_then(|repeat| repeat.quantity(row));
        let Some(repeat) = repeat.map(|number| number.to_f64()) else { return Ok(1) };
        if !(0.0..=MAX_REPEAT).contains(&repeat) {
            return Err(Code::InvalidRequest
                .error(format!(
                    "`repeat` is {repeat} for the document `{}` of `{}`, but must be from 0 to \
                 {MAX_REPEAT}. Bound it, as in `least(greatest(…, 0), 10)`.",
                    excerpt(row.document.id, 200),
                    self.name
                ))
                .at("/pack"));
        }
        Ok(repeat as u32 + u32::from(self.ranks.rng(position, "repeat").f64() < repeat.fract()))
    }

    pub fn missing_fields(&self) -> MissingFields {
        let BlendEntry { condition, by, repeat, .. } = &self.settings;
        let expressions = condition.iter().chain(by.as_deref()).chain(repeat);
        MissingFields::new(expressions.flat_map(Expression::fields))
    }
}

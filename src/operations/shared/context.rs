//! What a running operation is given, and what it produces.

use std::collections::BTreeMap;
use std::time::Instant;

use itertools::Itertools;
use serde_json::Value;

use super::disk::{DiskEstimate, Volume};
use super::environment::Environment;
use super::inputs::{InputRef, NamedModels, PinnedInput};
use super::mix::{MixPart, WeightedCorpus};
use super::operation_spec::OperationSpec;
use super::upstream::Upstream;
use crate::BUILD;
use crate::clean::Redactor;
use crate::corpus::{Concatenation, Corpus};
use crate::error::Result;
use crate::expression::{MissingFields, Row, wrong_type_warning};
use crate::measure::Metrics;
use crate::name::{Kind, Name};
use crate::resource::{Contents, CorpusFile, Lineage, LineageInput, NewResource, Pin};
use crate::stages::Coordinator;
use crate::store::{NewObject, ObjectId};
use crate::tokenizer::{IdType, TOKENIZER_FILE, Tokenizer};

/// The conditions of a mix are checked on this much of each corpus.
const CHECKED_BYTES: u64 = 8 << 20;

pub struct Context<'a, 'stages> {
    pub job: &'a Name,
    /// Holds the whole job's spec, for the lineage.
    pub job_spec: Value,
    pub output_name: Name,
    pub upstream: Upstream,
    /// Holds this operation and those after it.
    pub remaining: Vec<&'a dyn OperationSpec>,
    /// Holds the tokenizer that the job packs with, if that exists yet.
    pub job_tokenizer: Option<&'a ObjectId>,
    /// Lists what this operation reads, with its main input first.
    pub reads: Vec<PinnedInput<'a>>,
    pub stages: Coordinator<'stages>,
    pub environment: &'a Environment,
    pub redactor: Redactor,
    pub started: Instant,
    pub products: Products,
}

/// Holds what an operation produces besides its result. One transaction records all of it.
#[derive(Default)]
pub struct Products {
    pub made: Option<NewResource>,
    /// Holds an object that belongs to the job and to no resource.
    pub job_object: Option<ObjectId>,
    /// Lists the files to add to the job's input corpus.
    pub imported: Vec<CorpusFile>,
    pub metrics: Vec<Metrics>,
    pub warnings: Vec<String>,
}

impl Products {
    /// Returns the objects that were made, which are still in the staging folder.
    pub fn objects(&self) -> Vec<ObjectId> {
        let imported = self.imported.iter().map(|file| &file.object);
        let made = self.made.as_ref().map(|made| &made.object);
        imported.chain(made).chain(&self.job_object).unique().cloned().collect()
    }
}

impl<'a> Context<'a, '_> {
    pub fn main_input(&self) -> &PinnedInput<'a> {
        &self.reads[0]
    }

    /// Opens the operation's corpus, or the job's `corpora` as one.
    pub fn corpus(&self) -> Result<Corpus> {
        Ok(self.concatenation()?.corpus)
    }

    pub fn concatenation(&self) -> Result<Concatenation> {
        let inputs = &self.upstream.corpora;
        let open = |InputRef { name, .. }: &InputRef| Ok((name.clone(), self.corpus_named(name)?));
        let parts = inputs.iter().map(open).collect::<Result<Vec<_>>>()?;
        Ok(Concatenation::new(parts, inputs.iter().any(InputRef::is_listed)))
    }

    /// Opens one of the operation's corpora, as it is read among them.
    pub fn corpus_of(&self, input: &InputRef) -> Result<Corpus> {
        let part = (input.name.clone(), self.corpus_named(&input.name)?);
        Ok(Concatenation::new([part], input.is_listed()).corpus)
    }

    pub fn corpus_pin(&self, name: &Name) -> &Pin {
        let mut corpora = self.reads.iter().filter(|input| input.kind == Kind::Corpus);
        corpora.find(|input| input.name == *name).expect("the spec lists its inputs").pin
    }

    /// Opens a corpus that the operation's settings name.
    pub fn corpus_named(&self, name: &Name) -> Result<Corpus> {
        self.corpus_pin(name).open_corpus(self.stages.store)
    }

    /// Opens the corpora of `mix`, or else the operation's one corpus.
    pub fn sources(&self, mix: Option<&[MixPart]>) -> Result<Vec<WeightedCorpus>> {
        let Some(mix) = mix else {
            return Ok(vec![WeightedCorpus::alone(self.main_input().name.clone(), self.corpus()?)]);
        };
        let total: f64 = mix.iter().map(|part| part.weight).sum();
        let open = |MixPart { corpus, name, weight, condition }: &MixPart| {
            Ok(WeightedCorpus {
                name: name.as_ref().unwrap_or(corpus).clone(),
                share: weight / total,
                corpus: self.corpus_named(corpus)?,
                condition: condition.clone(),
            })
        };
        mix.iter().map(open).collect()
    }

    /// Warns of the fields that the conditions of `sources` name, and that their first documents
    /// lack.
    pub fn check_conditions(&mut self, sources: &[WeightedCorpus]) -> Result<()> {
        for WeightedCorpus { name, corpus, condition, .. } in sources {
            let Some(condition) = condition else { continue };
            let mut missing = MissingFields::new(condition.fields());
            let mut wrong_types = BTreeMap::new();
            corpus.head(CHECKED_BYTES).scan(self.stages.store, |_, documents| {
                for row in documents.iter().map(Row::new) {
                    missing.observe(&row);
                    condition.holds(&row);
                    row.count_wrong_types(&mut wrong_types);
                }
                Ok(())
            })?;
            self.warn_all(
                missing.warnings("where", &format!("no document at the start of `{name}`")),
            );
            self.warn_all(wrong_type_warning("where", &wrong_types));
        }
        Ok(())
    }

    /// Returns the tokenizers that the operation reads, with the main one first.
    pub fn tokenizers(&self) -> Vec<(Name, ObjectId)> {
        let tokenizers = self.reads.iter().filter(|input| input.kind == Kind::Tokenizer);
        tokenizers.map(|input| (input.name.clone(), input.pin.objects[0].clone())).collect()
    }

    pub fn models(&self) -> NamedModels {
        let models = self.reads.iter().filter(|input| input.kind == Kind::Model);
        models.map(|input| (input.name.clone(), input.pin.objects[0].clone())).collect()
    }

    pub fn lineage(&self) -> Lineage {
        let input = |input: &PinnedInput| LineageInput {
            kind: input.kind,
            name: input.name.clone(),
            fingerprint: input.pin.fingerprint.clone(),
        };
        Lineage {
            job: Some(self.job.clone()),
            inputs: self.reads.iter().map(input).collect(),
            spec: Some(self.job_spec.clone()),
            hub: None,
            sweep_point: None,
            build: BUILD.into(),
        }
    }

    /// Says so if the rest of the job will not fit on the disk, when `volume` reaches this
    /// operation.
    pub fn check_disk(&mut self, volume: Volume) -> Result<()> {
        // The free space no longer tells how much an earlier attempt has left to do.
        if self.stages.is_resumed() {
            return Ok(());
        }
        let store = self.stages.store;
        let free_bytes = store.available_bytes()?;
        let estimate =
            |has_wide_ids| DiskEstimate::new(&self.remaining, Volume { has_wide_ids, ..volume });
        // The tokenizer is loaded only if its size can matter.
        if estimate(true).fits(free_bytes) {
            return Ok(());
        }
        let load = |object: &ObjectId| Tokenizer::load(store.read(&object.path(TOKENIZER_FILE))?);
        let tokenizer = self.job_tokenizer.map(load).transpose()?;
        let has_wide_ids = tokenizer.is_some_and(|tokenizer| tokenizer.id_type() == IdType::Uint32);
        let checked = estimate(has_wide_ids).check(free_bytes, self.environment.retries == 0);
        let monitor = self.stages.monitor;
        let warning = checked.inspect_err(|_| monitor.note_refusal())?;
        warning.iter().for_each(|warning| monitor.log(warning));
        self.warn_all(warning);
        Ok(())
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.products.warnings.push(warning.into());
    }

    pub fn warn_all(&mut self, warnings: impl IntoIterator<Item = String>) {
        self.products.warnings.extend(warnings);
    }

    /// Makes `object` durable as the operation's output.
    pub fn make(&mut self, object: NewObject, contents: &impl Contents) -> Result<()> {
        let name = self.output_name.clone();
        self.products.made =
            Some(NewResource::new(name, object.finish()?, self.lineage(), contents));
        Ok(())
    }

    /// Returns how long this attempt at the operation has taken.
    pub fn seconds(&self) -> f64 {
        self.started.elapsed().as_millis() as f64 / 1000.0
    }
}

//! What an operation is given, and what it hands back.

use std::collections::BTreeMap;
use std::time::Instant;

use super::samples::{MixPart, Source};
use super::{JobResult, JobSpec, Operation};
use crate::BUILD;
use crate::corpus::read::FileLimits;
use crate::corpus::{Corpus, ImportRoots};
use crate::error::{Error, Result};
use crate::measure::Metrics;
use crate::name::{Kind, Name};
use crate::resource::{Contents, CorpusFile, Lineage, LineageInput, NewResource, Pin};
use crate::s3::S3;
use crate::stages::Coordinator;
use crate::store::{NewObject, ObjectId};

/// A job's inputs, as they were when it was submitted or when they were made.
pub type Inputs = BTreeMap<(Kind, Name), Pin>;

/// What the operator has given the server.
pub struct Environment {
    pub import_roots: ImportRoots,
    pub s3: S3,
    pub file_limits: FileLimits,
    /// The sentence transformer's folder, if the operation needs it.
    pub embedding_model: Option<std::path::PathBuf>,
    /// The bytes of memory that one job may use.
    pub memory: u64,
}

pub struct Context<'a> {
    pub(super) job: &'a Name,
    pub(super) spec: &'a JobSpec,
    pub(super) stages: Coordinator<'a>,
    pub(super) environment: &'a Environment,
    /// What this operation reads. Unless that is a mix, its corpus is first.
    reads: Vec<(Kind, Name, &'a Pin)>,
    started: Instant,
    pub(super) outcome: OperationOutput,
}

pub struct OperationOutput {
    /// The job's result so far, with this operation's member.
    pub result: JobResult,
    pub made: Option<NewResource>,
    /// The job's own object.
    pub kept: Option<ObjectId>,
    /// Files for the job's input corpus.
    pub imported: Vec<CorpusFile>,
    pub metrics: Vec<Metrics>,
    pub warnings: Vec<String>,
}

impl OperationOutput {
    /// The objects that were made, which are still in the staging folder.
    pub fn objects(&self) -> Vec<ObjectId> {
        let imported = self.imported.iter().map(|file| file.object.clone());
        imported
            .chain(self.made.as_ref().map(|made| made.object.clone()))
            .chain(self.kept.clone())
            .collect()
    }
}

impl<'a> Context<'a> {
    pub fn new(
        job: &'a Name,
        spec: &'a JobSpec,
        operation: Operation,
        result: JobResult,
        inputs: &'a Inputs,
        stages: Coordinator<'a>,
        environment: &'a Environment,
    ) -> Result<Self> {
        let pinned = |input: super::InputRef| match inputs.get(&(input.kind, input.name.clone())) {
            Some(pin) => Ok((input.kind, input.name, pin)),
            None => Err(Error::internal(format!(
                "The {} `{}` was never pinned.",
                input.kind, input.name
            ))),
        };
        let reads = spec.reads(operation, job).into_iter().map(pinned).collect::<Result<_>>()?;
        let outcome = OperationOutput {
            result,
            made: None,
            kept: None,
            imported: Vec::new(),
            metrics: Vec::new(),
            warnings: Vec::new(),
        };
        Ok(Self { job, spec, stages, environment, reads, started: Instant::now(), outcome })
    }

    pub(super) fn output_name(&self) -> Name {
        self.spec.output_name(self.job).clone()
    }

    /// The first thing that the operation reads, and its first object.
    pub(super) fn input(&self) -> (Kind, Name, ObjectId) {
        let (kind, name, pin) = &self.reads[0];
        (*kind, name.clone(), pin.objects[0].clone())
    }

    pub(super) fn corpus(&self) -> Result<(Name, Corpus)> {
        let (_, name, pin) = &self.reads[0];
        Ok((name.clone(), Corpus::open(self.stages.store, &pin.objects)?))
    }

    /// The corpora of `mix`, or else the operation's one.
    pub(super) fn sources(&self, mix: Option<&[MixPart]>) -> Result<Vec<Source>> {
        let Some(mix) = mix else {
            return self.corpus().map(|(name, corpus)| vec![Source { name, share: 1.0, corpus }]);
        };
        let total: f64 = mix.iter().map(|part| part.weight).sum();
        let source = |MixPart { corpus: name, weight }: &MixPart| {
            Ok(Source {
                name: name.clone(),
                share: weight / total,
                corpus: self.corpus_named(name)?,
            })
        };
        mix.iter().map(source).collect()
    }

    /// The name and number of documents of each file of that corpus.
    pub(super) fn corpus_files(&self) -> &[(String, u64)] {
        &self.reads[0].2.files
    }

    /// Another corpus that the operation reads.
    pub(super) fn corpus_named(&self, wanted: &Name) -> Result<Corpus> {
        let found =
            self.reads.iter().find(|(kind, name, _)| *kind == Kind::Corpus && name == wanted);
        Corpus::open(self.stages.store, &found.expect("the spec lists what it reads").2.objects)
    }

    /// The tokenizers that the operation reads, the main one first.
    pub(super) fn tokenizers(&self) -> Vec<(Name, ObjectId)> {
        self.reads
            .iter()
            .filter(|(kind, ..)| *kind == Kind::Tokenizer)
            .map(|(_, name, pin)| (name.clone(), pin.objects[0].clone()))
            .collect()
    }

    pub(super) fn lineage(&self) -> Result<Lineage> {
        let input = |(kind, name, pin): &(Kind, Name, &Pin)| LineageInput {
            kind: *kind,
            name: name.clone(),
            fingerprint: pin.fingerprint.clone(),
        };
        Ok(Lineage {
            job: Some(self.job.clone()),
            inputs: self.reads.iter().map(input).collect(),
            spec: Some(serde_json::to_value(self.spec)?),
            hub: None,
            sweep_point: None,
            build: BUILD.into(),
        })
    }

    pub(super) fn warn(&mut self, warning: impl Into<String>) {
        self.outcome.warnings.push(warning.into());
    }

    /// Makes `object` durable as the operation's output.
    pub(super) fn make(&mut self, object: NewObject, contents: &impl Contents) -> Result<()> {
        let lineage = self.lineage()?;
        self.outcome.made =
            Some(NewResource::new(self.output_name(), object.finish()?, lineage, contents));
        Ok(())
    }

    /// How long this attempt at the operation has taken.
    pub(super) fn seconds(&self) -> f64 {
        self.started.elapsed().as_millis() as f64 / 1000.0
    }
}

/// The size of each share, for the stages that have a task for each.
pub(super) fn text_bytes(shares: &[Corpus]) -> Vec<u64> {
    shares.iter().map(|share| share.totals().text_bytes).collect()
}

//! `clean` makes a new corpus of the documents that the steps keep, with a ledger of the rest.

mod adjustments;
mod apply_steps;
mod corpus_steps;
mod disk;
mod gibberish;
mod model_files;
mod passes;
mod preview;
mod result;
mod signatures;
mod spec;
mod writer;

pub use preview::Preview;
pub use result::CleanResult;
pub use spec::CleanSpec;

use self::gibberish::Project;
use self::passes::{Cleaned, Passes};
use self::writer::Written;
use super::shared::{
    Context, DiskUse, Existing, InputRef, OperationSpec, StageRunner, Upstream, Volume,
};
use crate::clean::{
    ChangedDocument, Ledger, Observations, Removal, SourceTally, Step, audit_corpus, audit_files,
};
use crate::corpus::{Concatenation, Corpus, Shard};
use crate::error::Result;
use crate::name::{Kind, Name};
use crate::store::NewObject;

impl OperationSpec for CleanSpec {
    type Result = CleanResult;

    fn stages() -> Vec<StageRunner> {
        Passes::stages().into_iter().chain([StageRunner::of::<Project>()]).collect()
    }

    fn makes() -> Option<Kind> {
        Some(Kind::Corpus)
    }

    fn named_inputs(&self) -> Vec<InputRef> {
        [self.named_corpora(), self.named_models()].concat()
    }

    fn needs_embedding_model(&self) -> bool {
        self.steps().iter().any(Step::needs_embedding_model)
    }

    fn resolve(&mut self, upstream: &Upstream) -> Result<()> {
        self.resolve_for(&upstream.corpora)
    }

    fn check(&mut self, _: &Upstream, existing: &Existing) -> Result<()> {
        self.model_files(&existing.store, &existing.environment, &existing.models())?;
        let memory = existing.environment.memory;
        for (index, step) in self.steps().iter().enumerate() {
            let Step::Decontaminate(step) = step else { continue };
            let open =
                |name: &Name| Ok(existing.corpus(name)?.map(|corpus| (name.clone(), corpus)));
            let parts: Option<Vec<_>> =
                step.against.names().iter().map(open).collect::<Result<_>>()?;
            if let Some(parts) = parts {
                let benchmark = Concatenation::new(parts, false).corpus;
                step.check_benchmark(index, &existing.store, &benchmark, memory)?;
            }
        }
        Ok(())
    }

    fn disk_use(&self, volume: &mut Volume) -> DiskUse {
        self.estimate_disk(volume)
    }

    fn run(&self, context: &mut Context) -> Result<CleanResult> {
        let input = context.concatenation()?;
        let open_named = |step: &Step| {
            let named = step.settings().corpora().into_iter();
            named.map(|(_, name)| Ok((name.clone(), context.corpus_named(name)?))).collect()
        };
        let folder = context.environment.embedding_model.clone();
        let passes = Passes {
            input: &input,
            steps: self.steps(),
            named: self.steps().iter().map(open_named).collect::<Result<_>>()?,
            models: self.model_files(
                context.stages.store,
                context.environment,
                &context.models(),
            )?,
            memory: context.environment.memory,
            is_preview: false,
        };
        let Cleaned { observations, losses, written, warnings } =
            passes.run(&mut context.stages)?;
        let Observations { tallies, specimens, .. } = observations;
        let Written { shards, signatures, removed, changed } = written;

        let mut object = NewObject::create(context.stages.store)?;
        let before = input.corpus.totals();
        let after = Corpus::link(&mut object, &shards)?;
        for (index, of_shard) in signatures.iter().enumerate() {
            for (files, path) in of_shard {
                object.link_cache(&files.name_beside(&Shard::file_name(index)), path)?;
            }
        }
        Ledger::<Removal>::of(removed).write(&mut object)?;
        Ledger::<ChangedDocument>::of(changed).write(&mut object)?;
        let heavy_losses = audit_corpus(&tallies, &warnings, before.documents, after.documents)?;
        context.warn_all(warnings.into_iter().chain(heavy_losses));
        for (name, start) in &input.origins.0 {
            context.warn_all(audit_files(
                &tallies,
                &context.corpus_pin(name).files,
                *start,
                &losses,
            ));
        }
        let projection = (specimens.count() > 0)
            .then(|| context.stages.run_one(&Project { specimens, folder }))
            .transpose()?;
        context.make(object, &after)?;
        Ok(CleanResult {
            corpus: context.output_name.clone(),
            documents_in: before.documents,
            documents_out: after.documents,
            bytes_in: before.text_bytes,
            bytes_out: after.text_bytes,
            sources: SourceTally::for_input(&input, &tallies, &losses),
            steps: tallies,
            projection,
            seconds: context.seconds(),
        })
    }
}

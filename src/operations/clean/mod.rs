//! `clean` makes a new corpus of the documents that the steps keep, with a ledger of the rest.

mod apply_steps;
mod compare;
mod gibberish;
mod passes;
mod preview;
mod result;
mod spec;
mod writer;

pub use preview::Preview;
pub use result::CleanResult;
pub use spec::CleanSpec;

use self::apply_steps::PassOutput;
use self::gibberish::Project;
use self::passes::{Cleaned, Passes};
use super::shared::{Context, Existing, InputRef, OperationSpec, StageRunner, Upstream};
use crate::clean::{Ledger, Step, audit_corpus, audit_files};
use crate::corpus::Corpus;
use crate::error::Result;
use crate::name::Kind;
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
        self.named_corpora()
    }

    fn needs_embedding_model(&self) -> bool {
        self.steps().iter().any(Step::embeds)
    }

    fn resolve(&mut self, upstream: &Upstream) -> Result<()> {
        upstream.corpus.as_ref().map_or(Ok(()), |corpus| self.resolve_for(&corpus.name))
    }

    fn check(&mut self, _: &Upstream, existing: &Existing) -> Result<()> {
        let memory = existing.environment.memory;
        for (index, step) in self.steps().iter().enumerate() {
            if let Step::Decontaminate(step) = step
                && let Some(benchmark) = existing.corpus(&step.against)?
            {
                step.check_benchmark(index, &existing.store, &benchmark, memory)?;
            }
        }
        Ok(())
    }

    fn run(&self, context: &mut Context) -> Result<CleanResult> {
        let name = context.main_input().name.clone();
        let corpus = context.corpus()?;
        let open_named = |step: &Step| {
            let named = step.settings().corpora().into_iter();
            named.map(|(_, name)| context.corpus_named(name)).collect()
        };
        let folder = context.environment.embedding_model.clone();
        let passes = Passes {
            name: &name,
            corpus: &corpus,
            steps: self.steps(),
            named: self.steps().iter().map(open_named).collect::<Result<_>>()?,
            embedding_model: folder.clone(),
            memory: context.environment.memory,
            examples: 0,
        };
        let Cleaned { sum, warnings } = passes.run(&mut context.stages)?;
        let PassOutput { tallies, losses, specimens, shards, ledger, .. } = sum;

        let mut object = NewObject::create(context.stages.store)?;
        let before = corpus.totals();
        let after = Corpus::link(&mut object, &shards)?;
        Ledger::write(&mut object, ledger.into_iter())?;
        context.warn_all(warnings);
        context.warn_all(audit_corpus(&tallies, before.documents, after.documents)?);
        context.warn_all(audit_files(&tallies, &context.main_input().pin.files, &losses));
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
            steps: tallies,
            projection,
            seconds: context.seconds(),
        })
    }
}

//! `import` adds files on the server's own disks, or on S3, to a corpus, as uploads do.

mod origin;
mod outcomes;
mod result;
mod spec;
mod stages;

pub use result::ImportResult;
pub use spec::ImportSpec;

use self::origin::Origin;
use self::outcomes::Outcomes;
use self::stages::{ListFiles, ReadFile, ReadFiles};
use super::shared::{
    Context, Environment, Existing, InputRef, OperationSpec, StageRunner, Upstream,
};
use crate::corpus::Corpus;
use crate::error::Result;
use crate::resource::CorpusFile;
use crate::stages::Coordinator;
use crate::store::NewObject;

impl OperationSpec for ImportSpec {
    type Result = ImportResult;

    fn stages() -> Vec<StageRunner> {
        vec![StageRunner::of::<ListFiles>(), StageRunner::of::<ReadFiles>()]
    }

    /// The corpus need not exist yet, so it is not an input.
    fn main_inputs(&self, _: &Upstream) -> Vec<InputRef> {
        Vec::new()
    }

    fn check(&mut self, _: &Upstream, existing: &Existing) -> Result<()> {
        self.options.check().map_err(|error| error.within("/import"))?;
        let origin = self.origin(&existing.environment)?;
        let may_match = origin.may_match().map_err(|error| error.at("/import/uri"))?;
        if may_match { Ok(()) } else { Err(self.no_match()) }
    }

    fn run(&self, context: &mut Context) -> Result<ImportResult> {
        let origin = self.origin(context.environment)?;
        let listed =
            context.stages.run_one(&ListFiles { spec: self.clone(), origin: origin.clone() })?;
        let readable: Vec<_> = listed.iter().filter(|found| found.bytes.is_ok()).cloned().collect();
        let limits = context.environment.file_limits;
        let stage = ReadFiles::new(&readable, self.options.clone(), origin, limits);
        let outcomes = Outcomes::new(listed, context.stages.run(&stage)?.into_iter().flatten());
        context.warn_all(outcomes.check(self.options.strict)?);

        let bytes = outcomes.read_bytes();
        let skipped_records = outcomes.skipped_records();
        let skipped_files = outcomes.skipped_files();
        context.products.imported = store_files(&context.stages, outcomes.read)?;
        let files = &context.products.imported;
        let corpus = context.upstream.corpus.as_ref().expect("a job with `import` has a corpus");
        Ok(ImportResult {
            corpus: corpus.name.clone(),
            files: files.len() as u64,
            bytes,
            documents: files.iter().map(|file| file.totals.documents).sum(),
            text_bytes: files.iter().map(|file| file.totals.text_bytes).sum(),
            skipped_records,
            skipped_files,
            seconds: context.seconds(),
        })
    }
}

impl ImportSpec {
    fn origin(&self, environment: &Environment) -> Result<Origin> {
        Origin::new(&self.uri, &environment.import_roots, &environment.s3)
            .map_err(|error| error.at("/import/uri"))
    }
}

/// Gives each file an object of its own, as an upload has, so that it can be deleted by itself.
fn store_files(stages: &Coordinator, read: Vec<(String, ReadFile)>) -> Result<Vec<CorpusFile>> {
    let mut built = Vec::new();
    for (name, ReadFile { shards, report }) in read {
        stages.monitor.check()?;
        let mut object = NewObject::create(stages.store)?;
        built.push((Corpus::link(&mut object, &shards)?, object, name, report));
    }
    built
        .into_iter()
        .map(|(totals, object, name, report)| {
            Ok(CorpusFile { name, object: object.finish()?, totals, report })
        })
        .collect()
}

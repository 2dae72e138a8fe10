//! `import` adds files on the server's own disks, or on S3, to a corpus, as uploads do.

mod large_files;
mod list;
mod origin;
mod outcomes;
mod read;
mod result;
mod spec;

use std::collections::{BTreeMap, HashMap, HashSet};

pub use result::ImportResult;
pub use spec::ImportSpec;

use self::large_files::{FindParts, ReadParts};
use self::list::ListFiles;
use self::origin::Origin;
use self::outcomes::Outcomes;
use self::read::{ReadFile, ReadFiles, Reading};
use super::shared::{
    Context, DiskUse, Environment, Existing, InputRef, OperationSpec, STORED_PER_TEXT_BYTE,
    StageRunner, Upstream, Volume,
};
use crate::corpus::read::estimate_text_bytes;
use crate::corpus::{BundleIndex, Corpus, Found, Skip, link_bundle};
use crate::error::Result;
use crate::resource::CorpusFile;
use crate::stages::Coordinator;
use crate::store::NewObject;

impl OperationSpec for ImportSpec {
    type Result = ImportResult;

    fn stages() -> Vec<StageRunner> {
        vec![
            StageRunner::of::<ListFiles>(),
            StageRunner::of::<FindParts>(),
            StageRunner::of::<ReadParts>(),
            StageRunner::of::<ReadFiles>(),
        ]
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

    fn disk_use(&self, volume: &mut Volume) -> DiskUse {
        volume.is_upper_bound |= self.options.extract;
        DiskUse { output: volume.text_bytes * STORED_PER_TEXT_BYTE, work: 0.0 }
    }

    fn run(&self, context: &mut Context) -> Result<ImportResult> {
        let mut outcomes = self.read_files(context)?;
        for (_, ReadFile { report, .. }) in &mut outcomes.read {
            context.redactor.redact_messages(&mut report.skipped, &mut report.warnings);
        }
        context.warn_all(outcomes.check(self.options.strict)?);

        let bytes = outcomes.read_bytes();
        let skipped_records = outcomes.skipped_records();
        let mut skipped_files = outcomes.skipped_files();
        for file in &mut skipped_files.examples {
            // A reason may quote the file.
            file.reason = context.redactor.redact(&file.reason).into();
        }
        context.products.imported = store_files(&context.stages, outcomes.read)?;
        let files = &context.products.imported;
        let corpus = context.upstream.corpora.first().expect("a job with `import` has a corpus");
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
    /// Lists and reads the files, and does so again for each time that the job was retried. A later
    /// round reads only the files that are new, have changed or were refused.
    fn read_files(&self, context: &mut Context) -> Result<Outcomes> {
        let origin = self.origin(context.environment)?;
        let limits = context.environment.file_limits;
        let reading = Reading { options: self.options.clone(), origin: origin.clone(), limits };
        let mut listed = Vec::new();
        let mut read = Outputs::new();
        for _ in 0..=context.environment.retries {
            let is_replayed = context.stages.has_begun::<ListFiles>();
            listed = context
                .stages
                .run_one(&ListFiles { spec: self.clone(), origin: origin.clone() })?;
            let text_bytes =
                listed.iter().map(|found| estimate_text_bytes(&found.name, found.size()));
            context.check_disk(Volume { text_bytes: text_bytes.sum(), ..Volume::default() })?;
            forget_outdated(&mut read, &listed);
            let is_unread = |found: &&Found| found.bytes.is_ok() && !read.contains_key(&key(found));
            let unread: Vec<_> = listed.iter().filter(is_unread).cloned().collect();
            let large = reading.read_large(&unread, &mut context.stages)?;
            read.extend(large.into_iter().map(|(found, output)| (key(found), output)));
            let unread = unread.into_iter().filter(|found| !read.contains_key(&key(found)));
            let unread: Vec<_> = unread.collect();
            let stage = ReadFiles::new(&unread, reading.clone());
            read.extend(
                unread.iter().map(key).zip(context.stages.run(&stage)?.into_iter().flatten()),
            );
            if !is_replayed {
                break;
            }
        }
        let outputs: Vec<_> = listed.iter().filter_map(|found| read.remove(&key(found))).collect();
        Ok(Outcomes::new(listed, outputs.into_iter()))
    }

    fn origin(&self, environment: &Environment) -> Result<Origin> {
        Origin::new(&self.uri, &environment.import_roots, &environment.s3)
            .map_err(|error| error.at("/import/uri"))
    }
}

/// Holds what came of each version of each file.
type Outputs = HashMap<(String, String), Result<ReadFile, Skip>>;

fn key(found: &Found) -> (String, String) {
    (found.name.clone(), found.version.clone())
}

/// Keeps only the files that were read well and are still `listed` as they were.
fn forget_outdated(read: &mut Outputs, listed: &[Found]) {
    let current: HashSet<_> = listed.iter().filter(|found| found.bytes.is_ok()).map(key).collect();
    // A bundle must not carry the text of a file that is no longer in it.
    let outdated = read.iter().filter(|(key, _)| !current.contains(key));
    let bundles: HashSet<String> =
        outdated.filter_map(|(_, output)| Some(output.as_ref().ok()?.bundle()?.into())).collect();
    read.retain(|key, output| {
        let is_usable = |file: &ReadFile| file.bundle().is_none_or(|path| !bundles.contains(path));
        current.contains(key) && output.as_ref().is_ok_and(is_usable)
    });
}

/// Gives each file an object of its own, as an upload has, unless it is in a bundle.
fn store_files(stages: &Coordinator, read: Vec<(String, ReadFile)>) -> Result<Vec<CorpusFile>> {
    let mut bundles = BTreeMap::<String, Vec<_>>::new();
    let mut groups = Vec::new();
    for (name, file) in read {
        match file.bundle() {
            Some(path) => bundles.entry(path.into()).or_default().push((name, file)),
            None => groups.push(vec![(name, file)]),
        }
    }
    let mut built = Vec::new();
    for files in groups.into_iter().chain(bundles.into_values()) {
        stages.monitor.check()?;
        let mut object = NewObject::create(stages.store)?;
        if files[0].1.bundle().is_some() {
            let index = files.iter().map(|(name, file)| (name.clone(), file.shards.clone()));
            link_bundle(&mut object, BundleIndex::from_iter(index))?;
        } else {
            Corpus::link(&mut object, &files[0].1.shards)?;
        }
        built.push((object, files));
    }
    let mut stored = Vec::new();
    for (object, files) in built {
        let object = object.finish()?;
        for (name, ReadFile { shards, report }) in files {
            let totals = shards.iter().map(|shard| shard.totals).sum();
            stored.push(CorpusFile { name, object: object.clone(), totals, report });
        }
    }
    Ok(stored)
}

//! `import`: adds files on the server's own disks, or on S3, to a corpus, as uploads do.

mod origin;
mod stages;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(super) use stages::{ListFiles, ReadFiles};

use self::origin::Origin;
use self::stages::ReadFile;
use super::{Context, OperationOutput};
use crate::corpus::read::{Format, ReadOptions};
use crate::corpus::{Corpus, Found, ImportRoots, Skip};
use crate::error::{Code, Error, Result};
use crate::name::Name;
use crate::resource::CorpusFile;
use crate::s3::S3;
use crate::store::{NewObject, Store};

const MAX_EXAMPLES: usize = 100;
const MAX_WARNINGS: usize = 10;

/// Adds files on the server or on S3 to the corpus.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportSpec {
    /// A file, folder or glob under one of the server's import roots, or under an `s3://` prefix that it allows.
    pub uri: String,
    #[serde(flatten)]
    pub options: ReadOptions,
}

impl ImportSpec {
    /// Checks the options, and that the URI is allowed and matches something.
    pub fn check(&self, roots: &ImportRoots, s3: &S3) -> Result<()> {
        self.options.check().map_err(|error| error.within("/import"))?;
        let matches = Origin::new(&self.uri, roots, s3).and_then(|origin| origin.may_match());
        if matches.map_err(|error| error.at("/import/uri"))? {
            Ok(())
        } else {
            Err(self.no_match())
        }
    }

    fn no_match(&self) -> Error {
        Code::UnknownInput
            .error(format!("No file matches `{}`. In a glob, only `**` crosses folders.", self.uri))
            .at("/import/uri")
    }
}

/// What `import` read, and what it could not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ImportResult {
    pub corpus: Name,
    /// How many files were read. Those that the corpus had already are not added twice.
    pub files: u64,
    pub bytes: u64,
    pub documents: u64,
    pub text_bytes: u64,
    /// How many records of those files were skipped. The corpus's `/files` says which and why.
    pub skipped_records: u64,
    pub skipped_files: SkippedFiles,
    pub seconds: f64,
}

/// The files that matched and were not added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkippedFiles {
    pub count: u64,
    /// The first hundred, unreadable ones first.
    pub examples: Vec<SkippedFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkippedFile {
    pub file: String,
    pub reason: String,
}

pub(super) fn run(spec: &ImportSpec, mut context: Context) -> Result<OperationOutput> {
    let (store, environment) = (context.stages.store, context.environment);
    let origin = Origin::new(&spec.uri, &environment.import_roots, &environment.s3)
        .map_err(|error| error.at("/import/uri"))?;
    let listed =
        context.stages.run_one(&ListFiles { spec: spec.clone(), origin: origin.clone() })?;
    let readable: Vec<_> = listed.iter().filter(|found| found.bytes.is_ok()).cloned().collect();
    let stage = ReadFiles::new(&readable, spec.options.clone(), origin, environment.file_limits);
    let mut outputs = context.stages.run(&stage)?.into_iter().flatten();

    let (mut read, mut skipped, mut passed_over) = (Vec::new(), Vec::new(), Vec::new());
    let mut unreadable_bytes = 0;
    for Found { name: file, bytes, .. } in listed {
        match bytes
            .clone()
            .and_then(|_| outputs.next().expect("there is one for each that was read"))
        {
            Ok(output) => read.push((file, output)),
            Err(Skip::PassedOver(reason)) => passed_over.push(SkippedFile { file, reason }),
            Err(Skip::Unreadable(reason)) => {
                unreadable_bytes += bytes.unwrap_or(0);
                skipped.push(SkippedFile { file, reason });
            }
        }
    }
    let unreadable = skipped.len();
    skipped.extend(passed_over);
    let bytes = read.iter().map(|(_, file)| file.report.bytes).sum();
    if let Some(SkippedFile { file, reason }) = skipped.first() {
        let summary = format!(
            "{} of {} files could not be imported. The first is `{file}`: {reason}",
            skipped.len(),
            skipped.len() + read.len()
        );
        if read.is_empty() || unreadable_bytes > bytes || (spec.options.strict && unreadable > 0) {
            return Err(Code::UnreadableFile
                .error(format!("Nothing was added, since {summary}"))
                .at("/import/uri"));
        }
        context.warn(summary);
    }

    let plain: Vec<_> = read
        .iter()
        .filter(|(_, file)| file.report.format == Format::Text)
        .map(|(name, _)| name)
        .collect();
    if (1..read.len()).contains(&plain.len()) {
        context.warn(format!("Beside the files of records, {} were read as plain text, such as `{}`. A glob can leave them out.", plain.len(), plain[0]));
    }
    let skipped_records = read.iter().map(|(_, file)| file.report.skipped.count).sum();
    if skipped_records > 0 {
        context.warn(format!(
            "{skipped_records} records were skipped. The corpus's `/files` says which and why."
        ));
    }
    let warnings = read.iter().flat_map(|(name, file)| {
        file.report.warnings.iter().map(move |warning| format!("`{name}`: {warning}"))
    });
    context.outcome.warnings.extend(warnings.take(MAX_WARNINGS));
    let files = store_files(store, read, &context)?;
    let count = skipped.len() as u64;
    skipped.truncate(MAX_EXAMPLES);
    context.outcome.result.import = Some(ImportResult {
        corpus: context.spec.corpus()?.clone(),
        files: files.len() as u64,
        bytes,
        documents: files.iter().map(|file| file.totals.documents).sum(),
        text_bytes: files.iter().map(|file| file.totals.text_bytes).sum(),
        skipped_records,
        skipped_files: SkippedFiles { count, examples: skipped },
        seconds: context.seconds(),
    });
    Ok(OperationOutput { imported: files, ..context.outcome })
}

/// Gives each file an object of its own, as an upload has, so that it can be deleted by itself.
fn store_files(
    store: &Store,
    read: Vec<(String, ReadFile)>,
    context: &Context,
) -> Result<Vec<CorpusFile>> {
    let mut built = Vec::new();
    for (name, ReadFile { shards, report }) in read {
        context.stages.monitor.check()?;
        let mut object = NewObject::create(store)?;
        built.push((Corpus::link(&mut object, &shards)?, object, name, report));
    }
    built
        .into_iter()
        .map(|(totals, object, name, report)| {
            Ok(CorpusFile { name, object: object.finish()?, totals, report })
        })
        .collect()
}

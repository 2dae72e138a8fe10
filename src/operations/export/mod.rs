//! `export`: sends the job's dataset, or else its corpus, to S3.

mod stages;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(super) use stages::{OpenTarget, SendFiles};

use self::stages::{Content, Target};
use super::{Context, OperationOutput};
use crate::error::Result;
use crate::name::{Kind, Name};
use crate::pack::{CARD_FILE, LINEAGE_FILE, MANIFEST_FILE, Manifest};
use crate::s3::{Location, S3};
use crate::store::{FileEntry, ObjectId, Store};

/// Of the text in one file of a corpus.
const PART_BYTES: u64 = 256 << 20;

/// Sends the dataset, or else the corpus, to S3.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExportSpec {
    /// A folder under an `s3://` prefix that the server allows.
    pub uri: String,
    /// Write even if the folder has objects. Those with other names stay.
    #[serde(default)]
    pub overwrite: bool,
}

impl ExportSpec {
    pub fn location(&self, s3: &S3) -> Result<Location> {
        s3.to_export(&self.uri).map_err(|error| error.at("/export/uri"))
    }
}

/// What `export` sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ExportResult {
    pub uri: String,
    /// What was sent.
    pub kind: Kind,
    pub name: Name,
    pub files: u64,
    pub bytes: u64,
    pub seconds: f64,
}

type Files = Vec<(String, Content)>;

pub(super) fn run(spec: &ExportSpec, mut context: Context) -> Result<OperationOutput> {
    let s3 = &context.environment.s3;
    let target = Target { location: spec.location(s3)?, s3: s3.clone() };
    // The mark outlives a build, so that a job which starts over is not refused for its own files.
    let (store, mark) = (context.stages.store, context.stages.lasting_path("export-begun"));
    let must_be_empty = !spec.overwrite && !store.path(&mark).exists();
    context.stages.run_one(&OpenTarget { target: target.clone(), must_be_empty })?;
    store.create_once(&mark, b"")?;
    let (kind, name, object) = context.input();
    let files = match kind {
        Kind::Dataset => dataset_files(store, &object)?,
        _ => corpus_files(&context)?,
    };
    let mut sent =
        context.stages.run(&SendFiles { target: target.clone(), files, after: Vec::new() })?;
    let manifest = match kind {
        Kind::Dataset => text(store, &object, MANIFEST_FILE)?,
        _ => Content::Text(format!("{:#}\n", serde_json::json!({"files": sent}))),
    };
    // It goes last, so a reader who finds it has everything.
    let last =
        SendFiles { target, files: vec![(MANIFEST_FILE.into(), manifest)], after: sent.clone() };
    sent.extend(context.stages.run(&last)?);
    let (files, bytes) = (sent.len() as u64, sent.iter().map(|file| file.bytes).sum());
    context.outcome.result.export = Some(ExportResult {
        uri: spec.uri.clone(),
        kind,
        name,
        files,
        bytes,
        seconds: context.seconds(),
    });
    Ok(context.outcome)
}

fn dataset_files(store: &Store, object: &ObjectId) -> Result<Files> {
    let manifest: Manifest = store.read_json(&object.path(MANIFEST_FILE))?;
    let stored = |entry: FileEntry| (entry.path.clone(), Content::Stored(object.clone(), entry));
    let mut files: Files = manifest.files.into_iter().map(stored).collect();
    for path in [CARD_FILE, LINEAGE_FILE] {
        files.push((path.into(), text(store, object, path)?));
    }
    Ok(files)
}

fn text(store: &Store, object: &ObjectId, path: &str) -> Result<Content> {
    Ok(Content::Text(String::from_utf8_lossy(&store.read(&object.path(path))?).into()))
}

fn corpus_files(context: &Context) -> Result<Files> {
    let (_, corpus) = context.corpus()?;
    let shares = corpus.divide((corpus.totals().text_bytes / PART_BYTES).max(1));
    let count = shares.len();
    Ok(shares
        .into_iter()
        .enumerate()
        .map(|(index, share)| {
            (format!("part-{index:05}-of-{count:05}.jsonl"), Content::Documents(share))
        })
        .collect())
}

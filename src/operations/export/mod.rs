//! `export` sends the job's dataset, or else its corpus, to S3 or to a folder.

mod documents;
mod folder;
mod old_files;
mod send;
mod spec;
mod target;

pub use folder::ExportRoots;
pub use spec::{ExportResult, ExportSpec};

use self::documents::{Encoding, FindColumns};
use self::old_files::{OpenTarget, RemoveOld};
use self::send::{Content, SendFiles};
use super::shared::{Context, Existing, InputRef, OperationSpec, StageRunner, Upstream};
use crate::error::Result;
use crate::name::Kind;
use crate::pack::{CARD_FILE, LINEAGE_FILE, MANIFEST_FILE, Manifest};
use crate::store::{FileEntry, ObjectId, Store};

/// Each file of an exported corpus has about this much text.
const FILE_TEXT_BYTES: u64 = 256 << 20;

type Files = Vec<(String, Content)>;

impl OperationSpec for ExportSpec {
    type Result = ExportResult;

    fn stages() -> Vec<StageRunner> {
        vec![
            StageRunner::of::<OpenTarget>(),
            StageRunner::of::<RemoveOld>(),
            StageRunner::of::<FindColumns>(),
            StageRunner::of::<SendFiles>(),
        ]
    }

    fn main_inputs(&self, upstream: &Upstream) -> Vec<InputRef> {
        upstream.dataset.clone().map_or_else(|| upstream.corpora.clone(), |dataset| vec![dataset])
    }

    fn reads_corpus(&self, upstream: &Upstream) -> bool {
        upstream.dataset.is_none()
    }

    fn resolve(&mut self, upstream: &Upstream) -> Result<()> {
        self.check_format(upstream.dataset.is_some())
    }

    fn check(&mut self, _: &Upstream, existing: &Existing) -> Result<()> {
        self.target(&existing.environment).map(drop)
    }

    fn run(&self, context: &mut Context) -> Result<ExportResult> {
        let store = context.stages.store;
        let target = self.target(context.environment)?;
        // The mark outlives a build, so a job that starts over is not refused for its own files.
        let mark = context.stages.job_path("export-begun");
        let must_be_empty = !self.overwrite && !store.path(&mark).exists();
        let old = context.stages.run_one(&OpenTarget { target: target.clone(), must_be_empty })?;
        store.create_once(&mark, b"")?;
        if self.overwrite {
            // The old manifest must not describe files that are being replaced.
            let old = [MANIFEST_FILE.into()].into();
            context.stages.run(&RemoveOld { target: target.clone(), old, sent: [].into() })?;
        }

        let kind = context.main_input().kind;
        let object = context.main_input().pin.objects[0].clone();
        let (files, encoding) = match kind {
            Kind::Dataset => (dataset_files(store, &object)?, Encoding::default()),
            _ => self.corpus_files(context)?,
        };
        let send = SendFiles { target: target.clone(), encoding, files, after: Vec::new() };
        let mut sent = context.stages.run(&send)?;

        if self.overwrite {
            let sent = sent.iter().map(|file| file.path.clone()).collect();
            let old = old.into_iter().collect();
            context.stages.run(&RemoveOld { target: target.clone(), old, sent })?;
        }
        // The manifest goes last, so a reader who finds it has everything.
        let manifest = match kind {
            Kind::Dataset => text(store, &object, MANIFEST_FILE)?,
            _ => Content::Text(format!("{:#}\n", serde_json::json!({"files": sent}))),
        };
        let files = vec![(MANIFEST_FILE.into(), manifest)];
        sent.extend(context.stages.run(&SendFiles { files, after: sent.clone(), ..send })?);
        Ok(ExportResult {
            uri: self.uri.clone(),
            kind,
            name: context.main_input().name.clone(),
            files: sent.len() as u64,
            bytes: sent.iter().map(|file| file.bytes).sum(),
            seconds: context.seconds(),
        })
    }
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

impl ExportSpec {
    fn corpus_files(&self, context: &mut Context) -> Result<(Files, Encoding)> {
        let corpus = context.corpus()?;
        let parts = corpus.divide((corpus.totals().text_bytes / FILE_TEXT_BYTES).max(1));
        let encoding = Encoding::of(self, &parts, &mut context.stages)?;
        let count = parts.len();
        let extension = encoding.extension();
        let file = |(index, part)| {
            (format!("part-{index:05}-of-{count:05}.{extension}"), Content::Documents(part))
        };
        Ok((parts.into_iter().enumerate().map(file).collect(), encoding))
    }
}

//! Adds files to an uploaded corpus, and removes them.

use std::io::Read;

use super::resources::{Added, Catalog};
use crate::commit_point::CommitPoint;
use crate::corpus::read::{Destination, ReadOptions, ingest};
use crate::corpus::{Corpus, Shard};
use crate::db::corpus_files::FileRow;
use crate::db::{self, Conn};
use crate::error::{Code, Result};
use crate::jobs::blocking;
use crate::jobs::files::{check_same_file, check_takes_files};
use crate::memory::MemoryConsumer;
use crate::name::{FileName, Kind, Name};
use crate::resource::CorpusFile;
use crate::store::{Digesting, NewObject};

/// A file that a caller is sending.
pub struct Upload {
    pub corpus: Name,
    pub file: FileName,
    pub options: ReadOptions,
    pub body: Box<dyn Read + Send>,
    pub memory: MemoryConsumer,
}

impl Upload {
    /// Reads the body, and fails unless it is the file `existing` sent again.
    pub async fn check_repeats(self, existing: &FileRow) -> Result<()> {
        let Self { options, body, .. } = self;
        // One byte more is enough to tell that it is another file.
        let max_bytes = existing.file.report.bytes + 1;
        let sha256 = blocking(move || {
            let mut body = Digesting::new(body.take(max_bytes));
            std::io::copy(&mut body, &mut std::io::sink())?;
            Ok(body.finish("").1.sha256)
        });
        check_same_file(existing, &sha256.await?, &options)
    }
}

impl Catalog {
    pub async fn get_file(&self, corpus: &Name, file: &FileName) -> Result<FileRow> {
        get(&mut *self.jobs.db.connection().await?, corpus, file).await
    }

    /// Returns the file that has this name already, if any. Fails if the corpus takes no uploads.
    pub async fn find_for_upload(&self, corpus: &Name, file: &FileName) -> Result<Option<FileRow>> {
        find_for_upload(&mut *self.jobs.db.connection().await?, corpus, file.as_str()).await
    }

    /// Parses the upload into shards on `threads` threads, and adds it to its corpus.
    pub async fn add_file(&self, upload: Upload, threads: usize) -> Result<Added<FileRow>> {
        let Upload { corpus, file, options, body, memory } = upload;
        self.jobs.check_free_disk().await?;
        let name = file.to_string();
        let store = self.jobs.store.clone();
        let limits = self.jobs.config.file_limits;
        let staged = blocking(move || {
            let mut object = NewObject::create(&store)?;
            let write =
                |index, file: [&[u8]; 2]| object.write_blob(&Shard::file_name(index), &file);
            let (shards, report) = ingest(
                &name,
                body,
                &options,
                &Destination {
                    write: &write,
                    scratch: store.root(),
                    threads,
                    limits,
                    memory: &memory,
                },
            )?;
            let totals = Corpus::write_index(&mut object, &shards)?;
            Ok(CorpusFile { name, object: object.finish()?, totals, report })
        });
        let staged = staged.await?;
        let object = staged.object.clone();
        let added = self.record_file(&corpus, staged).await;
        self.jobs.discard(&object).await;
        added
    }

    /// Adds `file` to its corpus, unless something took its name while it was being read.
    async fn record_file(&self, corpus: &Name, file: CorpusFile) -> Result<Added<FileRow>> {
        let mut transaction = self.jobs.db.write().await?;
        if let Some(existing) = find_for_upload(&mut transaction, corpus, &file.name).await? {
            check_same_file(&existing, &file.report.sha256, &file.report.options)?;
            return Ok(Added { item: existing, is_new: false });
        }
        self.jobs.admit(&mut transaction, std::slice::from_ref(&file.object)).await?;
        let created_at =
            db::corpus_files::insert(&mut transaction, corpus, std::slice::from_ref(&file)).await?;
        let row = FileRow { file, created_at };
        transaction.commit().await?;
        CommitPoint::UploadRecorded.reach();
        metrics::counter!("corpusmill_uploaded_bytes_total").increment(row.file.report.bytes);
        Ok(Added { item: row, is_new: true })
    }

    /// Removes the file from the database, and then frees its disk.
    pub async fn delete_file(&self, corpus: &Name, file: &FileName) -> Result<()> {
        let mut transaction = self.jobs.db.write().await?;
        let file = get(&mut transaction, corpus, file).await?.file;
        db::inputs::check_unused(&mut transaction, Kind::Corpus, corpus).await?;
        db::corpus_files::delete(&mut transaction, corpus, &file.name).await?;
        let is_shared = db::corpus_files::uses(&mut transaction, &file.object).await?;
        if is_shared {
            db::erasures::insert(&mut transaction, &file.object, &file.name).await?;
        }
        transaction.commit().await?;
        CommitPoint::ResourceForgotten.reach();
        if is_shared {
            self.jobs.erase_deleted_files().await;
        } else {
            self.jobs.remove_folder(file.object.folder()).await;
        }
        Ok(())
    }
}

async fn get(conn: &mut Conn, corpus: &Name, file: &FileName) -> Result<FileRow> {
    db::resources::get(conn, Kind::Corpus, corpus).await?;
    let missing = || Code::NotFound.error(format!("The corpus `{corpus}` has no file `{file}`."));
    db::corpus_files::find(conn, corpus, file.as_str()).await?.ok_or_else(missing)
}

async fn find_for_upload(conn: &mut Conn, corpus: &Name, file: &str) -> Result<Option<FileRow>> {
    check_takes_files(conn, corpus).await?;
    db::corpus_files::find(conn, corpus, file).await
}

//! The rules for adding a file to a corpus, which uploads and imports both follow.

use crate::corpus::read::ReadOptions;
use crate::db::corpus_files::FileRow;
use crate::db::resources::Holder;
use crate::db::{self, Conn};
use crate::error::{Code, Result};
use crate::name::{Kind, Name};

/// Fails if `corpus` is, or will be, the output of `clean`.
pub async fn check_takes_files(conn: &mut Conn, corpus: &Name) -> Result<()> {
    match db::resources::holder(conn, Kind::Corpus, corpus).await? {
        Holder::Job(job) => Err(Code::NameTaken.error(format!(
            "Job {job} has reserved the corpus name `{corpus}`. Add the files to another."
        ))),
        Holder::Resource(resource) if resource.object.is_some() => {
            Err(Code::Immutable.error(format!(
                "A job made the corpus `{corpus}`, so it cannot change. Add the files to another."
            )))
        }
        _ => Ok(()),
    }
}

/// Fails unless a file that is sent under the name of `existing` has the same bytes and options.
pub fn check_same_file(existing: &FileRow, sha256: &str, options: &ReadOptions) -> Result<()> {
    let report = &existing.file.report;
    // Naming the format that was found anyway is no difference.
    let resolved = |options: &ReadOptions| ReadOptions {
        format: options.format.or(Some(report.format)),
        ..options.clone()
    };
    let difference = match () {
        () if report.sha256 != sha256 => "other bytes",
        () if resolved(&report.options) != resolved(options) => "other reading options",
        () => return Ok(()),
    };
    Err(Code::Immutable.error(format!(
        "The corpus has a file `{}` with {difference}. Use another name, or delete that file \
         first.",
        existing.file.name
    )))
}

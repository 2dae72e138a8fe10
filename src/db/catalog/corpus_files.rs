//! The files of uploaded corpora.

use sqlx::any::AnyRow;
use sqlx::{Row, query};

use crate::corpus::Totals;
use crate::db::columns::{json, text, to_json};
use crate::db::{Conn, Timestamp};
use crate::error::Result;
use crate::name::Name;
use crate::resource::{CorpusFile, Lineage, Pin};

pub struct FileRow {
    pub file: CorpusFile,
    pub created_at: Timestamp,
}

fn from_row(row: &AnyRow) -> Result<FileRow> {
    let file = CorpusFile {
        name: row.try_get("name")?,
        object: text(row, "object")?,
        totals: json(row, "totals")?,
        report: json(row, "report")?,
    };
    Ok(FileRow { file, created_at: Timestamp(row.try_get("created_at")?) })
}

pub async fn find(conn: &mut Conn, corpus: &Name, name: &str) -> Result<Option<FileRow>> {
    let find = query("SELECT * FROM corpus_files WHERE corpus = $1 AND name = $2")
        .bind(corpus.as_str())
        .bind(name);
    find.fetch_optional(conn).await?.as_ref().map(from_row).transpose()
}

/// Lists files in order of name, from the one after `after`.
pub async fn list(
    conn: &mut Conn,
    corpus: &Name,
    after: &str,
    limit: usize,
) -> Result<Vec<FileRow>> {
    let rows =
        query("SELECT * FROM corpus_files WHERE corpus = $1 AND name > $2 ORDER BY name LIMIT $3");
    rows.bind(corpus.as_str())
        .bind(after)
        .bind(limit as i64)
        .fetch_all(conn)
        .await?
        .iter()
        .map(from_row)
        .collect()
}

/// Pins the corpus with the files that it has now.
pub async fn pin(conn: &mut Conn, corpus: &Name) -> Result<Pin> {
    let rows =
        query("SELECT name, object, totals FROM corpus_files WHERE corpus = $1 ORDER BY name");
    let mut objects = Vec::new();
    let mut files = Vec::new();
    let mut totals = Vec::<Totals>::new();
    for row in rows.bind(corpus.as_str()).fetch_all(conn).await? {
        let file: Totals = json(&row, "totals")?;
        objects.push(text(&row, "object")?);
        files.push((row.try_get("name")?, file.documents));
        totals.push(file);
    }
    Ok(Pin { files, ..Pin::corpus(objects, totals.into_iter().sum()) })
}

/// Adds `file`, and makes the corpus if this is its first.
pub async fn insert(conn: &mut Conn, corpus: &Name, file: CorpusFile) -> Result<FileRow> {
    let created_at = Timestamp::now();
    ensure_uploaded_corpus(conn, corpus).await?;
    query(
        "INSERT INTO corpus_files (corpus, name, object, totals, report, created_at) \
         VALUES ($1, $2, $3, $4, $5, $6)",
    )
    .bind(corpus.as_str())
    .bind(&file.name)
    .bind(&file.object.0)
    .bind(to_json(&file.totals))
    .bind(to_json(&file.report))
    .bind(created_at.0)
    .execute(conn)
    .await?;
    Ok(FileRow { file, created_at })
}

/// Makes a corpus to upload to, unless the name has one.
async fn ensure_uploaded_corpus(conn: &mut Conn, name: &Name) -> Result<()> {
    query(
        "INSERT INTO resources (kind, name, lineage, created_at) \
         VALUES ('corpus', $1, $2, $3) ON CONFLICT DO NOTHING",
    )
    .bind(name.as_str())
    .bind(to_json(&Lineage::external(None)))
    .bind(Timestamp::now().0)
    .execute(conn)
    .await?;
    Ok(())
}

pub async fn delete(conn: &mut Conn, corpus: &Name, name: &str) -> Result<()> {
    query("DELETE FROM corpus_files WHERE corpus = $1 AND name = $2")
        .bind(corpus.as_str())
        .bind(name)
        .execute(conn)
        .await?;
    Ok(())
}

//! The files of uploaded corpora.

use serde::{Deserialize, Serialize};
use sqlx::any::AnyRow;
use sqlx::{Row, query};

use super::{Conn, Timestamp, json, to_json, word};
use crate::corpus::Totals;
use crate::corpus::read::{ReadOptions, Skipped};
use crate::error::Result;
use crate::name::Name;
use crate::resource::Pin;
use crate::store::ObjectId;

pub struct FileRow {
    pub name: String,
    pub object: ObjectId,
    pub totals: Totals,
    pub record: FileRecord,
    pub created_at: Timestamp,
}

/// What was sent, and how reading it went.
#[derive(Serialize, Deserialize)]
pub struct FileRecord {
    pub sha256: String,
    pub bytes: u64,
    pub options: ReadOptions,
    pub skipped: Skipped,
    pub warnings: Vec<String>,
}

fn from_row(row: &AnyRow) -> Result<FileRow> {
    Ok(FileRow {
        name: row.try_get("name")?,
        object: word(row, "object")?,
        totals: json(row, "totals")?,
        record: json(row, "record")?,
        created_at: Timestamp(row.try_get("created_at")?),
    })
}

pub async fn find(conn: &mut Conn, corpus: &Name, name: &str) -> Result<Option<FileRow>> {
    let find = query("SELECT * FROM corpus_files WHERE corpus = $1 AND name = $2")
        .bind(corpus.as_str())
        .bind(name);
    find.fetch_optional(conn).await?.as_ref().map(from_row).transpose()
}

/// Files in order of name, from the one after `after`.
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

pub(super) async fn pin(conn: &mut Conn, corpus: &Name) -> Result<Pin> {
    let rows = query("SELECT object, totals FROM corpus_files WHERE corpus = $1 ORDER BY name")
        .bind(corpus.as_str())
        .fetch_all(conn)
        .await?;
    let objects = rows.iter().map(|row| word(row, "object")).collect::<Result<_>>()?;
    Ok(Pin::corpus(
        objects,
        rows.iter().map(|row| json::<Totals>(row, "totals")).sum::<Result<_>>()?,
    ))
}

pub async fn insert(conn: &mut Conn, corpus: &Name, file: &FileRow) -> Result<()> {
    query("INSERT INTO corpus_files (corpus, name, object, totals, record, created_at) VALUES ($1, $2, $3, $4, $5, $6)")
        .bind(corpus.as_str())
        .bind(&file.name)
        .bind(&file.object.0)
        .bind(to_json(&file.totals))
        .bind(to_json(&file.record))
        .bind(file.created_at.0)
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

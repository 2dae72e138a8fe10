//! The files of uploaded corpora.

use std::collections::HashMap;

use itertools::Itertools;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row, query};

use crate::corpus::Totals;
use crate::db::columns::{json, text, to_json};
use crate::db::{Conn, Timestamp};
use crate::error::Result;
use crate::name::Name;
use crate::resource::{CorpusFile, Lineage, Pin, Snapshot};
use crate::store::{ObjectId, sha256};

/// A statement for each file would take most of the time of an import of small files.
const FILES_PER_STATEMENT: usize = 50;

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

/// Returns those of the files with these `names` that the corpus has.
pub async fn find_all(
    conn: &mut Conn,
    corpus: &Name,
    names: &[&str],
) -> Result<HashMap<String, FileRow>> {
    let mut found = HashMap::new();
    for names in names.chunks(FILES_PER_STATEMENT) {
        let places = (2..).take(names.len()).map(|number| format!("${number}")).join(", ");
        let sql = format!("SELECT * FROM corpus_files WHERE corpus = $1 AND name IN ({places})");
        let find = query(AssertSqlSafe(sql)).bind(corpus.as_str());
        let find = names.iter().fold(find, |find, name| find.bind(*name));
        for row in find.fetch_all(&mut *conn).await? {
            let row = from_row(&row)?;
            found.insert(row.file.name.clone(), row);
        }
    }
    Ok(found)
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

/// Lists, as [`list`] does, the files that have skipped records or warnings.
pub async fn list_with_notes(
    conn: &mut Conn,
    corpus: &Name,
    after: &str,
    limit: usize,
) -> Result<Vec<FileRow>> {
    // The two databases have no JSON function in common. These patterns cannot match inside a JSON
    // string, since quotes are escaped there.
    let rows = query(
        r#"SELECT * FROM corpus_files WHERE corpus = $1 AND name > $2
           AND NOT (report LIKE '%"skipped":{"count":0,%' AND report LIKE '%"warnings":[]%')
           ORDER BY name LIMIT $3"#,
    );
    let rows = rows.bind(corpus.as_str()).bind(after).bind(limit as i64).fetch_all(conn).await?;
    rows.iter().map(from_row).collect()
}

/// Pins the files that the corpus had at `version`, and still has.
pub async fn pin(conn: &mut Conn, corpus: &Name, version: i64) -> Result<Pin> {
    let rows = query(
        "SELECT name, object, totals FROM corpus_files WHERE corpus = $1 AND version <= $2 \
         ORDER BY name",
    );
    let mut objects = Vec::<ObjectId>::new();
    let mut files = Vec::<(String, u64)>::new();
    let mut totals = Vec::<Totals>::new();
    for row in rows.bind(corpus.as_str()).bind(version).fetch_all(conn).await? {
        let file: Totals = json(&row, "totals")?;
        objects.push(ObjectId(row.try_get("object")?));
        files.push((row.try_get("name")?, file.documents));
        totals.push(file);
    }
    let digest = sha256(to_json(&(&files, &objects)).as_bytes());
    let snapshot = Some(Snapshot { version, files: files.len(), digest });
    Ok(Pin { files, snapshot, ..Pin::corpus(objects, totals.into_iter().sum()) })
}

/// Fills in the lists of a compact pin. Returns `None` if one of its files has been deleted.
pub async fn expand(conn: &mut Conn, corpus: &Name, compact: Pin) -> Result<Option<Pin>> {
    let Some(snapshot) = &compact.snapshot else { return Ok(Some(compact)) };
    let whole = pin(conn, corpus, snapshot.version).await?;
    Ok((whole.snapshot == compact.snapshot).then_some(whole))
}

/// Adds `files`, and makes the corpus if they are its first. Returns their `created_at`.
pub async fn insert(conn: &mut Conn, corpus: &Name, files: &[CorpusFile]) -> Result<Timestamp> {
    let created_at = Timestamp::now();
    ensure_uploaded_corpus(conn, corpus).await?;
    let version = raise_version(conn, corpus).await?;
    for files in files.chunks(FILES_PER_STATEMENT) {
        let row = |at: usize| format!("($1, $2, $3, ${})", (at..at + 4).join(", $"));
        let rows = (4..).step_by(4).take(files.len()).map(row).join(", ");
        let sql = format!(
            "INSERT INTO corpus_files (corpus, version, created_at, name, object, totals, report) \
             VALUES {rows}"
        );
        let mut insert =
            query(AssertSqlSafe(sql)).bind(corpus.as_str()).bind(version).bind(created_at.0);
        for CorpusFile { name, object, totals, report } in files {
            insert = insert.bind(name).bind(&object.0).bind(to_json(totals)).bind(to_json(report));
        }
        insert.execute(&mut *conn).await?;
    }
    Ok(created_at)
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

async fn raise_version(conn: &mut Conn, corpus: &Name) -> Result<i64> {
    let raise = query(
        "UPDATE resources SET version = version + 1, current_pin = NULL \
         WHERE kind = 'corpus' AND name = $1 RETURNING version",
    );
    // Fetching every row runs the statement to its end.
    Ok(raise.bind(corpus.as_str()).fetch_all(conn).await?[0].try_get(0)?)
}

pub async fn delete(conn: &mut Conn, corpus: &Name, name: &str) -> Result<()> {
    raise_version(conn, corpus).await?;
    query("DELETE FROM corpus_files WHERE corpus = $1 AND name = $2")
        .bind(corpus.as_str())
        .bind(name)
        .execute(conn)
        .await?;
    Ok(())
}

pub async fn objects(conn: &mut Conn, corpus: &Name) -> Result<Vec<ObjectId>> {
    let rows = query("SELECT DISTINCT object FROM corpus_files WHERE corpus = $1");
    rows.bind(corpus.as_str())
        .fetch_all(conn)
        .await?
        .iter()
        .map(|row| text(row, "object"))
        .collect()
}

/// Returns whether any file is in `object`.
pub async fn uses(conn: &mut Conn, object: &ObjectId) -> Result<bool> {
    let find = query("SELECT name FROM corpus_files WHERE object = $1 LIMIT 1").bind(&object.0);
    Ok(find.fetch_optional(conn).await?.is_some())
}

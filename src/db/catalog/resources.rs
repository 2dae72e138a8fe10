//! Named corpora, tokenizers, datasets and models, and the names that jobs have reserved.

use sqlx::any::AnyRow;
use sqlx::{Row, query};

use super::corpus_files;
use crate::db::columns::{json, text, to_json};
use crate::db::{Conn, Timestamp, imports};
use crate::error::{Code, Error, Result};
use crate::name::{Kind, Name};
use crate::resource::{Contents, Lineage, NewResource, Pin};
use crate::store::ObjectId;

pub struct Resource {
    pub kind: Kind,
    pub name: Name,
    /// An uploaded corpus has no object of its own, and is the only resource that can change.
    pub object: Option<ObjectId>,
    pub lineage: Lineage,
    pub created_at: Timestamp,
    pin: Option<Pin>,
    /// An uploaded corpus has these two in place of a `pin`.
    version: i64,
    current_pin: Option<Pin>,
    contents: Option<String>,
}

impl Resource {
    fn from_row(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            kind: text(row, "kind")?,
            name: text(row, "name")?,
            object: text(row, "object")?,
            lineage: json(row, "lineage")?,
            created_at: Timestamp(row.try_get("created_at")?),
            pin: json(row, "pin")?,
            version: row.try_get("version")?,
            current_pin: json(row, "current_pin")?,
            contents: row.try_get("contents")?,
        })
    }

    /// Returns the object and contents of anything but an uploaded corpus.
    pub fn contents<C: Contents>(&self) -> Result<(ObjectId, C)> {
        match (&self.object, &self.contents) {
            (Some(object), Some(contents)) => {
                Ok((object.clone(), serde_json::from_slice(contents.as_bytes())?))
            }
            _ => Err(Error::internal(format!("The {} `{}` has no object.", self.kind, self.name))),
        }
    }

    /// Pins the resource as it is now.
    pub async fn pin(&self, conn: &mut Conn) -> Result<Pin> {
        match &self.pin {
            Some(pin) => Ok(pin.clone()),
            None => corpus_files::pin(conn, &self.name, self.version).await,
        }
    }

    /// Pins the resource without listing its files, which is quick if it has not changed.
    pub async fn compact_pin(&self, conn: &mut Conn) -> Result<Pin> {
        match &self.current_pin {
            Some(pin) => Ok(pin.clone()),
            None => Ok(self.pin(conn).await?.compact()),
        }
    }

    /// Returns the compact pin, and stores it for the next job. It needs a write transaction.
    pub async fn pin_for_job(&self, conn: &mut Conn) -> Result<Pin> {
        let pin = self.compact_pin(conn).await?;
        if self.pin.is_none() && self.current_pin.is_none() {
            let update =
                query("UPDATE resources SET current_pin = $1 WHERE kind = 'corpus' AND name = $2");
            update.bind(to_json(&pin)).bind(self.name.as_str()).execute(conn).await?;
        }
        Ok(pin)
    }
}

/// Says what holds a name. A job holds the names that it has reserved for its outputs.
pub enum Holder {
    Nothing,
    Job(Name),
    Resource(Box<Resource>),
}

pub async fn holder(conn: &mut Conn, kind: Kind, name: &Name) -> Result<Holder> {
    let find = query("SELECT * FROM resources WHERE kind = $1 AND name = $2")
        .bind(kind.as_str())
        .bind(name.as_str());
    let Some(row) = find.fetch_optional(conn).await? else { return Ok(Holder::Nothing) };
    Ok(match text(&row, "reserved_by")? {
        Some(job) => Holder::Job(job),
        None => Holder::Resource(Box::new(Resource::from_row(&row)?)),
    })
}

/// Returns the resource if `job` made it, and not whatever has its name now.
pub async fn made_by(
    conn: &mut Conn,
    kind: Kind,
    name: &Name,
    job: &Name,
) -> Result<Option<Resource>> {
    Ok(match holder(conn, kind, name).await? {
        // A tokenizer that was kept from a sweep names the job too, but a caller made it.
        Holder::Resource(it) if it.lineage.sweep_point.is_none() => {
            Some(*it).filter(|it| it.lineage.job.as_ref() == Some(job))
        }
        _ => None,
    })
}

pub async fn get(conn: &mut Conn, kind: Kind, name: &Name) -> Result<Resource> {
    let detail = match holder(conn, kind, name).await? {
        Holder::Resource(resource) => return Ok(*resource),
        Holder::Job(job) => format!("The {kind} `{name}` is not made yet. Wait for job {job}."),
        Holder::Nothing => format!("There is no {kind} named `{name}`."),
    };
    Err(Code::NotFound.error(detail))
}

/// Fails unless nothing holds the name.
pub async fn check_free(conn: &mut Conn, kind: Kind, name: &Name) -> Result<()> {
    let detail = match holder(conn, kind, name).await? {
        Holder::Nothing => match imports::pending(conn, name).await?.first() {
            Some(job) if kind == Kind::Corpus => {
                format!("Job {job} will import into the corpus `{name}`. Choose another name.")
            }
            _ => return Ok(()),
        },
        Holder::Job(job) => format!(
            "Job {job} has reserved the {kind} name `{name}`. Choose another, or cancel that job."
        ),
        Holder::Resource(_) => format!(
            "There is already a {kind} named `{name}`. Choose another name, or delete it first."
        ),
    };
    Err(Code::NameTaken.error(detail))
}

/// Lists resources in order of name, from the one after `after`.
pub async fn list(conn: &mut Conn, kind: Kind, after: &str, limit: usize) -> Result<Vec<Resource>> {
    let rows = query(
        "SELECT * FROM resources WHERE kind = $1 AND reserved_by IS NULL AND name > $2 \
         ORDER BY name LIMIT $3",
    );
    let rows = rows.bind(kind.as_str()).bind(after).bind(limit as i64).fetch_all(conn).await?;
    rows.iter().map(Resource::from_row).collect()
}

/// Lists the first names in order.
pub async fn names(conn: &mut Conn, kind: Kind, limit: usize) -> Result<Vec<Name>> {
    let rows = query(
        "SELECT name FROM resources WHERE kind = $1 AND reserved_by IS NULL ORDER BY name LIMIT $2",
    );
    let rows = rows.bind(kind.as_str()).bind(limit as i64).fetch_all(conn).await?;
    rows.iter().map(|row| text(row, "name")).collect()
}

pub async fn reserve(conn: &mut Conn, kind: Kind, name: &Name, job: &Name) -> Result<()> {
    check_free(conn, kind, name).await?;
    let insert = query(
        "INSERT INTO resources (kind, name, reserved_by, created_at) VALUES ($1, $2, $3, $4)",
    );
    insert
        .bind(kind.as_str())
        .bind(name.as_str())
        .bind(job.as_str())
        .bind(Timestamp::now().0)
        .execute(conn)
        .await?;
    Ok(())
}

/// Frees the names that `job` still holds, and returns them.
pub async fn release(conn: &mut Conn, job: &Name) -> Result<Vec<(Kind, Name)>> {
    let rows = query("DELETE FROM resources WHERE reserved_by = $1 RETURNING kind, name")
        .bind(job.as_str())
        .fetch_all(conn)
        .await?;
    rows.iter().map(|row| Ok((text(row, "kind")?, text(row, "name")?))).collect()
}

/// Makes `resource` visible, in place of any reservation of its name.
pub async fn publish(conn: &mut Conn, resource: &NewResource) -> Result<()> {
    let kind = resource.kind.as_str();
    let name = resource.name.as_str();
    let unreserve =
        query("DELETE FROM resources WHERE kind = $1 AND name = $2 AND reserved_by IS NOT NULL");
    unreserve.bind(kind).bind(name).execute(&mut *conn).await?;
    query(
        "INSERT INTO resources (kind, name, object, pin, lineage, contents, created_at) \
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
    )
    .bind(kind)
    .bind(name)
    .bind(&resource.object.0)
    .bind(to_json(&resource.pin))
    .bind(to_json(&resource.lineage))
    .bind(&resource.contents)
    .bind(Timestamp::now().0)
    .execute(conn)
    .await?;
    Ok(())
}

/// Deletes the resource and the rows that belong to it. The caller must remove its objects.
pub async fn delete(conn: &mut Conn, kind: Kind, name: &Name) -> Result<()> {
    let dependents = match kind {
        Kind::Corpus => Some("DELETE FROM corpus_files WHERE corpus = $1"),
        Kind::Tokenizer => Some("DELETE FROM metrics WHERE tokenizer = $1"),
        Kind::Dataset | Kind::Model => None,
    };
    if let Some(sql) = dependents {
        query(sql).bind(name.as_str()).execute(&mut *conn).await?;
    }
    query("DELETE FROM resources WHERE kind = $1 AND name = $2")
        .bind(kind.as_str())
        .bind(name.as_str())
        .execute(conn)
        .await?;
    Ok(())
}

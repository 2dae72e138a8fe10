//! The deleted files whose bytes are still in an object that other files need.

use sqlx::{Row, query};

use crate::db::Conn;
use crate::db::columns::text;
use crate::error::Result;
use crate::store::ObjectId;

pub async fn insert(conn: &mut Conn, object: &ObjectId, file: &str) -> Result<()> {
    let insert = query("INSERT INTO erasures (object, name) VALUES ($1, $2)");
    insert.bind(&object.0).bind(file).execute(conn).await?;
    Ok(())
}

pub async fn list(conn: &mut Conn) -> Result<Vec<(ObjectId, String)>> {
    let rows = query("SELECT object, name FROM erasures").fetch_all(conn).await?;
    rows.iter().map(|row| Ok((text(row, "object")?, row.try_get("name")?))).collect()
}

pub async fn delete(conn: &mut Conn, object: &ObjectId, file: &str) -> Result<()> {
    let delete = query("DELETE FROM erasures WHERE object = $1 AND name = $2");
    delete.bind(&object.0).bind(file).execute(conn).await?;
    Ok(())
}

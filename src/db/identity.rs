//! Ties the database to its data directory.

use sqlx::{Row, query};

use super::Conn;
use crate::error::Result;
use crate::store::{FORMAT_VERSION, Identity};

pub async fn get(conn: &mut Conn) -> Result<Option<Identity>> {
    let Some(row) = query("SELECT format_version, id FROM identity").fetch_optional(conn).await?
    else {
        return Ok(None);
    };
    Identity { format_version: row.try_get(0)?, id: row.try_get(1)? }.check("database").map(Some)
}

pub async fn insert(conn: &mut Conn, identity: &Identity) -> Result<()> {
    let insert = query("INSERT INTO identity (format_version, id) VALUES ($1, $2)");
    insert.bind(identity.format_version).bind(&identity.id).execute(conn).await?;
    Ok(())
}

pub async fn upgrade(conn: &mut Conn) -> Result<()> {
    query("UPDATE identity SET format_version = $1").bind(FORMAT_VERSION).execute(conn).await?;
    Ok(())
}

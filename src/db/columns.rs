//! Converts between columns and serde types.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::error::Result;

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored types have only string keys")
}

/// Reads a column that holds JSON. SQL's null reads as JSON's.
pub fn json<T: DeserializeOwned>(row: &AnyRow, column: &str) -> Result<T> {
    let text: Option<String> = row.try_get(column)?;
    Ok(serde_json::from_slice(text.as_deref().unwrap_or("null").as_bytes())?)
}

/// Reads a column that holds a name, an id or an enum's variant, without JSON's quotes.
pub fn text<T: DeserializeOwned>(row: &AnyRow, column: &str) -> Result<T> {
    let text: Option<String> = row.try_get(column)?;
    Ok(serde_json::from_value(text.into())?)
}

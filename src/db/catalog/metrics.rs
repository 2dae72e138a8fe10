//! Every metrics row that was measured for a tokenizer. The rows outlive their jobs.

use sqlx::{Row, query};

use crate::db::Conn;
use crate::db::columns::{json, to_json};
use crate::error::Result;
use crate::measure::Metrics;
use crate::name::Name;

pub async fn append(conn: &mut Conn, metrics: &Metrics) -> Result<()> {
    query(
        "INSERT INTO metrics (tokenizer, number, metrics)
         SELECT $1, COALESCE(MAX(number), 0) + 1, $2 FROM metrics WHERE tokenizer = $1",
    )
    .bind(metrics.tokenizer.as_str())
    .bind(to_json(metrics))
    .execute(conn)
    .await?;
    Ok(())
}

/// Lists rows with their numbers, oldest first, from the one after `after`.
pub async fn list(
    conn: &mut Conn,
    tokenizer: &Name,
    after: i64,
    limit: usize,
) -> Result<Vec<(i64, Metrics)>> {
    let rows = query(
        "SELECT number, metrics FROM metrics WHERE tokenizer = $1 AND number > $2 \
         ORDER BY number LIMIT $3",
    );
    let rows = rows.bind(tokenizer.as_str()).bind(after).bind(limit as i64).fetch_all(conn).await?;
    rows.iter().map(|row| Ok((row.try_get("number")?, json(row, "metrics")?))).collect()
}

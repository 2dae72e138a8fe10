//! All SQL. The same queries run on SQLite and on Postgres.

pub mod corpus_files;
pub mod imports;
pub mod inputs;
pub mod jobs;
pub mod metrics;
pub mod queue;
pub mod resources;
mod time;

use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::any::{AnyPoolOptions, AnyRow};
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyPool, Executor, Row};

pub use time::Timestamp;

use crate::error::{Code, Error, Result};

/// What every query runs on: a plain connection, or a transaction.
pub type Conn = sqlx::AnyConnection;
pub type Transaction = sqlx::Transaction<'static, Any>;

#[derive(Clone)]
pub struct Db {
    pool: AnyPool,
    is_sqlite: bool,
}

impl Db {
    /// The URL of the SQLite file in a data directory.
    pub fn default_url(data_dir: &Path) -> String {
        let path = data_dir.join("corpusmill.db");
        format!(
            "sqlite:{}?mode=rwc",
            percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC)
        )
    }

    /// Connects, and applies the migrations that the database lacks.
    pub async fn open(url: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let is_sqlite = url.starts_with("sqlite:");
        if !is_sqlite && !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(
                Code::InvalidRequest.error("The URL must begin with `postgres://` or `sqlite:`.")
            );
        }
        // A new SQLite file is made even if the URL does not ask for that.
        let separator = if url.contains('?') { '&' } else { '?' };
        let url = if is_sqlite && !url.contains("mode=") {
            format!("{url}{separator}mode=rwc")
        } else {
            url.to_owned()
        };
        let settings = match is_sqlite {
            true => {
                "PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"
            }
            // A server that stalls inside a transaction would hold every other one up.
            false => {
                "SET idle_in_transaction_session_timeout = '30s'; SET client_min_messages = warning"
            }
        };
        let pool = AnyPoolOptions::new()
            .max_connections(8)
            .acquire_timeout(Duration::from_secs(10))
            .after_connect(move |conn, _| {
                Box::pin(async move { conn.execute(settings).await.map(drop) })
            });
        // The pool hides why it cannot connect, so the first connection is made without it.
        sqlx::Connection::close(<Conn as sqlx::Connection>::connect(&url).await?).await?;
        let pool = pool.connect(&url).await?;
        let migrator = if is_sqlite {
            sqlx::migrate!("migrations/sqlite")
        } else {
            sqlx::migrate!("migrations/postgres")
        };
        migrator
            .run(&pool)
            .await
            .map_err(|error| Error::internal(format!("Migrating failed: {error}")))?;
        Ok(Self { pool, is_sqlite })
    }

    pub fn is_sqlite(&self) -> bool {
        self.is_sqlite
    }

    pub async fn read(&self) -> Result<PoolConnection<Any>> {
        Ok(self.pool.acquire().await?)
    }

    /// Begins a transaction that runs alone. Writes are short and few, and taking turns rules out
    /// every race between checking a name and using it.
    pub async fn write(&self) -> Result<Transaction> {
        if self.is_sqlite {
            return Ok(self.pool.begin_with("BEGIN IMMEDIATE").await?);
        }
        let mut transaction = self.pool.begin().await?;
        transaction.execute("SELECT 1 FROM pg_advisory_xact_lock(hashtext('corpusmill'))").await?;
        Ok(transaction)
    }

    pub async fn ping(&self) -> Result<()> {
        self.pool.execute("SELECT 1 FROM jobs LIMIT 1").await?;
        Ok(())
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

/// A part of `transaction` that is undone by itself if it is dropped before its commit.
pub async fn savepoint(transaction: &mut Transaction) -> Result<sqlx::Transaction<'_, Any>> {
    Ok(sqlx::Connection::begin(&mut **transaction).await?)
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::*;
        let state = error.as_database_error().and_then(|error| error.code()).unwrap_or_default();
        let code = match (&error, &*state) {
            (Io(_) | Tls(_) | PoolTimedOut | PoolClosed, _) => Code::Unavailable,
            // SQLite is busy, or Postgres is stopping or starting.
            (_, "5" | "57P01" | "57P02" | "57P03") => Code::Unavailable,
            (_, "13" | "53100") => Code::DiskFull,
            _ => Code::Internal,
        };
        code.error(format!("The database failed: {error}"))
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored types have only string keys")
}

/// A column that holds JSON. SQL's null reads as JSON's.
fn json<T: DeserializeOwned>(row: &AnyRow, column: &str) -> Result<T> {
    let text: Option<String> = row.try_get(column)?;
    Ok(serde_json::from_str(text.as_deref().unwrap_or("null"))?)
}

/// A column that holds a name, an id or an enum's variant, bare.
fn word<T: DeserializeOwned>(row: &AnyRow, column: &str) -> Result<T> {
    let text: Option<String> = row.try_get(column)?;
    Ok(serde_json::from_value(text.into())?)
}

//! Connects to the database, and runs write transactions one at a time.

use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::any::AnyPoolOptions;
use sqlx::pool::PoolConnection;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Any, AnyPool, Executor};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::disk_reserve::DiskReserve;
use super::migrations;
use crate::error::{Code, Error, Result};
use crate::store::Store;

/// Every query runs on this, which is a plain connection or a transaction.
pub type Conn = sqlx::AnyConnection;

/// Caps how long a request waits for a connection before it gets a 503.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(5);
/// Caps the wait for the write lock, which a stalled server can hold for 30 seconds.
const WRITE_LOCK_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Transaction {
    inner: sqlx::Transaction<'static, Any>,
    reserve: Option<Arc<DiskReserve>>,
    _lock: OwnedMutexGuard<()>,
}

impl Transaction {
    pub async fn commit(mut self) -> Result<()> {
        if let Some(reserve) = &self.reserve {
            reserve.allocate_pages(&mut self.inner).await?;
        }
        Ok(self.inner.commit().await?)
    }

    /// Tells Postgres that this server has not stalled.
    pub async fn keep_alive(&mut self) -> Result<()> {
        Ok(self.inner.execute("SELECT 1").await.map(drop)?)
    }
}

impl Deref for Transaction {
    type Target = Conn;

    fn deref(&self) -> &Conn {
        &self.inner
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut Conn {
        &mut self.inner
    }
}

#[derive(Clone)]
pub struct Db {
    pool: AnyPool,
    is_sqlite: bool,
    /// Only SQLite has one. It comes after the pool, so that its file is closed last.
    reserve: Option<Arc<DiskReserve>>,
    /// This server's writers queue here, in order, and leave the pool's connections to readers.
    write_lock: Arc<Mutex<()>>,
}

impl Db {
    /// Returns the URL of the SQLite file in a data directory.
    pub fn default_url(data_dir: &Path) -> String {
        let path = data_dir.join("corpusmill.db");
        format!(
            "sqlite:{}?mode=rwc",
            percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC)
        )
    }

    pub fn is_sqlite_url(url: &str) -> bool {
        url.starts_with("sqlite:")
    }

    /// Returns the file that a `sqlite:` URL names.
    pub fn sqlite_file(url: &str) -> Option<PathBuf> {
        let is_file = Self::is_sqlite_url(url) && !url.contains(":memory:");
        let options: SqliteConnectOptions = is_file.then(|| url.parse().ok())??;
        std::path::absolute(options.get_filename()).ok()
    }

    /// Connects, and applies the migrations that the database lacks.
    pub async fn open(url: &str, store: &Store) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let is_sqlite = Self::is_sqlite_url(url);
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
        let reserve = Self::sqlite_file(&url).map(DiskReserve::open).transpose()?.map(Arc::new);
        let pool = AnyPoolOptions::new()
            // SQLite would remove its log, with the space reserved there, when the last one closes.
            .min_connections(is_sqlite.into())
            .max_connections(8)
            .acquire_timeout(CONNECTION_TIMEOUT)
            .after_connect(move |conn, _| {
                Box::pin(async move { conn.execute(settings).await.map(drop) })
            });
        // The pool hides why it cannot connect, so the first connection is made without it.
        let mut first = <Conn as sqlx::Connection>::connect(&url).await?;
        // A new database has no identity to read. Another installation's must not be migrated.
        let identity = super::identity::get(&mut first).await.ok().flatten();
        sqlx::Connection::close(first).await?;
        if let Some(database) = identity
            && store.identity()?.is_none_or(|directory| directory.id != database.id)
        {
            return Err(store.foreign_database());
        }
        let pool = pool.connect(&url).await?;
        migrations::apply(&pool, is_sqlite).await?;
        let db = Self { pool, is_sqlite, reserve, write_lock: Arc::default() };
        super::jobs::search::index_older_jobs(&db).await?;
        Ok(db)
    }

    pub fn is_sqlite(&self) -> bool {
        self.is_sqlite
    }

    pub async fn connection(&self) -> Result<PoolConnection<Any>> {
        Ok(self.pool.acquire().await?)
    }

    /// Begins a transaction that runs alone. Writes are short and few, and running one at a time
    /// rules out every race between checking a name and using it.
    pub async fn write(&self) -> Result<Transaction> {
        // If the database is down, this fails for all writers together. In the queue they would
        // time out one after another.
        if !self.is_sqlite {
            self.connection().await?;
        }
        let lock =
            tokio::time::timeout(WRITE_LOCK_TIMEOUT, self.write_lock.clone().lock_owned()).await;
        let _lock = lock.map_err(|_| sqlx::Error::PoolTimedOut)?;
        if self.is_sqlite {
            return Ok(Transaction {
                inner: self.pool.begin_with("BEGIN IMMEDIATE").await?,
                reserve: self.reserve.clone(),
                _lock,
            });
        }
        let mut inner = self.pool.begin().await?;
        inner.execute("SELECT 1 FROM pg_advisory_xact_lock(hashtext('corpusmill'))").await?;
        Ok(Transaction { inner, reserve: None, _lock })
    }

    /// Sets disk aside for SQLite, or fails if there is too little. Then no new work may be added.
    pub async fn reserve_disk(&self) -> Result<()> {
        let Some(reserve) = &self.reserve else { return Ok(()) };
        reserve.allocate_log()?;
        let wanted = DiskReserve::spare_bytes_wanted(&mut *self.connection().await?).await?;
        if let Some(bytes) = wanted {
            let mut transaction = self.write().await?;
            DiskReserve::add_spare_pages(&mut transaction, bytes).await?;
            transaction.commit().await?;
        }
        Ok(())
    }

    pub async fn ping(&self) -> Result<()> {
        self.pool.execute("SELECT 1 FROM jobs LIMIT 1").await?;
        Ok(())
    }

    pub async fn close(&self) {
        self.pool.close().await;
        // Without this space, the next start fails only if the disk is full by then.
        let _ = self.reserve.as_ref().map(|reserve| reserve.hold_until_next_start());
    }
}

/// Begins a part of `transaction` that is rolled back if it is dropped before its commit.
pub async fn savepoint(transaction: &mut Transaction) -> Result<sqlx::Transaction<'_, Any>> {
    Ok(sqlx::Connection::begin(&mut **transaction).await?)
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::*;
        let state = error.as_database_error().and_then(|error| error.code()).unwrap_or_default();
        let code = match (&error, &*state) {
            (Io(_) | Tls(_) | PoolTimedOut | PoolClosed, _) => Code::Unavailable,
            // SQLite is busy, or Postgres is stopping, is starting, gave up on a stalled server or
            // has too many connections.
            (_, "5" | "57P01" | "57P02" | "57P03" | "25P03" | "53300") => Code::Unavailable,
            (_, "13" | "53100") => Code::DiskFull,
            _ => Code::Internal,
        };
        code.error(format!("The database failed: {error}"))
    }
}

//! Keeps disk allocated for SQLite, so that on a full disk a job can still be canceled and a
//! resource deleted.
//!
//! A write needs room in the log, which is allocated in advance. The log is reused only after its
//! pages have been copied to the database file. So no transaction commits before that file has
//! room for it, and the file keeps free pages for the writes that must not fail.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;
use sqlx::{Executor, Row, query};

use super::Conn;
use crate::error::Result;

/// SQLite reuses its log after 4 MiB. Beyond this, a deletion may rewrite the whole database.
const MIN_LOG_BYTES: u64 = 8 << 20;
const MAX_LOG_BYTES: u64 = 256 << 20;
const MIN_SPARE_BYTES: i64 = 1 << 20;

pub struct DiskReserve {
    path: PathBuf,
    /// It stays open, because closing any handle to the file would drop SQLite's locks on it.
    database: File,
}

fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut path = database.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// Does nothing on a file system that cannot allocate in advance.
fn allocate(file: &File, flags: FallocateFlags, bytes: u64) -> io::Result<()> {
    match fallocate(file, flags, 0, bytes) {
        Err(error @ (Errno::NOSPC | Errno::DQUOT)) => Err(error.into()),
        _ => Ok(()),
    }
}

/// Returns the bytes of all pages, and of the free ones.
async fn page_bytes(conn: &mut Conn) -> Result<(i64, i64)> {
    let row = conn
        .fetch_one(
            "SELECT page_count * page_size, freelist_count * page_size \
             FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
        )
        .await?;
    Ok((row.try_get(0)?, row.try_get(1)?))
}

impl DiskReserve {
    /// Frees the space that [`Self::hold_until_next_start`] kept. SQLite must be opened next.
    pub fn open(path: PathBuf) -> Result<Self> {
        let _ = fs::remove_file(beside(&path, "-reserve"));
        let database = File::options().write(true).create(true).truncate(false).open(&path)?;
        Ok(Self { path, database })
    }

    /// Keeps the space of the log, which SQLite removes when it is closed.
    pub fn hold_until_next_start(&self) -> io::Result<()> {
        let file = File::create(beside(&self.path, "-reserve"))?;
        allocate(&file, FallocateFlags::empty(), MIN_LOG_BYTES)
    }

    pub fn allocate_log(&self) -> Result<()> {
        // The log is missing only while no connection is open.
        let Ok(log) = File::options().write(true).open(beside(&self.path, "-wal")) else {
            return Ok(());
        };
        let bytes = (MIN_LOG_BYTES + self.database.metadata()?.len()).min(MAX_LOG_BYTES);
        // Allocating is all or nothing, so the part that most writes need comes first.
        for bytes in [MIN_LOG_BYTES * 3 / 4, bytes] {
            allocate(&log, FallocateFlags::KEEP_SIZE, bytes)?;
        }
        Ok(())
    }

    /// Makes the database file large enough for the transaction that is open on `conn`.
    pub async fn allocate_pages(&self, conn: &mut Conn) -> Result<()> {
        let bytes = page_bytes(conn).await?.0 as u64;
        if bytes > self.database.metadata()?.len() {
            allocate(&self.database, FallocateFlags::empty(), bytes)?;
        }
        Ok(())
    }

    /// Returns how many bytes of free pages the file should have, if it has under half of that.
    pub async fn spare_bytes_wanted(conn: &mut Conn) -> Result<Option<i64>> {
        let (all, free) = page_bytes(conn).await?;
        let enough = MIN_SPARE_BYTES + (all - free) / 16;
        Ok((free < enough).then_some(2 * enough))
    }

    pub async fn add_spare_pages(conn: &mut Conn, bytes: i64) -> Result<()> {
        let insert = query("INSERT INTO spare_pages VALUES (zeroblob($1))");
        insert.bind(bytes).execute(&mut *conn).await?;
        conn.execute("DELETE FROM spare_pages").await?;
        Ok(())
    }
}

//! All SQL. The same queries run on SQLite and on Postgres.

mod catalog;
mod columns;
mod disk_reserve;
pub mod identity;
pub mod jobs;
mod migrations;
mod pool;
pub mod references;
mod time;

pub use catalog::{corpus_files, erasures, metrics, resources};
pub use jobs::{imports, inputs, job_log, queue};
pub use pool::{Conn, Db, Transaction, savepoint};
pub use time::Timestamp;

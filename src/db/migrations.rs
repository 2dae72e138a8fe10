//! The schema's migrations, which are compiled into the binary.
//!
//! They are listed here because `sqlx::migrate!` would compile sqlx and SQLite a second time.

use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyPool, SqlSafeStr};

use crate::error::{Error, Result};

/// Each entry has a description and the SQL for SQLite and for Postgres. Its version is its
/// position, counted from 1. The database keeps a checksum of each, so never edit a released one.
const MIGRATIONS: &[(&str, &str, &str)] = &[
    (
        "initial",
        include_str!("../../migrations/sqlite/0001_initial.sql"),
        include_str!("../../migrations/postgres/0001_initial.sql"),
    ),
    (
        "versions",
        include_str!("../../migrations/sqlite/0002_versions.sql"),
        include_str!("../../migrations/postgres/0002_versions.sql"),
    ),
    (
        "job terms",
        include_str!("../../migrations/sqlite/0003_job_terms.sql"),
        include_str!("../../migrations/postgres/0003_job_terms.sql"),
    ),
];

/// Applies the migrations that the database lacks.
pub async fn apply(pool: &AnyPool, is_sqlite: bool) -> Result<()> {
    let migrations = (1..).zip(MIGRATIONS).map(|(version, &(description, sqlite, postgres))| {
        let sql = if is_sqlite { sqlite } else { postgres };
        let outside_transaction = false;
        let kind = MigrationType::Simple;
        Migration::new(version, description.into(), kind, sql.into_sql_str(), outside_transaction)
    });
    Migrator::with_migrations(migrations.collect()).run(pool).await.map_err(|error| match error {
        MigrateError::VersionMissing(version) => Error::internal(format!(
            "The database has migration {version}, which this build does not know. Run the newer \
             corpusmill that wrote it."
        )),
        error => Error::internal(format!("Migrating failed: {error}")),
    })
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use itertools::Itertools;

    use super::MIGRATIONS;

    #[test]
    fn every_file_is_listed_in_order() {
        let files = |database: &str| {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("migrations").join(database);
            let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
            paths.sorted().map(|path| fs::read_to_string(path).unwrap()).collect_vec()
        };
        assert_eq!(files("sqlite"), MIGRATIONS.iter().map(|entry| entry.1).collect_vec());
        assert_eq!(files("postgres"), MIGRATIONS.iter().map(|entry| entry.2).collect_vec());
    }
}

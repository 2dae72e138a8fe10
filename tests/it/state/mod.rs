//! Tests of what the database keeps. CI runs these again on Postgres, so a test that reaches new
//! SQL belongs here.

mod corpora;
#[cfg(debug_assertions)]
mod crashes;
mod finding;
mod import;
mod jobs;
mod recovery;
mod resubmission;
mod small_files;
mod stored;

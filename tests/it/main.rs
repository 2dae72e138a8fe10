//! Tests of the real binary over HTTP. With `TEST_POSTGRES_URL` set, each gets a Postgres database.

mod adapt;
mod clean;
mod corpora;
mod dedup;
mod evaluate;
mod hub;
mod import;
mod jobs;
mod pack;
mod recovery;
mod service;
mod serving;
mod support;
mod sweep;
mod tokenizers;
mod train;
mod upload;

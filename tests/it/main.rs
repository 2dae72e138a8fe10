//! Tests of the real binary over HTTP. With `TEST_POSTGRES_URL` set, each gets a Postgres database.

mod access;
mod adapt;
mod clean;
mod corpora;
#[cfg(debug_assertions)]
mod crashes;
mod dedup;
mod evaluate;
mod hub;
mod import;
mod jobs;
mod layers;
mod limits;
mod pack;
mod recovery;
mod service;
mod serving;
mod stored;
mod support;
mod sweep;
mod tokenizers;
mod train;
mod upload;

//! Tests of the real binary over HTTP. With `TEST_POSTGRES_URL` set, each gets a Postgres database.

mod access;
mod adapt;
mod clean;
mod dedup;
mod evaluate;
mod hub;
mod layers;
mod limits;
mod memory;
mod pack;
mod service;
mod serving;
mod state;
mod support;
mod sweep;
mod tokenizers;
mod train;
mod upload;

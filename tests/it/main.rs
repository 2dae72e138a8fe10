//! Tests of the real binary over HTTP. With `TEST_POSTGRES_URL` set, each gets a Postgres database.

mod access;
mod adapt;
mod api_memory;
mod blend;
mod clean;
mod crawl;
mod curate;
mod dedup;
mod evaluate;
mod harm;
mod hub;
mod inspect;
mod layers;
mod limits;
mod memory;
mod pack;
mod privacy;
mod service;
mod serving;
mod state;
mod support;
mod sweep;
mod tokenizers;
mod train;
mod upload;

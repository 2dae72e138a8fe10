//! The HTTP API, which parses requests and shapes answers. `catalog` and `jobs` change the state.
//!
//! Each resource has a folder. A new route is a handler in that folder and a line in its
//! `routes()`, which registers the route together with its OpenAPI entry.

mod app;
mod corpora;
mod dashboard;
mod datasets;
mod detach;
mod http;
mod jobs;
mod models;
mod openapi;
mod resources;
mod router;
mod service;
mod tokenizers;

pub use app::{App, Settings};
pub use http::access::{Access, Token};
pub use http::listen::Connections;
pub use jobs::control::spec_of;
pub use router::router;

//! The HTTP API. Each route is registered together with its OpenAPI entry.

mod access;
mod capacity;
mod corpora;
mod corpus_files;
mod dashboard;
mod datasets;
mod documents;
mod download;
mod encoding;
mod extract;
mod following;
mod health;
mod hub;
mod jobs;
mod linger;
mod listen;
mod openapi;
mod page;
mod preview;
mod problem;
mod prometheus;
mod report;
mod resources;
mod serving;
mod stream;
mod tokenizer_imports;
mod tokenizers;
mod vocabulary;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::X_CONTENT_TYPE_OPTIONS;
use axum::middleware::{from_fn, from_fn_with_state, map_request_with_state};
use axum::response::IntoResponse;
use axum::routing::get;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::request_id::{MakeRequestUuid, PropagateRequestIdLayer, SetRequestIdLayer};
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::trace::{DefaultOnResponse, TraceLayer};
use tracing::{Instrument, Level};
use utoipa_axum::router::OpenApiRouter;
use utoipa_swagger_ui::{Config, SwaggerUi};

pub use access::{Access, Token};
pub use jobs::spec_of;
pub use listen::Connections;

use crate::db::Db;
use crate::error::{Error, Result};
use crate::jobs::Jobs;
use crate::store::Store;

pub struct Settings {
    pub threads: usize,
    pub max_uploads: usize,
    /// For a server that only runs jobs.
    pub probes_only: bool,
}

/// What every handler can reach.
#[derive(Clone)]
pub struct App {
    db: Db,
    store: Store,
    jobs: Jobs,
    threads: usize,
    probes_only: bool,
    /// Turns at loading tokenizers, encoding and decoding, which bound the cores and caches that requests can take.
    cores: capacity::Turns,
    names: serving::RecentNames,
    capacity: capacity::Capacity,
}

impl App {
    pub fn new(jobs: Jobs, Settings { threads, max_uploads, probes_only }: Settings) -> Self {
        let cores = capacity::Turns::new(threads + 1);
        Self {
            db: jobs.db.clone(),
            store: jobs.store.clone(),
            jobs,
            threads,
            probes_only,
            cores,
            names: Default::default(),
            capacity: capacity::Capacity::new(max_uploads),
        }
    }
}

pub fn router(app: App, access: Access) -> Router {
    let (routes, described) = OpenApiRouter::with_openapi(openapi::base())
        .merge(corpora::routes())
        .merge(corpus_files::routes())
        .merge(documents::routes())
        .merge(jobs::routes())
        .merge(following::routes())
        .merge(report::routes())
        .merge(preview::routes())
        .merge(tokenizers::routes())
        .merge(tokenizer_imports::routes())
        .merge(encoding::routes())
        .merge(vocabulary::routes())
        .merge(datasets::routes())
        .merge(health::routes())
        .merge(prometheus::routes())
        .split_for_parts();
    let no_query = map_request_with_state(
        Arc::new(openapi::routes_without_query(&described)),
        extract::refuse_stray_query,
    );
    let document = axum::body::Bytes::from(openapi::document(described));
    let span = |request: &Request| {
        let id = request.headers().get("x-request-id").and_then(|id| id.to_str().ok());
        let id = id.map(|id| &id[..id.len().min(200)]);
        tracing::info_span!("request", id, method = %request.method(), path = request.uri().path())
    };
    let middleware = ServiceBuilder::new()
        .layer(SetRequestIdLayer::x_request_id(MakeRequestUuid))
        .layer(PropagateRequestIdLayer::x_request_id())
        .layer(
            TraceLayer::new_for_http()
                .make_span_with(span)
                .on_response(DefaultOnResponse::new().level(Level::INFO))
                .on_failure(()),
        )
        .layer(CatchPanicLayer::custom(|_| {
            Error::internal("The request hit a bug. The server's log has more.").into_response()
        }))
        .layer(SetResponseHeaderLayer::overriding(
            X_CONTENT_TYPE_OPTIONS,
            HeaderValue::from_static("nosniff"),
        ))
        .layer(from_fn(prometheus::count_requests))
        .layer(from_fn(problem::cover_all_errors))
        .layer(from_fn_with_state(Arc::new(access), access::guard))
        .layer(from_fn_with_state(app.clone(), capacity::check_available))
        .layer(from_fn_with_state(app.clone(), capacity::hold_body));
    let routes = routes
        .route_layer(no_query)
        .merge(hub::routes())
        .merge(dashboard::routes())
        .route("/openapi.json", get(([("content-type", "application/json")], document)))
        .merge(SwaggerUi::new("/docs").config(Config::from("/openapi.json").validator_url("none")))
        .route_layer(from_fn(prometheus::note_route))
        .with_state(app);
    // Around the whole router, since a layer inside it does not see the `Allow` header of a 405.
    Router::new().fallback_service(middleware.service(routes))
}

/// Runs `work` to its end even if the caller hangs up, so that no change is left half made.
async fn detached<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::spawn(work.in_current_span()).await.map_err(Error::internal)?
}

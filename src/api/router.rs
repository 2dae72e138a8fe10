//! Joins the routes of every resource, and wraps them in the middleware.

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
use tracing::Level;
use utoipa_axum::router::OpenApiRouter;
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::app::App;
use super::http::access::{self, Access};
use super::http::{admission, extract, memory, problem};
use super::service::prometheus;
use super::{corpora, dashboard, datasets, jobs, models, openapi, service, tokenizers};
use crate::error::Error;

pub fn router(app: App, access: Access) -> Router {
    let (routes, described) = OpenApiRouter::with_openapi(openapi::base())
        .merge(corpora::routes())
        .merge(jobs::routes())
        .merge(tokenizers::routes())
        .merge(datasets::routes())
        .merge(models::routes())
        .merge(service::routes())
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
        .layer(from_fn(dashboard::render_error_pages))
        .layer(from_fn(problem::cover_all_errors))
        .layer(from_fn_with_state(Arc::new(access), access::guard))
        .layer(from_fn_with_state(app.clone(), admission::check_available))
        .layer(from_fn_with_state(app.clone(), memory::account_for_memory));
    let routes = routes
        .route_layer(no_query)
        .merge(tokenizers::hub::routes())
        .merge(dashboard::routes())
        .route("/openapi.json", get(([("content-type", "application/json")], document)))
        .merge(SwaggerUi::new("/docs").config(Config::from("/openapi.json").validator_url("none")))
        .route_layer(from_fn(prometheus::note_route))
        .with_state(app);
    // The middleware wraps the whole router, since a layer inside it does not see the `Allow`
    // header of a 405.
    Router::new().fallback_service(middleware.service(routes))
}

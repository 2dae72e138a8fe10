//! The dashboard: pages that the server renders, and that change nothing.

mod corpora;
mod datasets;
mod jobs;
mod playground;

use axum::Router;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use maud::{Markup, html};

use super::App;
use super::page::{Page, Paging};
use super::report::html_page;
use crate::error::Error;
use crate::pages;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/", get(jobs::list))
        .route("/ui/jobs/{id}", get(jobs::show))
        .route("/ui/corpora", get(corpora::list))
        .route("/ui/corpora/{name}", get(corpora::documents))
        .route("/ui/corpora/{name}/removed", get(corpora::removed))
        .route("/ui/datasets", get(datasets::list))
        .route("/ui/datasets/{name}", get(datasets::show))
        .route("/ui/playground", get(playground::show))
        .route(pages::SCRIPT_PATH, get(([("content-type", "text/javascript")], pages::SCRIPT)))
}

type Shown = Result<Response, ErrorPage>;

struct ErrorPage(Error);

impl From<Error> for ErrorPage {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        let (title, status) =
            (self.0.code.title(), StatusCode::from_u16(self.0.code.status()).unwrap_or_default());
        (
            status,
            html_page(pages::dashboard("", title, html! { h1 { (title) } p { (self.0.detail) } })),
        )
            .into_response()
    }
}

fn page(section: &str, title: &str, content: Markup) -> Shown {
    Ok(html_page(pages::dashboard(section, title, content)))
}

fn of_size(paging: Paging, limit: usize) -> Paging {
    Paging { limit: paging.limit.or(Some(limit)), ..paging }
}

/// The link to the next page. `query` is kept in it.
fn next<T>(page: &Page<T>, query: &str) -> Markup {
    html! { @if let Some(cursor) = &page.next_cursor { p { a href={ "?" (query) "cursor=" (cursor) } { "Next page" } } } }
}

fn link(path: String, name: impl std::fmt::Display) -> Markup {
    html! { a href=(path) { (name) } }
}

/// A section's list, or else how to get its first item.
fn listing<T>(section: &str, found: &Page<T>, table: Markup) -> Shown {
    page(
        section,
        section,
        html! {
            h1 { (section) }
            @if found.items.is_empty() { p { "There are none yet. To begin:" } pre { (WHOLE_JOB) } } @else { (table) (next(found, "")) }
        },
    )
}

const WHOLE_JOB: &str = r#"curl -T web.jsonl.gz localhost:8080/v1/corpora/web/files/
curl localhost:8080/v1/jobs -d '{"corpus": "web", "output": "run1", "clean": {}, "train": {}, "pack": {}}'"#;

//! The parts that the dashboard's pages have in common.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use crate::api::http::html::html_page;
use crate::api::http::paging::{Page, Paging};
use crate::error::Error;
use crate::pages;

/// An empty dashboard shows these commands as a way to begin.
pub const FIRST_COMMANDS: &str = concat!(
    "curl -T web.jsonl.gz localhost:8080/v1/corpora/web/files/\n",
    "curl localhost:8080/v1/jobs -d ",
    r#"'{"corpus": "web", "output": "run1", "clean": {}, "train": {}, "pack": {}}'"#,
);

pub type PageResult = Result<Response, ErrorPage>;

/// Shows an error as a page instead of a problem document.
pub struct ErrorPage(Error);

impl From<Error> for ErrorPage {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        let title = self.0.code.title();
        let status = StatusCode::from_u16(self.0.code.status()).unwrap_or_default();
        let content = html! { h1 { (title) } p { (self.0.detail) } };
        (status, html_page(pages::dashboard("", title, content))).into_response()
    }
}

pub fn page(section: &str, title: &str, content: Markup) -> PageResult {
    Ok(html_page(pages::dashboard(section, title, content)))
}

pub fn with_default_limit(paging: Paging, limit: usize) -> Paging {
    Paging { limit: paging.limit.or(Some(limit)), ..paging }
}

/// Links to the next page, if there is one. The link keeps `query`.
pub fn next_link(next_cursor: &Option<String>, query: &str) -> Markup {
    html! {
        @if let Some(cursor) = next_cursor {
            p { a href={ "?" (query) "cursor=" (cursor) } { "Next page" } }
        }
    }
}

pub fn link(path: String, name: impl std::fmt::Display) -> Markup {
    html! { a href=(path) { (name) } }
}

/// Shows a section's list, or else how to get its first item.
pub fn listing<T>(section: &str, found: &Page<T>, table: Markup) -> PageResult {
    let content = html! {
        h1 { (section) }
        @if found.items.is_empty() {
            p { "There are none yet. To begin:" }
            pre { (FIRST_COMMANDS) }
        } @else {
            (table)
            (next_link(&found.next_cursor, ""))
        }
    };
    page(section, section, content)
}

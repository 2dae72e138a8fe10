//! Answers with HTML.

use axum::http::HeaderMap;
use axum::http::header::{ACCEPT, CONTENT_SECURITY_POLICY};
use axum::response::{Html, IntoResponse, Response};
use maud::Markup;

use crate::pages;

/// Answers with `page` under the content security policy.
pub fn html_page(page: Markup) -> Response {
    ([(CONTENT_SECURITY_POLICY, pages::POLICY)], Html(page.into_string())).into_response()
}

pub fn is_dashboard(path: &str) -> bool {
    matches!(path, "/" | "/ui") || path.starts_with("/ui/")
}

pub fn accepts_html(headers: &HeaderMap) -> bool {
    headers.get(ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/html"))
}

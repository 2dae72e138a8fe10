//! Answers with HTML.

use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{Html, IntoResponse, Response};
use maud::Markup;

use crate::pages;

/// Answers with `page` under the content security policy.
pub fn html_page(page: Markup) -> Response {
    ([(CONTENT_SECURITY_POLICY, pages::POLICY)], Html(page.into_string())).into_response()
}

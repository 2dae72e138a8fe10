//! Answers a reader's mistake with a page that helps, where a program gets a problem document.

use axum::extract::Request;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;

use crate::api::http::html::{accepts_html, html_page, is_dashboard};
use crate::error::{Code, Error, excerpt};
use crate::pages;
use crate::pages::parts::message;

pub async fn render_error_pages(request: Request, next: Next) -> Response {
    let uri = request.uri().clone();
    let headers = request.headers();
    let path = uri.path();
    let query = uri.query().map_or(String::new(), |query| format!("?{query}"));
    let meant = match path.trim_end_matches('/') {
        "" | "/ui" | "/ui/jobs" => "/",
        trimmed => trimmed,
    };
    if is_dashboard(path) && meant != path {
        return Redirect::temporary(&format!("{meant}{query}")).into_response();
    }
    // Some HTTP libraries accept HTML first, so the API answers with a page only to a navigation.
    let is_navigation = headers.get("sec-fetch-mode").is_some_and(|mode| mode == "navigate");
    let is_reader = is_dashboard(path)
        || (accepts_html(headers) && (is_navigation || !path.starts_with("/v1/")));
    let response = next.run(request).await;
    let Some(Error { code, detail, .. }) = response.extensions().get().filter(|_| is_reader) else {
        return response;
    };
    let title =
        if *code == Code::InvalidRequest { "This page cannot be shown" } else { code.title() };
    let content = html! {
        @if *code == Code::Unauthorized {
            h1 { "Sign in" }
            p #cause {
                "This server needs its token, or its read token. "
                "Give that as the password, with any user name."
            }
            p { a href="" { "Try again" } }
        } @else {
            h1 { (title) }
            p #cause { (message(&excerpt(detail, 2000))) }
            p.tabs {
                @if path.starts_with("/ui/corpora/") {
                    a href="/ui/corpora" { "Go to the corpora" }
                }
                @if path.starts_with("/ui/datasets/") {
                    a href="/ui/datasets" { "Go to the datasets" }
                }
                @if is_dashboard(path) && !query.is_empty() {
                    a href=(path) { "Open this page without its parameters" }
                }
                a href="/" { "Go to the jobs" }
            }
        }
    };
    let mut page = html_page(pages::dashboard("", title, content));
    let mut problem = response.into_parts().0;
    problem.headers.remove(CONTENT_TYPE);
    problem.headers.remove(CONTENT_LENGTH);
    *page.status_mut() = problem.status;
    page.headers_mut().extend(problem.headers);
    page
}

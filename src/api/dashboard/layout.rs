//! The parts that the dashboard's pages have in common.

use std::time::Duration;

use axum::http::HeaderValue;
use axum::http::header::REFRESH;
use axum::response::Response;
use maud::{Markup, Render, html};

use super::address::Address;
use crate::api::http::html::html_page;
use crate::api::http::paging::Page;
use crate::error::{Error, Result};
use crate::pages;

/// A page that scans stops after this long, so that even one with three scans answers in a second.
pub const SCAN_TIME: Duration = Duration::from_millis(250);

pub fn page(section: &str, title: &str, content: Markup) -> Result<Response> {
    Ok(html_page(pages::dashboard(section, title, content)))
}

/// Has the browser go on to `next` at once, if that is given.
pub fn continuing(mut page: Response, next: Option<String>) -> Result<Response> {
    if let Some(next) = next {
        let value = HeaderValue::try_from(format!("0; url={next}")).map_err(Error::internal)?;
        page.headers_mut().insert(REFRESH, value);
    }
    Ok(page)
}

/// Shows the commands with which to begin.
pub fn first_commands(address: &Address) -> Markup {
    let spec = r#"{"corpus": "web", "output": "run1", "clean": {}, "train": {}, "pack": {}}"#;
    html! {
        p { "There are none yet. To begin:" }
        pre {
            (address.curl("/v1/corpora/web/files/", "-T web.jsonl.gz")) "\n"
            (address.curl("/v1/jobs", &format!("-d '{spec}'")))
        }
    }
}

/// Links to the first page and to the next, with all else in the query as it is. `parameter`
/// holds the cursor.
pub fn page_links(address: &Address, parameter: &str, next: &Option<String>) -> Markup {
    html! { p.tabs {
        @if !address.get(parameter).is_empty() {
            (link(address.with(&[(parameter, "")]), "First page"))
        }
        @if let Some(cursor) = next { (link(address.with(&[(parameter, cursor)]), "Next page")) }
    } }
}

pub fn link(path: impl Render, name: impl Render) -> Markup {
    html! { a href=(path) { (name) } }
}

/// Renders one of several links, which is marked if it leads to this page.
pub fn tab(path: impl Render, name: impl Render, is_current: bool) -> Markup {
    html! { a href=(path) aria-current=[is_current.then_some("true")] { (name) } }
}

/// Renders a form's field for the parameter `name`, with the value that it has now.
pub fn field(address: &Address, name: &str, label: &str, example: &str) -> Markup {
    html! { label { (label) input name=(name) value=(address.get(name)) placeholder=(example); } }
}

/// Shows a section's list, or else how to get its first item.
pub fn listing<T>(
    address: &Address,
    section: &str,
    found: &Page<T>,
    table: Markup,
) -> Result<Response> {
    let content = html! {
        h1 { (section) }
        @if found.items.is_empty() && address.get("cursor").is_empty() {
            (first_commands(address))
        } @else {
            (table)
            (page_links(address, "cursor", &found.next_cursor))
        }
    };
    page(section, section, content)
}

//! HTML for the report and the dashboard. `maud` escapes whatever is not marked as markup.

pub mod parts;
mod plot;
pub mod report;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub const SCRIPT: &str = include_str!("live.js");
pub const SCRIPT_PATH: &str = "/ui/live.js";
/// A page loads nothing from elsewhere, runs no script but ours, and cannot be framed.
pub const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; \
                          script-src 'self'; connect-src 'self'; form-action 'self'; \
                          frame-ancestors 'none'";

/// Renders a page that needs no other file.
pub fn document(title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (title) " · corpusmill" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { (body) }
        }
    }
}

/// Renders a page of the dashboard, with `section` marked in the navigation.
pub fn dashboard(section: &str, title: &str, content: Markup) -> Markup {
    let sections = [
        ("Jobs", "/"),
        ("Corpora", "/ui/corpora"),
        ("Datasets", "/ui/datasets"),
        ("Playground", "/ui/playground"),
        ("API", "/docs/"),
    ];
    let body = html! {
        nav { div {
            b { "corpusmill" }
            @for (name, path) in sections {
                a href=(path) aria-current=[(name == section).then_some("page")] { (name) }
            }
        } }
        p #connection.notice role="status" hidden {}
        main { (content) }
        script src=(SCRIPT_PATH) {}
    };
    document(title, body)
}

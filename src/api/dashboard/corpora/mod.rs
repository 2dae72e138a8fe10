//! The pages for corpora: their list, and the heading that all pages of one corpus have.

pub mod documents;
mod files;
pub mod find;
mod inputs;
pub mod ledger;
pub mod overview;

use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};

use super::address::Address;
use super::layout::{field, link, listing, page, tab};
use crate::api::App;
use crate::api::corpora::corpus::{Corpus, get_corpus, list_corpora};
use crate::api::http::extract::{Path, Query};
use crate::error::Result;
use crate::name::Name;
use crate::pages::parts::{cells, count, facts, size, table};

pub async fn list(app: State<App>, address: Address) -> Result<Response> {
    let found = list_corpora(app, Query(address.query()?)).await?;
    let rows = found.items.iter().map(|corpus| {
        let origin = if corpus.lineage.job.is_some() { "cleaned" } else { "uploaded or imported" };
        cells![
            link(format!("/ui/corpora/{}", corpus.name), &corpus.name),
            count(corpus.documents),
            size(corpus.text_bytes),
            origin,
            html! { time { (corpus.created_at) } }
        ]
    });
    let table = table(["Name", ">Documents", ">Text", "Origin", "Made"], rows);
    listing(&address, "Corpora", &found, table)
}

async fn describe(app: &App, name: &Name) -> Result<Corpus> {
    Ok(get_corpus(State(app.clone()), Path(name.clone())).await?.0)
}

/// Renders `content` under the corpus's heading, where the tab `current` is marked.
fn corpus_page(
    address: &Address,
    corpus: &Corpus,
    current: &str,
    content: Markup,
) -> Result<Response> {
    let name = &corpus.name;
    let is_cleaned = corpus.lineage.job.is_some();
    let tabs = [
        ("Overview", ""),
        ("Documents", "/documents"),
        ("Removed", "/removed"),
        ("Changed", "/changed"),
    ];
    let question = if is_cleaned { "What happened to this document?" } else { "Go to a document" };
    let content = html! {
        h1 { (name) }
        (facts([("Documents", count(corpus.documents)), ("Text", size(corpus.text_bytes))]))
        p.tabs {
            @for (title, path) in &tabs[..if is_cleaned { 4 } else { 2 }] {
                (tab(format!("/ui/corpora/{name}{path}"), title, *title == current))
            }
            (link(format!("/v1/corpora/{name}/export"), "Download as JSONL"))
        }
        form.fields action={ "/ui/corpora/" (name) "/find" } {
            (field(address, "id", question, "its id"))
            button { "Find" }
        }
        (content)
    };
    page("Corpora", name.as_str(), content)
}

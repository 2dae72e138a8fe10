//! Shows a removed or changed document beside what the job was given.

use maud::{Markup, html};
use serde::Deserialize;

use super::describe;
use super::documents::{document_link, read};
use super::ledger::excerpts;
use crate::api::App;
use crate::api::corpora::corpus::Corpus;
use crate::api::corpora::search::Document;
use crate::api::dashboard::address::with_query;
use crate::api::dashboard::layout::link;
use crate::api::dashboard::links::is_unchanged;
use crate::api::http::memory::Memory;
use crate::clean::{ChangedDocument, DocumentRef, Removal};
use crate::error::Result;
use crate::name::{Kind, Name};
use crate::pages::parts::{count, difference, removal_cause, text};

/// Returns the corpora that were cleaned into this one, in their order.
pub fn own_inputs(corpus: &Corpus) -> Vec<Name> {
    let Some(spec) = &corpus.lineage.spec else { return Vec::new() };
    let names = spec["corpora"].as_array().map_or(std::slice::from_ref(&spec["corpus"]), |all| all);
    names.iter().flat_map(Name::deserialize).collect()
}

/// Reads the documents that the job which made a corpus was given.
pub struct Inputs<'a> {
    pub app: &'a App,
    pub corpus: &'a Corpus,
    pub memory: &'a Memory,
}

impl Inputs<'_> {
    async fn is_unchanged(&self, name: &Name) -> Result<bool> {
        let mut inputs = self.corpus.lineage.inputs.iter();
        match inputs.find(|input| input.kind == Kind::Corpus && input.name == *name) {
            Some(input) => is_unchanged(&mut *self.app.db.connection().await?, input).await,
            None => Ok(false),
        }
    }

    /// Returns the document with a link to it, unless its corpus has changed or is gone.
    async fn get(&self, wanted: &DocumentRef) -> Result<Option<(Markup, String)>> {
        if !self.is_unchanged(&wanted.corpus).await? {
            return Ok(None);
        }
        let found = read(self.app, &wanted.corpus, wanted.position, self.memory).await?;
        Ok(found.filter(|document| document.id == wanted.id).map(|document| {
            (
                html! { (document_link(&wanted.corpus, &document)) " in " (wanted.corpus) },
                document.text,
            )
        }))
    }

    /// Returns the document at a ledger's position, which counts through all the job's `corpora`.
    async fn at(&self, mut position: u64, id: &str) -> Result<Option<(Markup, String)>> {
        for corpus in own_inputs(self.corpus) {
            if !self.is_unchanged(&corpus).await? {
                break;
            }
            match position.checked_sub(describe(self.app, &corpus).await?.documents) {
                Some(rest) => position = rest,
                None => return self.get(&DocumentRef { corpus, position, id: id.into() }).await,
            }
        }
        Ok(None)
    }

    pub async fn removed(&self, removal: &Removal) -> Result<Markup> {
        let input = self.at(removal.position, &removal.id).await?;
        let original = match &removal.duplicate_of {
            Some(original) => self.get(original).await?,
            None => None,
        };
        let has_original = original.is_some();
        Ok(html! {
            h2 { "Removed" }
            p { (removal_cause(removal)) }
            @match (input, original) {
                (Some((copy, copy_text)), Some((original, original_text))) => (difference(
                    (html! { "The original, " (original) }, &original_text),
                    (html! { "The duplicate, " (copy) }, &copy_text),
                )),
                (Some((link, _)), None) => {
                    (text(&removal.excerpt)) p { "Read it whole: " (link) }
                },
                (None, _) => { (text(&removal.excerpt)) (input_is_gone()) },
            }
            @if let Some(DocumentRef { corpus, id, .. }) = &removal.duplicate_of {
                @if !has_original {
                    p.faint { "The original's corpus, " (corpus) ", has changed or been deleted." }
                }
                @if own_inputs(self.corpus).contains(corpus) {
                    p {
                        (link(with_query("find", [("id", &**id)]), "What happened to the original?"))
                    }
                }
            }
        })
    }

    pub async fn changed(&self, change: &ChangedDocument, kept: &Document) -> Result<Markup> {
        let after =
            html! { "After, " (document_link(&self.corpus.name, kept)) " in " (self.corpus.name) };
        Ok(html! {
            h2 { "Changed" }
            p {
                "It was kept, and changed by " b { (change.steps.join(", ")) } ", from "
                (count(change.bytes_before)) " to " (count(change.bytes_after)) " bytes."
            }
            @match self.at(change.position, &change.id).await? {
                Some((link, before)) => {
                    (difference((html! { "Before, " (link) }, &before), (after, &kept.text)))
                },
                None => { (excerpts(change)) (input_is_gone()) },
            }
        })
    }
}

fn input_is_gone() -> Markup {
    html! {
        p.faint { "The job's input has changed or been deleted, so only this excerpt is left." }
    }
}

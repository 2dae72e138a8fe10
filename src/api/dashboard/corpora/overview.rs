//! A corpus's first page: what was lost on the way in, its profile, its files and its lineage.

use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{corpus_page, describe, files};
use crate::api::App;
use crate::api::corpora::corpus::Corpus;
use crate::api::corpora::documents::open;
use crate::api::dashboard::address::{Address, with_query};
use crate::api::dashboard::layout::{SCAN_TIME, link};
use crate::api::dashboard::links::{job_link, lineage};
use crate::api::http::extract::Path;
use crate::api::http::memory::Memory;
use crate::db::Conn;
use crate::db::jobs::JobRow;
use crate::db::jobs::search::{self, JobFilter};
use crate::error::Result;
use crate::inspect::histogram::{Histogram, Histograms};
use crate::jobs::blocking;
use crate::name::{Kind, Name};
use crate::operations::Operation;
use crate::pages::parts::{bar, count, message, percent};
use crate::pages::report;

/// The page looks for warnings and a profile in this many of the newest jobs.
const MAX_JOBS: usize = 20;
/// This bounds the numbers and the distinct values of a sample's fields.
const SAMPLE_MEMORY_BYTES: u64 = 64 << 20;

/// `files` reads these two cursors from the address.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OverviewQuery {
    #[serde(rename = "files")]
    _files: Option<IgnoredAny>,
    #[serde(rename = "notes")]
    _notes: Option<IgnoredAny>,
}

fn histogram(corpus: &Name, field: &Histogram, sampled: u64) -> Markup {
    let max = field.bars.iter().map(|bar| bar.documents).max().unwrap_or(0);
    let path = format!("/ui/corpora/{corpus}/documents");
    html! { figure.histogram {
        figcaption {
            bdi { (field.name) }
            @if field.present < sampled {
                span.faint { " · in " (percent(field.present, sampled)) }
            }
        }
        @for own in &field.bars {
            @let threshold = own.threshold.as_deref().unwrap_or_default();
            a href=(with_query(&path, [("where", &*own.condition), ("threshold", threshold)])) {
                bdi { (own.label) }
                span { (count(own.documents)) }
                (bar(own.documents as f64, max as f64))
            }
        }
        @if field.bars.is_empty() {
            p.faint { "Its values all differ, or are too long to count." }
        } @else if field.other_values > 0 {
            div.faint { "Other values that are not shown: " (count(field.other_values as u64)) }
        }
    } }
}

async fn histograms(app: &App, corpus: &Corpus, memory: Memory) -> Result<Markup> {
    let shards = open(app, &corpus.name).await?;
    let permit = app.capacity.scans.acquire().await;
    let bytes = 2 * shards.largest_shard_bytes() + SAMPLE_MEMORY_BYTES.min(8 * corpus.text_bytes);
    let reservation = memory.reserve_briefly(bytes, "The page").await?;
    let store = app.store.clone();
    let found = blocking(move || {
        let _held = (permit, reservation);
        Histograms::sample(&store, &shards, SCAN_TIME)
    })
    .await?;
    Ok(html! {
        p.faint {
            @if found.documents < corpus.documents {
                "These are the counts in a sample of " (count(found.documents)) " documents. "
            }
            @if found.has_more_fields { "There are more fields than are shown. " }
            "Click a bar for its documents, and for the step that filters by it."
        }
        div.plots {
            @for field in &found.fields { (histogram(&corpus.name, field, found.documents)) }
        }
    })
}

/// Returns the newest jobs that have made the corpus or added to it, and those that have read it.
async fn jobs(conn: &mut Conn, corpus: &Corpus) -> Result<[Vec<JobRow>; 2]> {
    let name = Some(corpus.name.clone());
    let wrote = JobFilter { output: name.clone(), ..JobFilter::default() };
    let mut writers = search::list(conn, &wrote, None, MAX_JOBS).await?;
    // The name may have been another corpus's before.
    writers.retain(|job| match &corpus.lineage.job {
        Some(maker) => *maker == job.id,
        None => {
            job.result.import.as_ref().is_some_and(|import| import.corpus == corpus.name)
                && job.finished_at.is_none_or(|time| time >= corpus.created_at)
        }
    });
    let read = JobFilter { input: name, ..JobFilter::default() };
    let mut readers = search::list(conn, &read, None, MAX_JOBS).await?;
    readers.retain(|job| {
        let mut inputs = job.fingerprints.iter();
        job.spec.corpus.as_ref() == Some(&corpus.name)
            && inputs.any(|it| it.kind == Kind::Corpus && it.fingerprint == corpus.fingerprint)
    });
    Ok([writers, readers])
}

fn exact_profile(
    address: &Address,
    corpus: &Corpus,
    [writers, readers]: &[Vec<JobRow>; 2],
) -> Markup {
    // A job profiles the corpus that it has cleaned, and otherwise its input.
    let makers = writers.iter().filter(|_| corpus.lineage.job.is_some());
    let mut jobs = readers.iter().filter(|job| job.spec.clean.is_none()).chain(makers);
    let spec = format!(r#"-d '{{"corpus": "{}", "profile": {{}}}}'"#, corpus.name);
    let found = jobs.find_map(|job| Some((job, job.result.profile.as_ref()?)));
    html! { @if let Some((job, profile)) = found {
        h3 { "Exact figures, from job " (job_link(&job.id)) }
        (report::fields(&profile.whole))
    } @else {
        p.faint { "For exact figures, run a profile:" }
        pre { (address.curl("/v1/jobs", &spec)) }
    } }
}

fn job_notes(job: &JobRow) -> Markup {
    let import = job.result.import.as_ref().filter(|it| it.skipped_files.count > 0);
    // The warnings of later operations are about something else than the corpus.
    let is_about_corpus = job.spec.operations().iter().all(|it| *it <= Operation::Profile);
    html! { @if !job.warnings.is_empty() || import.is_some() {
        details open[is_about_corpus || import.is_some()] {
            summary { "Warnings of job " (job_link(&job.id)) }
            @for warning in &job.warnings { p.notice { (message(warning)) } }
            @if let Some(import) = import { (report::skipped_files(import)) }
        }
    } }
}

pub async fn show(
    State(app): State<App>,
    Path(name): Path<Name>,
    address: Address,
    memory: Memory,
) -> Result<Response> {
    address.query::<OverviewQuery>()?;
    let corpus = describe(&app, &name).await?;
    // A damaged shard must not hide the rest of the page.
    let histograms = histograms(&app, &corpus, memory).await;
    let conn = &mut *app.db.connection().await?;
    let jobs = jobs(conn, &corpus).await?;
    let content = html! {
        (files::notes(conn, &name, &address).await?)
        @for job in &jobs[0] { (job_notes(job)) }
        h2 { "Profile" }
        @match histograms {
            Ok(histograms) => (histograms),
            Err(error) => p.notice.failed { (message(&error.detail)) },
        }
        (exact_profile(&address, &corpus, &jobs))
        @if corpus.files > 0 {
            h2 { "Files" span.faint { " · " (count(corpus.files as u64)) } }
            (files::files(conn, &name, &address).await?)
        }
        h2 { "Lineage" }
        (lineage(conn, &corpus.lineage, corpus.created_at).await?)
        p { "Its fingerprint is " code { (corpus.fingerprint) } "." }
        p { (link(format!("/?input={name}"), "Jobs that read a corpus of this name")) }
    };
    corpus_page(&address, &corpus, "Overview", content)
}

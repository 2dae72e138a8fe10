//! Shows jobs, with live progress.

use std::time::Duration;

use axum::extract::State;
use itertools::Itertools;
use maud::{Markup, html};

use super::layout::{PageResult, link, listing, page, with_default_limit};
use crate::api::App;
use crate::api::http::extract::{Path, Query};
use crate::api::http::paging::Paging;
use crate::api::jobs::job::page_of_jobs;
use crate::api::jobs::report::removed_examples;
use crate::db;
use crate::db::jobs::{JobRow, JobState};
use crate::error::excerpt;
use crate::jobs::blocking;
use crate::name::Name;
use crate::operations::{JobResult, Operation};
use crate::pages::parts::{cells, table};
use crate::pages::report;

/// Renders the element that `live.js` keeps up to date.
fn progress(job: &JobRow) -> Markup {
    let finished =
        job.spec.remaining(&JobResult::default()).len() - job.spec.remaining(&job.result).len();
    html! { @if !job.state.has_ended() {
        div data-job=(job.id) data-step={ (job.state.as_str()) " " (finished) } {
            @if job.state == JobState::Running { progress {} span.faint {} }
        }
    } }
}

pub async fn list(State(app): State<App>, Query(paging): Query<Paging>) -> PageResult {
    let found = page_of_jobs(&app, None, with_default_limit(paging, 50)).await?;
    let rows = found.items.iter().map(|job| {
        let operations =
            job.spec.remaining(&JobResult::default()).into_iter().map(Operation::as_str).join(", ");
        let corpus = report::input(&job.spec).map_or("a mix".into(), |names| excerpt(&names, 24));
        let state = html! { (report::state(job)) (progress(job)) };
        cells![
            link(format!("/ui/jobs/{}", job.id), excerpt(report::title(job), 18)),
            corpus,
            operations,
            job.created_at.to_string(),
            state
        ]
    });
    listing(
        "Jobs",
        &found,
        table(["Output", "~Corpus", "~Operations", "~Submitted", "State"], rows),
    )
}

pub async fn show(State(app): State<App>, Path(id): Path<Name>) -> PageResult {
    let job = app.jobs.wait(&id, Duration::ZERO).await?;
    let log = db::job_log::list(&mut *app.db.connection().await?, &id, 0, 10_000).await?;
    let result = &job.result;
    let outputs = [
        result
            .clean
            .as_ref()
            .map(|clean| (format!("/ui/corpora/{}", clean.corpus), "Cleaned corpus")),
        result
            .train
            .as_ref()
            .map(|train| (format!("/ui/playground?tokenizer={}", train.tokenizer), "Tokenizer")),
        result.dataset().map(|dataset| (format!("/ui/datasets/{dataset}"), "Dataset")),
        result
            .train_classifier
            .as_ref()
            .map(|it| (format!("/v1/models/{}/archive", it.model), "Model")),
    ];
    let subheader = html! {
        p {
            @for (path, name) in outputs.into_iter().flatten() { (link(path, name)) " · " }
            a href={ "/v1/jobs/" (id) "/report" } download={ (report::title(&job)) ".html" } {
                "Save this report"
            }
        }
        (progress(&job))
    };
    let title = report::title(&job).to_owned();
    let examples = removed_examples(&app, &job).await?;
    let report = blocking(move || Ok(report::report(&job, &examples, subheader))).await?;
    let content = html! {
        (report)
        h2 { "Log" }
        details {
            summary { "Attempts and stages" }
            pre { @for line in &log { (line.message) "\n" } }
        }
    };
    page("Jobs", &title, content)
}

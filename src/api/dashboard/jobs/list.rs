//! Lists and searches jobs.

use axum::extract::State;
use axum::response::Response;
use itertools::Itertools;
use maud::{Markup, html};
use serde::Deserialize;

use super::status::activity;
use crate::api::App;
use crate::api::dashboard::address::{Address, with_query};
use crate::api::dashboard::layout::{field, first_commands, link, page, tab};
use crate::db::jobs::search::{JobFilter, list_unfinished_first};
use crate::db::jobs::{JobRow, JobState};
use crate::error::Result;
use crate::name::{Kind, Name};
use crate::operations::{JobResult, Operation};
use crate::pages::parts::{cells, table};
use crate::pages::report;

const JOBS_PER_PAGE: usize = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ListQuery {
    search: Option<String>,
    state: Option<JobState>,
    input: Option<Name>,
    output: Option<Name>,
    page: Option<u32>,
}

fn corpora(job: &JobRow) -> String {
    let inputs = job.spec.needs(&JobResult::default(), &job.id).into_iter();
    let mut named = inputs.filter(|input| input.kind == Kind::Corpus).map(|input| input.name);
    report::input(&job.spec).unwrap_or_else(|| named.join(", "))
}

fn row(job: &JobRow, activity: Markup) -> [Markup; 5] {
    let title = report::title(job);
    let name = html! {
        input type="checkbox" name="job" value=(job.id) aria-label={ "Compare " (title) }; " "
        (link(format!("/ui/jobs/{}", job.id), title))
        @for label in job.spec.labels.pairs() {
            " " a.label href=(with_query("/", [("label", &*label)])) { bdi { (label) } }
        }
    };
    cells![
        name,
        corpora(job),
        job.spec.operations().into_iter().map(Operation::as_str).join(", "),
        html! { time { (job.created_at) } },
        html! { (report::state(job)) div { (activity) } }
    ]
}

fn form(address: &Address, labels: &[String]) -> Markup {
    html! { form.fields {
        (field(address, "search", "Search", "part of a name, label or id"))
        (field(address, "label", "Label", "key=value"))
        (field(address, "input", "Input", ""))
        (field(address, "output", "Output", ""))
        @for label in labels.iter().skip(1) { input type="hidden" name="label" value=(label); }
        input type="hidden" name="state" value=(address.get("state"));
        button { "Search" }
    } }
}

pub async fn show(State(app): State<App>, address: Address) -> Result<Response> {
    let (ListQuery { search, state, input, output, page: number }, labels) =
        address.query_and("label")?;
    let text = search.map(|text| text.trim().into());
    let filter = JobFilter { state, input, output, text, ..JobFilter::with_labels(&labels)? };
    let number = number.unwrap_or(1).max(1) as usize;
    let conn = &mut *app.db.connection().await?;
    let offset = (number - 1) * JOBS_PER_PAGE;
    let found = list_unfinished_first(conn, &filter, offset, JOBS_PER_PAGE + 1).await?;
    let mut rows = Vec::new();
    for job in found.iter().take(JOBS_PER_PAGE) {
        rows.push(row(job, activity(conn, job).await?));
    }
    let is_filtered = address.pairs().next().is_some();
    let to_page = |number: usize| address.with(&[("page", &number.to_string())]);
    let to_state = |state| address.with(&[("state", state), ("page", "")]);
    let content = html! {
        h1 { "Jobs" }
        (form(&address, &labels))
        p.tabs {
            (tab(to_state(""), "any state", state.is_none()))
            @for own in JobState::ALL {
                (tab(to_state(own.as_str()), own.as_str(), state == Some(own)))
            }
            @if is_filtered { (link("/", "Back to all jobs")) }
        }
        form #jobs data-live action="/ui/compare" {
            @if !rows.is_empty() {
                (table(["Output", "Corpus", "Operations", "Submitted", "State"], rows))
                p { button { "Compare the two that are ticked" } }
            } @else if is_filtered {
                p { "No job matches." }
            } @else {
                (first_commands(&address))
            }
            p.tabs {
                @if number > 1 { (link(to_page(number - 1), "Previous page")) }
                @if found.len() > JOBS_PER_PAGE { (link(to_page(number + 1), "Next page")) }
            }
        }
    };
    page("Jobs", "Jobs", content)
}

//! Shows one job: its state, inputs, outputs, report and log.

use std::time::Duration;

use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};
use serde::Deserialize;

use super::status::{activity, ending};
use crate::api::App;
use crate::api::dashboard::address::Address;
use crate::api::dashboard::layout::{field, link, page};
use crate::api::dashboard::links;
use crate::api::http::extract::Path;
use crate::api::jobs::report::sections;
use crate::db::job_log::MAX_LOG_LINES;
use crate::db::jobs::JobRow;
use crate::db::{self, Conn, Timestamp};
use crate::error::Result;
use crate::name::Name;
use crate::pages::parts::count;
use crate::pages::report;

const SHOWN_LOG_LINES: i64 = 500;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JobQuery {
    /// `live.js` names the version of the report that it has.
    shown: Option<usize>,
    #[serde(default)]
    whole_log: bool,
}

async fn resources(conn: &mut Conn, job: &JobRow) -> Result<Markup> {
    let name = job.spec.output_name(&job.id);
    let read_by = job.finished_at.unwrap_or(Timestamp::now());
    Ok(html! {
        p.tabs {
            @for input in &job.fingerprints {
                span { "Input " (input.kind) " " (links::input(conn, input, read_by).await?) }
            }
        }
        p.tabs {
            @for kind in job.spec.made(&job.result) {
                span {
                    (link(format!("/ui/jobs/{}/outputs/{kind}", job.id), format!("Its {kind}")))
                    @if db::resources::made_by(conn, kind, name, &job.id).await?.is_none() {
                        " " span.state { "Deleted" }
                    }
                }
            }
            a href={ "/v1/jobs/" (job.id) "/report" } download={ (name) ".html" } {
                "Save this report"
            }
        }
    })
}

async fn log(conn: &mut Conn, id: &Name, lines: i64) -> Result<Markup> {
    let skipped = (db::job_log::last_number(conn, id).await? - lines).max(0);
    let log = db::job_log::list(conn, id, skipped, lines as usize).await?;
    Ok(html! { pre #log data-live {
        @if skipped > 0 {
            (count(skipped as u64)) " earlier lines are "
            @if lines < MAX_LOG_LINES { (link("?whole_log=true", "not shown")) }
            @else { "no longer kept" }
            ".\n"
        }
        @for line in &log {
            span.faint { (format!("{:#}", line.created_at)) } " " (line.message) "\n"
        }
        @if log.is_empty() { "It is empty so far." }
    } })
}

pub async fn show(
    State(app): State<App>,
    Path(id): Path<Name>,
    address: Address,
) -> Result<Response> {
    let JobQuery { shown, whole_log } = address.query()?;
    let job = app.jobs.wait(&id, Duration::ZERO).await?;
    let mut conn = app.db.connection().await?;
    let status = html! { div #status data-live {
        (report::header(&job))
        @if !job.state.has_ended() { p { (activity(&mut conn, &job).await?) } }
        (ending(&job, &address))
        (resources(&mut conn, &job).await?)
    } };
    let log = log(&mut conn, &id, if whole_log { MAX_LOG_LINES } else { SHOWN_LOG_LINES }).await?;
    drop(conn);
    let title = report::title(&job).to_owned();
    // The report changes only when an operation finishes.
    let version = job.spec.remaining(&job.result).len();
    let content = html! {
        (status)
        @if shown != Some(version) {
            div #report data-live data-version=(version) { (sections(&app, job).await?) }
        }
        h2 { "Log" }
        div.log { (log) }
        form.fields action="/ui/compare" {
            input type="hidden" name="job" value=(id);
            (field(&address, "job", "Compare with", "another job's id or output"))
            button { "Compare" }
        }
    };
    page("Jobs", &title, content)
}

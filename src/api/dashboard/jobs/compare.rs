//! Shows two jobs side by side.

use axum::extract::State;
use axum::response::Response;
use maud::html;
use serde::Deserialize;

use crate::api::App;
use crate::api::dashboard::address::Address;
use crate::api::dashboard::layout::{link, page};
use crate::db::jobs::JobRow;
use crate::db::jobs::search::{self, JobFilter};
use crate::db::{self, Conn};
use crate::error::{Code, Result};
use crate::name::Name;
use crate::pages::parts::{Figures, side_by_side};
use crate::pages::report;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoOtherParameter {}

/// Finds the job with this id, or else the newest with this output.
async fn find(conn: &mut Conn, name: &str) -> Result<JobRow> {
    let name = Name::try_from(name.trim().to_owned())?;
    if db::jobs::exists(conn, &name).await? {
        return db::jobs::get(conn, &name).await;
    }
    let missing = Code::NotFound.error(format!("No job has the id or the output `{name}`."));
    let filter = JobFilter { output: Some(name), ..JobFilter::default() };
    search::list(conn, &filter, None, 1).await?.pop().ok_or(missing)
}

pub async fn show(State(app): State<App>, address: Address) -> Result<Response> {
    let (NoOtherParameter {}, names) = address.query_and("job")?;
    let [first, second] = &names[..] else {
        let detail = "A comparison needs exactly two jobs. Tick them in the list.";
        return Err(Code::InvalidRequest.error(detail));
    };
    let conn = &mut *app.db.connection().await?;
    let jobs = [find(conn, first).await?, find(conn, second).await?];
    let have_one_name = report::title(&jobs[0]) == report::title(&jobs[1]);
    let named = jobs
        .each_ref()
        .map(|job| (if have_one_name { job.id.as_str() } else { report::title(job) }, job));
    let specs = named.map(|(name, job)| (name, Figures::of_spec(&job.spec)));
    let figures = named.map(|(name, job)| (name, Figures::of(&job.result, report::title(job))));
    let is_set_apart = |path: &str| specs[0].1.0.get(path) != specs[1].1.0.get(path);
    let differences = named.map(|(name, job)| {
        let mut settings = Figures::of_spec(&job.spec);
        settings.0.retain(|path, _| is_set_apart(path));
        (name, settings)
    });
    let content = html! {
        h1 { "Two jobs" }
        div.pair { @for (name, job) in named { figure {
            figcaption { (link(format!("/ui/jobs/{}", job.id), name)) " " (report::state(job)) }
            @if let Some(clean) = &job.result.clean { (report::funnel(clean)) }
        } } }
        h2 { "Where the specs differ" }
        (side_by_side("Setting", &differences, false))
        details { summary { "Every setting" } (side_by_side("Setting", &specs, true)) }
        h2 { "Figures" span.faint { " · those that differ are marked" } }
        (side_by_side("Figure", &figures, true))
    };
    page("Jobs", "Two jobs", content)
}

//! Links to what may have been deleted since, and whose name may now be another's.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};

use super::layout::{link, page};
use crate::api::App;
use crate::api::http::extract::Path;
use crate::db::resources::Holder;
use crate::db::{self, Conn, Timestamp};
use crate::error::Result;
use crate::name::{Kind, Name};
use crate::pages::parts::{cells, table};
use crate::resource::{Lineage, LineageInput};

pub fn path(kind: Kind, name: &Name) -> String {
    match kind {
        Kind::Corpus => format!("/ui/corpora/{name}"),
        Kind::Dataset => format!("/ui/datasets/{name}"),
        Kind::Tokenizer => format!("/ui/playground?tokenizer={name}"),
        Kind::Model => format!("/v1/models/{name}"),
    }
}

pub fn job_link(id: &Name) -> Markup {
    link(format!("/ui/jobs/{id}"), id)
}

/// Redirects to what a job made. The output is looked up only when the link is followed, since a
/// page can stay open for long.
pub async fn follow_output(
    State(app): State<App>,
    Path((id, kind)): Path<(Name, Kind)>,
) -> Result<Response> {
    let conn = &mut *app.db.connection().await?;
    let job = db::jobs::get(conn, &id).await?;
    let name = job.spec.output_name(&id);
    if db::resources::made_by(conn, kind, name, &id).await?.is_some() {
        return Ok(Redirect::temporary(&path(kind, name)).into_response());
    }
    let was_made = job.spec.made(&job.result).contains(&kind);
    let title = if was_made { "Deleted" } else { "Not made" };
    let content = html! {
        h1 { (title) }
        p {
            @if was_made {
                "The " (kind) " " (name) " of job " (job_link(&id)) " has been deleted."
            }
            @else { "Job " (job_link(&id)) " has made no " (kind) "." }
            @if let Holder::Resource(_) = db::resources::holder(conn, kind, name).await? {
                " Another " (kind) " has " (link(path(kind, name), "that name")) " now."
            }
        }
    };
    Ok((StatusCode::GONE, page("Jobs", title, content)?).into_response())
}

/// Returns whether the input's name still has the contents that were read.
pub async fn is_unchanged(conn: &mut Conn, input: &LineageInput) -> Result<bool> {
    Ok(match db::resources::holder(conn, input.kind, &input.name).await? {
        Holder::Resource(it) => it.compact_pin(conn).await?.fingerprint == input.fingerprint,
        _ => false,
    })
}

/// Links to an input that had been read by the time `read_by`, unless it has been deleted.
pub async fn input(conn: &mut Conn, input: &LineageInput, read_by: Timestamp) -> Result<Markup> {
    let LineageInput { kind, name, .. } = input;
    let linked = link(path(*kind, name), name);
    Ok(match db::resources::holder(conn, *kind, name).await? {
        _ if is_unchanged(conn, input).await? => linked,
        Holder::Resource(it) if it.created_at <= read_by => html! { (linked) " (changed since)" },
        _ => html! { (name) " " span.state { "Deleted" } },
    })
}

/// Shows what made a resource at the time `made_at`.
pub async fn lineage(conn: &mut Conn, lineage: &Lineage, made_at: Timestamp) -> Result<Markup> {
    let Some(job) = &lineage.job else {
        return Ok(html! { p { "Its files were uploaded or imported." } });
    };
    let mut rows = Vec::new();
    for read in &lineage.inputs {
        let fingerprint = html! { code { (read.fingerprint) } };
        rows.push(cells![input(conn, read, made_at).await?, read.kind, fingerprint]);
    }
    Ok(html! {
        p {
            "Job "
            @if db::jobs::exists(conn, job).await? { (job_link(job)) }
            @else { (job) " " span.state { "Deleted" } }
            " made it on " (made_at) ", with corpusmill " (lineage.build) "."
        }
        (table(["Input", "Kind", "Fingerprint"], rows))
        @if let Some(spec) = &lineage.spec {
            details { summary { "The job's spec" } pre { (format!("{spec:#}")) } }
        }
    })
}

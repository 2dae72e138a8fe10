//! Says what a job waits for, how far it has come, and how it ended.

use itertools::Itertools;
use maud::{Markup, html};

use crate::api::dashboard::address::Address;
use crate::api::dashboard::links::job_link;
use crate::db::jobs::{JobRow, JobState, Progress};
use crate::db::resources::Holder;
use crate::db::{self, Conn, Timestamp};
use crate::error::Result;
use crate::operations::Operation;
use crate::pages::parts::{count, percent};

fn stage(progress: &Progress) -> Markup {
    let Progress { operation, stage, done, total, .. } = progress;
    html! { (operation.as_str()) ": " (stage) ", " (percent(*done, *total)) }
}

/// Renders a running job's progress, or what a queued one waits for.
pub async fn activity(conn: &mut Conn, job: &JobRow) -> Result<Markup> {
    Ok(html! { @match (job.state, &job.progress) {
        (JobState::Queued, _) => span.faint { (wait(conn, job).await?) },
        (JobState::Running, None) => progress {},
        (JobState::Running, Some(now)) => {
            progress value=(now.done) max=(now.total.max(1)) {}
            span.faint {
                (stage(now))
                @if let Some(seconds) = now.eta_seconds { ", " (seconds.ceil()) " s left" }
            }
        },
        _ => {},
    } })
}

async fn wait(conn: &mut Conn, job: &JobRow) -> Result<Markup> {
    let mut waits = Vec::new();
    for ((kind, name), pin) in db::inputs::of(conn, &job.id).await? {
        if pin.is_some() {
            continue;
        }
        let makers = match db::resources::holder(conn, kind, &name).await? {
            Holder::Job(maker) => vec![maker],
            _ => db::imports::pending(conn, &name).await?,
        };
        waits.push(html! {
            "It waits for the " (kind) " " (name)
            @for maker in makers.iter().filter(|it| **it != job.id) {
                ", from job " (job_link(maker))
            }
            ". "
        });
    }
    if !waits.is_empty() {
        return Ok(html! { @for wait in waits { (wait) } });
    } else if job.due_at > Timestamp::now() {
        return Ok(html! { "An attempt failed, and it waits a moment for the next." });
    }
    let running = db::jobs::count(conn, JobState::Running).await?;
    let ahead = db::queue::count_ahead(conn, job).await?;
    Ok(html! {
        "It waits for a free slot, with " (count(running)) " running and "
        (count(ahead)) " queued before it."
        @if running == 0 { " If this lasts, no server runs jobs, or the disk is full." }
    })
}

/// Says when a job ended. For one that did not succeed, it says how far it came and how to go on.
pub fn ending(job: &JobRow, address: &Address) -> Markup {
    let Some(time) = job.finished_at.map(|time| format!("{time:#}")) else { return html! {} };
    if job.state == JobState::Succeeded {
        return html! { p.faint { "It finished on " (time) "." } };
    }
    let (finished, unfinished): (Vec<_>, Vec<_>) =
        job.spec.operations().into_iter().partition(|operation| operation.is_done(&job.result));
    let names = |operations: &[Operation]| operations.iter().map(|it| it.as_str()).join(", ");
    let last = job.progress.as_ref().filter(|last| unfinished.contains(&last.operation));
    html! {
        p {
            @if job.state == JobState::Canceled { "A request canceled it on " }
            @else { "It failed on " }
            (time)
            @if job.started_at.is_some() { ", in attempt " (job.attempt.max(1)) ". " }
            @else { ", before it had started. " }
            @if !finished.is_empty() { "It had finished " (names(&finished)) ". " }
            @if let Some(last) = last { "It had reached " (stage(last)) ". " }
            "Not done: " (names(&unfinished)) "."
        }
        p {
            "A retry keeps the spec and the inputs, and skips the work that is done. "
            "It is refused if an input that it still needs has been deleted. "
            @if job.error.as_ref().is_some_and(|error| !error.code.retryable()) {
                "Remove the cause first, or submit a new job if it lies in those."
            }
        }
        pre { (address.curl(&format!("/v1/jobs/{}/retry", job.id), "-X POST")) }
    }
}

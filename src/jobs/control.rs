//! Cancels, retries and deletes jobs.

use std::collections::{BTreeMap, HashSet};

use super::submit::{find_input, reserve_outputs};
use super::{Jobs, transitions, work_folder};
use crate::db::inputs::Input;
use crate::db::jobs::{JobRow, JobState};
use crate::db::resources::Holder;
use crate::db::{self, Conn, Timestamp};
use crate::error::{Code, Error, Result};
use crate::name::Name;
use crate::operations::InputRef;
use crate::resource::Pin;
use crate::store::ObjectId;

impl Jobs {
    /// Cancels the job at once. A running attempt loses its lease, and can record nothing more.
    pub async fn cancel(&self, id: &Name) -> Result<JobRow> {
        let mut transaction = self.db.write().await?;
        let mut job = db::jobs::get(&mut transaction, id).await?;
        match job.state {
            JobState::Queued | JobState::Running => {
                transitions::end(&mut transaction, &mut job, JobState::Canceled, None).await?
            }
            JobState::Canceled => {}
            JobState::Succeeded | JobState::Failed => {
                return Err(wrong_state(&job, "There is nothing to cancel."));
            }
        }
        self.commit(transaction).await?;
        Ok(job)
    }

    /// Queues the job again, with the inputs that it had. Finished tasks are not run again.
    pub async fn retry(&self, id: &Name) -> Result<JobRow> {
        self.check_free_disk().await?;
        let mut transaction = self.db.write().await?;
        let mut job = db::jobs::get(&mut transaction, id).await?;
        if !matches!(job.state, JobState::Failed | JobState::Canceled) {
            return Err(wrong_state(&job, "Only a failed or canceled job can be retried."));
        }
        self.check_queue(&mut transaction).await?;
        let mut pinned: BTreeMap<_, _> =
            db::inputs::of(&mut transaction, id).await?.into_iter().collect();
        let mut inputs = Vec::new();
        for input in job.spec.needs(&job.result, id) {
            let pin = pinned.remove(&(input.kind, input.name.clone())).flatten();
            inputs.push(match pin {
                Some(pin) => check_pin_exists(&mut transaction, input, pin).await?,
                None => find_input(&mut transaction, id, input).await?,
            });
        }
        reserve_outputs(&mut transaction, id, &job.spec, &job.result).await?;
        db::inputs::replace(&mut transaction, id, &inputs).await?;
        job = JobRow {
            state: JobState::Queued,
            error: None,
            failures: 0,
            retries: job.retries + 1,
            due_at: Timestamp::now(),
            finished_at: None,
            ..job
        };
        db::jobs::update(&mut transaction, &job).await?;
        // The user may know that there is room now, as after a quota was raised.
        self.resume_queue();
        self.commit(transaction).await?;
        Ok(job)
    }

    /// Forgets a job that has ended. Returns it, and the folders to remove after the commit.
    pub async fn forget(&self, conn: &mut Conn, id: &Name) -> Result<(JobRow, Vec<String>)> {
        let job = db::jobs::get(conn, id).await?;
        if !job.state.has_ended() {
            return Err(wrong_state(&job, "Cancel it first."));
        }
        db::jobs::delete(conn, id).await?;
        Ok((job, vec![work_folder(id), ObjectId::of_job(id.as_str()).folder()]))
    }
}

/// Checks that every object that `pin` holds is still part of the input.
async fn check_pin_exists(
    conn: &mut Conn,
    InputRef { kind, name, pointer }: InputRef,
    pin: Pin,
) -> Result<Input> {
    let exists = match db::resources::holder(conn, kind, &name).await? {
        _ if pin.snapshot.is_some() => {
            db::corpus_files::expand(conn, &name, pin.clone()).await?.is_some()
        }
        Holder::Resource(resource) => {
            let present: HashSet<_> = resource.pin(conn).await?.objects.into_iter().collect();
            pin.objects.iter().all(|object| present.contains(object))
        }
        _ => false,
    };
    if exists {
        return Ok(((kind, name), Some(pin)));
    }
    Err(Code::UnknownInput
        .error(format!(
            "The {kind} `{name}` is no longer the one that this job read. Submit a new job."
        ))
        .at(pointer))
}

fn wrong_state(job: &JobRow, advice: &str) -> Error {
    Code::WrongState.error(format!(
        "The state of job {} is `{}`. {advice}",
        job.id,
        job.state.as_str()
    ))
}

//! Checks a spec, pins its inputs, reserves its outputs and queues it.

use super::files::check_takes_files;
use super::{Jobs, blocking};
use crate::commit_point::CommitPoint;
use crate::db::inputs::Input;
use crate::db::jobs::{JobRow, JobState};
use crate::db::resources::Holder;
use crate::db::{self, Conn};
use crate::error::{Code, Result};
use crate::name::{Kind, Name};
use crate::operations::{Existing, InputRef, Inputs, JobResult, JobSpec, Operation};
use crate::resource::{LineageInput, Pin};

pub struct Submission {
    /// Holds the spec, or why the body is not one. A known idempotency key is answered first.
    pub spec: Result<JobSpec>,
    pub idempotency_key: Option<String>,
    /// Tells whether a repeated key came with the same body.
    pub request_digest: String,
}

impl Submission {
    /// Returns the job that an earlier request with this key made.
    async fn earlier_job(&self, conn: &mut Conn) -> Result<Option<JobRow>> {
        let Some(key) = &self.idempotency_key else { return Ok(None) };
        match db::jobs::with_idempotency_key(conn, key).await? {
            Some(job) if job.request_digest != self.request_digest => {
                Err(Code::IdempotencyMismatch.error(format!(
                    "This `Idempotency-Key` made job {} from another body. Use a new key for a new \
                     request.",
                    job.id
                )))
            }
            earlier => Ok(earlier),
        }
    }
}

impl Jobs {
    pub async fn submit(&self, submission: Submission) -> Result<JobRow> {
        let spec = match &submission.spec {
            Ok(spec) => self.resolve(spec.clone()).await,
            Err(error) => Err(error.clone()),
        };
        let room = self.check_free_disk().await;
        let mut transaction = self.db.write().await?;
        if let Some(mut job) = submission.earlier_job(&mut transaction).await? {
            let changes = changed_inputs(&mut transaction, &job).await?;
            job.warnings.extend(changes);
            return Ok(job);
        }
        let id = Name::unique();
        let mut spec = spec?;
        room?;
        self.check_queue(&mut transaction).await?;
        spec.output.get_or_insert_with(|| id.clone());
        let inputs = admit(&mut transaction, &id, &mut spec).await?;
        let key = submission.idempotency_key.as_deref();
        let mut job =
            db::jobs::insert(&mut transaction, &id, &spec, key, &submission.request_digest).await?;
        db::inputs::replace(&mut transaction, &id, &inputs).await?;
        job.record_fingerprints(&pinned(&inputs));
        db::jobs::update(&mut transaction, &job).await?;
        self.commit(transaction).await?;
        CommitPoint::JobSubmitted.reach();
        tracing::info!(job = %id, "job submitted");
        Ok(job)
    }

    /// Returns the resolved spec, or the error that submitting it would give.
    pub async fn validate(&self, spec: JobSpec) -> Result<JobSpec> {
        let mut spec = self.resolve(spec).await?;
        // The transaction is never committed, so nothing stays reserved.
        let mut transaction = self.db.write().await?;
        admit(&mut transaction, &Name::unique(), &mut spec).await?;
        Ok(spec)
    }

    pub(super) async fn check_queue(&self, conn: &mut Conn) -> Result<()> {
        let limit = self.config.max_queued_jobs;
        if db::jobs::count(conn, JobState::Queued).await? < limit {
            return Ok(());
        }
        Err(Code::Busy.error(format!(
            "{limit} jobs are queued, which is the server's `--max-queue`. Try again when some \
             have run."
        )))
    }

    /// Pins an input as it is now, unless a job has yet to make it or add to it.
    async fn existing(&self, kind: Kind, name: &Name) -> Result<Option<Pin>> {
        let conn = &mut *self.db.connection().await?;
        let is_growing =
            kind == Kind::Corpus && !db::imports::pending(conn, name).await?.is_empty();
        match db::resources::holder(conn, kind, name).await? {
            Holder::Resource(resource) if !is_growing => resource.pin(conn).await.map(Some),
            _ => Ok(None),
        }
    }

    /// Makes the checks that may take a while, and so must come before the transaction.
    async fn resolve(&self, mut spec: JobSpec) -> Result<JobSpec> {
        spec.resolve()?;
        let mut inputs = Inputs::new();
        for InputRef { kind, name, .. } in spec.needs(&JobResult::default(), &Name::unique()) {
            // The main corpus may have very many files, and is checked when it is pinned.
            if (kind != Kind::Corpus || !spec.reads_corpus(&name))
                && let Some(pin) = self.existing(kind, &name).await?
            {
                inputs.insert((kind, name), pin);
            }
        }
        let existing = Existing {
            store: self.store.clone(),
            environment: self.environment(false).await?,
            tokenizer_cache: self.tokenizers.clone(),
            inputs,
        };
        blocking(move || spec.check(&existing).map(|()| spec)).await
    }
}

/// Returns a warning for each input that is no longer what `job` was given.
async fn changed_inputs(conn: &mut Conn, job: &JobRow) -> Result<Vec<String>> {
    // A job of format version 1 has only its corpus's fingerprint.
    let corpus = job.spec.corpus.clone().zip(job.spec.corpus_fingerprint.clone());
    let corpus = corpus.filter(|_| job.fingerprints.is_empty());
    let corpus =
        corpus.map(|(name, fingerprint)| LineageInput { kind: Kind::Corpus, name, fingerprint });
    let mut warnings = Vec::new();
    for LineageInput { kind, name, fingerprint } in job.fingerprints.iter().chain(&corpus) {
        if let Holder::Resource(resource) = db::resources::holder(conn, *kind, name).await?
            && resource.compact_pin(conn).await?.fingerprint != *fingerprint
        {
            warnings.push(format!(
                "The {kind} `{name}` has changed since this `Idempotency-Key` made the job, which \
                 keeps the old one as its input. Use a new key to run on the new one."
            ));
        }
    }
    Ok(warnings)
}

fn pinned(inputs: &[Input]) -> Inputs {
    inputs.iter().filter_map(|(key, pin)| Some((key.clone(), pin.clone()?))).collect()
}

/// Finds a new job's inputs and reserves its outputs.
async fn admit(conn: &mut Conn, id: &Name, spec: &mut JobSpec) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for input in spec.needs(&JobResult::default(), id) {
        inputs.push(find_input(conn, id, input).await?);
    }
    if spec.import.is_none() {
        spec.pin_inputs(&pinned(&inputs))?;
    }
    reserve_outputs(conn, id, spec, &JobResult::default()).await?;
    Ok(inputs)
}

/// Pins an input that exists. One that another job has promised is left to wait for.
pub(super) async fn find_input(conn: &mut Conn, job: &Name, input: InputRef) -> Result<Input> {
    let InputRef { kind, name, pointer } = input;
    if kind == Kind::Corpus && !db::imports::pending(conn, &name).await?.is_empty() {
        db::imports::wait(conn, job, &name).await?;
        return Ok(((kind, name), None));
    }
    let pin = match db::resources::holder(conn, kind, &name).await? {
        Holder::Resource(resource) => Some(resource.pin_for_job(conn).await?),
        Holder::Job(_) => None,
        Holder::Nothing => {
            let detail = format!(
                "There is no {kind} named `{name}`, and no unfinished job will make one. Upload or \
                 make it first."
            );
            return Err(Code::UnknownInput.error(detail).at(pointer));
        }
    };
    Ok(((kind, name), pin))
}

/// Reserves the names that the operations after `result` will make.
pub(super) async fn reserve_outputs(
    conn: &mut Conn,
    id: &Name,
    spec: &JobSpec,
    result: &JobResult,
) -> Result<()> {
    if spec.remaining(result).contains(&Operation::Import) {
        check_takes_files(conn, spec.corpus()?).await.map_err(|error| error.at("/corpus"))?;
        db::imports::begin(conn, id, spec.corpus()?).await?;
    }
    for kind in spec.remaining(result).into_iter().filter_map(|operation| spec.makes(operation)) {
        db::resources::reserve(conn, kind, spec.output_name(id), id)
            .await
            .map_err(|error| error.at("/output"))?;
    }
    Ok(())
}

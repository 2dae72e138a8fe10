//! Checks a spec, pins its inputs, reserves its outputs and queues it.

use super::files::check_takes_files;
use super::{Jobs, blocking};
use crate::clean::Step;
use crate::commit_point::CommitPoint;
use crate::corpus::Corpus;
use crate::db::inputs::Input;
use crate::db::jobs::{JobRow, JobState};
use crate::db::resources::Holder;
use crate::db::{self, Conn};
use crate::error::{Code, Result};
use crate::name::{Kind, Name};
use crate::operations::{CleanSpec, InputRef, JobResult, JobSpec, Operation};
use crate::resource::Pin;
use crate::tokenizer::{Roles, TOKENIZER_FILE};

pub struct Submission {
    /// The spec, or why the body is none. A known idempotency key is answered before this is looked at.
    pub spec: Result<JobSpec>,
    pub idempotency_key: Option<String>,
    /// Tells whether a repeated key came with the same body.
    pub request_digest: String,
}

impl Submission {
    /// The job that an earlier request with this key made.
    async fn earlier_job(&self, conn: &mut Conn) -> Result<Option<JobRow>> {
        let Some(key) = &self.idempotency_key else { return Ok(None) };
        match db::jobs::with_idempotency_key(conn, key).await? {
            Some(job) if job.request_digest != self.request_digest => Err(Code::IdempotencyMismatch
                .error(format!("This `Idempotency-Key` made job {} from another body. Use a new key for a new request.", job.id))),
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
        let mut transaction = self.db.write().await?;
        if let Some(job) = submission.earlier_job(&mut transaction).await? {
            return Ok(job);
        }
        let (id, mut spec) = (Name::unique(), spec?);
        self.check_queue(&mut transaction).await?;
        spec.output.get_or_insert_with(|| id.clone());
        let inputs = admit(&mut transaction, &id, &mut spec).await?;
        let key = submission.idempotency_key.as_deref();
        let job =
            db::jobs::insert(&mut transaction, &id, &spec, key, &submission.request_digest).await?;
        db::inputs::replace(&mut transaction, &id, &inputs).await?;
        self.commit(transaction).await?;
        CommitPoint::JobSubmitted.reach();
        tracing::info!(job = %id, "job submitted");
        Ok(job)
    }

    /// The resolved spec, or the error that submitting it would give.
    pub async fn validate(&self, spec: JobSpec) -> Result<JobSpec> {
        let mut spec = self.resolve(spec).await?;
        // It is never committed.
        let mut transaction = self.db.write().await?;
        admit(&mut transaction, &Name::unique(), &mut spec).await?;
        Ok(spec)
    }

    pub(super) async fn check_queue(&self, conn: &mut Conn) -> Result<()> {
        let most = self.config.max_queued_jobs;
        if db::jobs::count(conn, JobState::Queued).await? < most {
            return Ok(());
        }
        Err(Code::Busy.error(format!("{most} jobs are queued, which is the server's `--max-queue`. Try again when some have run.")))
    }

    /// An input as it is now, unless a job has yet to make it or add to it.
    async fn existing(&self, kind: Kind, name: &Name) -> Result<Option<Pin>> {
        let conn = &mut *self.db.connection().await?;
        let is_growing =
            kind == Kind::Corpus && !db::imports::pending(conn, name).await?.is_empty();
        match db::resources::holder(conn, kind, name).await? {
            Holder::Resource(resource) if !is_growing => resource.pin(conn).await.map(Some),
            _ => Ok(None),
        }
    }

    /// The checks that may take a while, and so come before the transaction.
    async fn resolve(&self, mut spec: JobSpec) -> Result<JobSpec> {
        spec.resolve()?;
        // A base's special tokens are those of the tokenizer that is made from it.
        let (base, mut tokenizer) =
            (spec.train.as_ref().and_then(|train| train.base.as_ref()), None);
        if let Some(name) = base.or(spec.tokenizer.as_ref()) {
            tokenizer =
                self.existing(Kind::Tokenizer, name).await?.and_then(|mut pin| pin.objects.pop());
        }
        let mut benchmarks = Vec::new();
        for (index, step) in spec.clean.iter().flat_map(CleanSpec::steps).enumerate() {
            if let Step::Decontaminate(step) = step {
                let pin = self.existing(Kind::Corpus, &step.against).await?;
                benchmarks.extend(pin.map(|pin| (index, step.clone(), pin)));
            }
        }
        let Self { store, tokenizers, config, .. } = self.clone();
        blocking(move || {
            for (index, step, pin) in benchmarks {
                step.check_benchmark(
                    index,
                    &store,
                    &Corpus::open(&store, &pin.objects)?,
                    config.memory,
                )?;
            }
            spec.import
                .as_ref()
                .map_or(Ok(()), |import| import.check(&config.import_roots, &config.s3))?;
            spec.export.as_ref().map(|export| export.location(&config.s3)).transpose()?;
            if let (Some(train), Some(object)) = (&spec.train, &tokenizer) {
                train.open_base(store.read(&object.path(TOKENIZER_FILE))?)?;
            }
            if let (Some(pack), Some(object)) = (&mut spec.pack, tokenizer) {
                pack.resolve_for(
                    &*tokenizers.get(&store, &object.path(TOKENIZER_FILE))?,
                    Roles::read(&store, &object)?,
                )?;
            }
            Ok(spec)
        })
        .await
    }
}

/// Finds a new job's inputs and reserves its outputs.
async fn admit(conn: &mut Conn, id: &Name, spec: &mut JobSpec) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for input in spec.needs(&JobResult::default(), id) {
        inputs.push(find_input(conn, id, input).await?);
    }
    if spec.import.is_none() {
        spec.pin_inputs(
            &inputs.iter().filter_map(|(key, pin)| Some((key.clone(), pin.clone()?))).collect(),
        )?;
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
        Holder::Resource(resource) => Some(resource.pin(conn).await?),
        Holder::Job(_) => None,
        Holder::Nothing => {
            let detail = format!(
                "There is no {kind} named `{name}`, and no unfinished job will make one. Upload or make it first."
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
    for kind in spec.remaining(result).into_iter().filter_map(|operation| operation.makes()) {
        db::resources::reserve(conn, kind, spec.output_name(id), id)
            .await
            .map_err(|error| error.at("/output"))?;
    }
    Ok(())
}

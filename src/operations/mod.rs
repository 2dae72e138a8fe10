//! The operations of a job. Each checks its part of the spec, plans its stages, and builds its output.

mod clean;
mod context;
mod evaluate;
mod export;
mod import;
mod pack;
mod samples;
mod spec;
mod sweep;
mod train;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use clean::{CleanResult, CleanSpec, Preview};
pub use context::{Context, Environment, Inputs, OperationOutput};
pub use evaluate::{EvaluateResult, EvaluateSpec};
pub use export::{ExportResult, ExportSpec};
pub use import::{ImportResult, ImportSpec};
pub use pack::{PackResult, PackSpec};
pub use spec::{InputRef, JobSpec};
pub use sweep::{SweepPoint, SweepResult, SweepSpec};
pub use train::{TrainResult, TrainSpec};

use crate::error::{Error, Result};
use crate::name::Kind;
use crate::stages::{Stage, Worker};

/// About how many tasks a corpus is divided into: enough to keep many cores evenly busy.
const TASKS: u64 = 64;

/// The operations, in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Import,
    Clean,
    Train,
    Evaluate,
    Sweep,
    Pack,
    Export,
}

impl Operation {
    pub const ALL: [Self; 7] = [
        Self::Import,
        Self::Clean,
        Self::Train,
        Self::Evaluate,
        Self::Sweep,
        Self::Pack,
        Self::Export,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Import => "import",
            Self::Clean => "clean",
            Self::Train => "train",
            Self::Evaluate => "evaluate",
            Self::Sweep => "sweep",
            Self::Pack => "pack",
            Self::Export => "export",
        }
    }

    /// The namespace in which it makes something named `output`.
    pub fn makes(self) -> Option<Kind> {
        match self {
            Self::Clean => Some(Kind::Corpus),
            Self::Train => Some(Kind::Tokenizer),
            Self::Import | Self::Evaluate | Self::Sweep | Self::Export => None,
            Self::Pack => Some(Kind::Dataset),
        }
    }

    /// Runs the operation, or resumes it. What it makes is durable, but has no name yet.
    pub fn run(self, context: Context) -> Result<OperationOutput> {
        let (spec, absent) = (context.spec, || Error::internal("The spec lacks this operation."));
        match self {
            Self::Import => import::run(spec.import.as_ref().ok_or_else(absent)?, context),
            Self::Clean => clean::run(spec.clean.as_ref().ok_or_else(absent)?, context),
            Self::Train => train::run(spec.train.as_ref().ok_or_else(absent)?, context),
            Self::Evaluate => evaluate::run(spec.evaluate.as_ref().ok_or_else(absent)?, context),
            Self::Sweep => sweep::run(spec.sweep.as_ref().ok_or_else(absent)?, context),
            Self::Pack => pack::run(spec.pack.as_ref().ok_or_else(absent)?, context),
            Self::Export => export::run(spec.export.as_ref().ok_or_else(absent)?, context),
        }
    }
}

/// One member for each operation that has finished.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JobResult {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub import: Option<ImportResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clean: Option<CleanResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub train: Option<TrainResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evaluate: Option<EvaluateResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep: Option<SweepResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pack: Option<PackResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub export: Option<ExportResult>,
}

/// Runs whichever stage `worker` was given.
pub fn run_stage(worker: &Worker) -> Result<()> {
    macro_rules! stages {
        ($($stage:ty,)*) => {
            match worker.stage_name() {
                $(<$stage>::NAME => worker.run::<$stage>(),)*
                unknown => Err(Error::internal(format!("There is no stage `{unknown}`."))),
            }
        };
    }
    stages! {
        import::ListFiles, import::ReadFiles,
        clean::Fit, clean::ApplySteps, clean::KeyAgainst, clean::MatchKeys, clean::Bands,
        clean::Connect, clean::Gather, clean::Check, clean::JudgeOverlap, clean::Project,
        samples::Weigh, samples::Draw, train::Count, train::Learn,
        sweep::SetAside, sweep::FindSeen, sweep::TrainPoints, sweep::ComparePoints,
        evaluate::Measure, evaluate::Summarize,
        pack::Encode, pack::Arrange, pack::WriteRows,
        export::OpenTarget, export::SendFiles,
    }
}

//! What the server gives an operation to check its settings against, and to run with.

use std::path::PathBuf;

use super::inputs::{Inputs, NamedModels};
use crate::clean::external::StepCommands;
use crate::corpus::read::FileLimits;
use crate::corpus::{Corpus, ImportRoots};
use crate::error::Result;
use crate::models::Device;
use crate::name::{Kind, Name};
use crate::operations::ExportRoots;
use crate::s3::S3;
use crate::store::{ObjectId, Store};
use crate::tokenizer::TokenizerCache;

/// Holds what the operator has given the server.
pub struct Environment {
    pub import_roots: ImportRoots,
    pub export_roots: ExportRoots,
    pub s3: S3,
    pub file_limits: FileLimits,
    /// Holds the sentence transformer's folder, if the operation needs it.
    pub embedding_model: Option<PathBuf>,
    pub step_commands: StepCommands,
    pub device: Device,
    /// Caps the bytes of memory that one job may use.
    pub memory: u64,
    /// Counts the times that the user has retried the job.
    pub retries: i64,
}

/// Holds what exists when a job is submitted.
pub struct Existing {
    pub store: Store,
    pub environment: Environment,
    pub tokenizer_cache: TokenizerCache,
    /// An input that another job has yet to make is absent, and is checked when its turn comes.
    pub inputs: Inputs,
}

impl Existing {
    pub fn corpus(&self, name: &Name) -> Result<Option<Corpus>> {
        let pin = self.inputs.get(&(Kind::Corpus, name.clone()));
        pin.map(|pin| pin.open_corpus(&self.store)).transpose()
    }

    pub fn models(&self) -> NamedModels {
        let models = self.inputs.iter().filter(|((kind, _), _)| *kind == Kind::Model);
        models.map(|((_, name), pin)| (name.clone(), pin.objects[0].clone())).collect()
    }

    pub fn tokenizer(&self, name: &Name) -> Option<&ObjectId> {
        self.inputs.get(&(Kind::Tokenizer, name.clone()))?.objects.last()
    }
}

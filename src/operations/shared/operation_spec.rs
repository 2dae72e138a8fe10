//! The trait that an operation's settings implement.

use super::context::Context;
use super::disk::{DiskUse, Volume};
use super::environment::Existing;
use super::inputs::{InputRef, Inputs};
use super::mix::Mix;
use super::stage_runner::StageRunner;
use super::upstream::Upstream;
use crate::error::Result;
use crate::name::Kind;

/// An operation. Only `stages` and `run` are required: by default it reads the job's corpus, has
/// nothing to check, and makes no resource.
pub trait OperationSpec {
    /// It becomes the operation's member of the job's result.
    type Result
    where
        Self: Sized;

    /// Lists the stages that this operation defines, so that a worker can find them by name.
    fn stages() -> Vec<StageRunner>
    where
        Self: Sized;

    /// Runs the stages in order. After a crash it is called again, and finished tasks are skipped.
    fn run(&self, context: &mut Context) -> Result<Self::Result>
    where
        Self: Sized;

    /// Returns the kind of resource that `run` makes with [`Context::make`].
    fn makes() -> Option<Kind>
    where
        Self: Sized,
    {
        None
    }

    /// Returns the mix that the operation reads in place of the job's corpus.
    fn mix(&self, _: &Upstream) -> Option<Mix> {
        None
    }

    /// Returns whether the operation reads the job's corpus.
    fn reads_corpus(&self, upstream: &Upstream) -> bool {
        self.mix(upstream).is_none()
    }

    /// Returns whether the settings keep the operation from making its resource.
    fn is_dry_run(&self) -> bool {
        false
    }

    /// Returns what the operation works on.
    fn main_inputs(&self, upstream: &Upstream) -> Vec<InputRef> {
        self.mix(upstream).map_or_else(|| upstream.corpora.clone(), Mix::inputs)
    }

    /// Returns whether the operation reads the tokenizer that the job names or trains.
    fn uses_tokenizer(&self) -> bool {
        false
    }

    /// Returns the other resources that the settings name.
    fn named_inputs(&self) -> Vec<InputRef> {
        Vec::new()
    }

    fn needs_embedding_model(&self) -> bool {
        false
    }

    /// Estimates what the operation writes if `volume` reaches it, and leaves that as it goes on.
    fn disk_use(&self, _: &mut Volume) -> DiskUse {
        DiskUse::default()
    }

    /// Checks the settings without any I/O, and fills in their defaults.
    fn resolve(&mut self, _: &Upstream) -> Result<()> {
        Ok(())
    }

    /// Checks the settings at submission, against the server and the inputs that exist by then.
    fn check(&mut self, _: &Upstream, _: &Existing) -> Result<()> {
        Ok(())
    }

    /// Checks the inputs' sizes as they are pinned. It runs in a transaction, so it must be quick.
    fn check_pins(&self, _: &Upstream, _: &Inputs) -> Result<()> {
        Ok(())
    }
}

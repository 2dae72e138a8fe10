//! The models that a pass hands to its steps.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::addresses::AddressList;
use super::external::Processes;
use super::gibberish::{SHIPPED, Weights};
use crate::error::{Error, Result};
use crate::models::{Device, Embedder, Model};

/// What steps need beyond their settings.
#[derive(Default)]
pub struct Models {
    /// Where the sentence transformer is, if a step needs it.
    folder: Option<PathBuf>,
    /// The weights that were fitted to examples, by the index of their step.
    pub fitted: BTreeMap<usize, Weights>,
    /// The list of each `url_filter` in the pass, by the index of its step.
    pub address_lists: BTreeMap<usize, AddressList>,
    /// The model of each step in the pass that names one, by the index of its step.
    pub named: BTreeMap<usize, Model>,
    /// The program of each `external` step in the pass, by the index of its step.
    pub programs: BTreeMap<usize, Processes>,
    pub device: Device,
    embedder: OnceLock<Result<Embedder>>,
}

impl Models {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, ..Self::default() }
    }

    /// Returns the weights for the step at `index`, which are the shipped ones unless it has its
    /// own.
    pub(super) fn weights(&self, index: usize) -> &Weights {
        self.fitted.get(&index).unwrap_or(&SHIPPED)
    }

    pub(super) fn model(&self, index: usize) -> Result<&Model> {
        self.named.get(&index).ok_or_else(|| Error::internal("A step's model was not loaded."))
    }

    pub(super) fn processes(&self, index: usize) -> Result<&Processes> {
        self.programs.get(&index).ok_or_else(|| Error::internal("A step's command is not known."))
    }

    /// Returns the sentence transformer. It is loaded on first use, since many shards have no
    /// doubtful document.
    pub fn embedder(&self) -> Result<&Embedder> {
        let load = || {
            Embedder::load(
                self.folder
                    .as_deref()
                    .ok_or_else(|| Embedder::unavailable("No folder was given."))?,
                self.device,
            )
        };
        self.embedder.get_or_init(load).as_ref().map_err(Error::clone)
    }
}

//! The stages that only the `gibberish` step needs.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::clean::Models;
use crate::clean::gibberish::{Point, Specimens, Weights};
use crate::corpus::Corpus;
use crate::error::Result;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};

/// Fits one step's classifier to the user's examples.
#[derive(Serialize, Deserialize)]
pub struct Fit {
    /// Holds the clean corpus, and then the gibberish.
    pub examples: [Corpus; 2],
    /// Holds the sentence transformer, if the step uses it.
    pub folder: Option<PathBuf>,
}

impl Stage for Fit {
    const NAME: &'static str = "fit";
    const UNIT: &'static str = "tasks";
    type Output = Blob;

    fn sizes(&self) -> Vec<u64> {
        vec![1]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Blob> + Sync> {
        let models = Models::new(self.folder.clone());
        Ok(move |task: &mut Task| {
            let embedder = self.folder.as_ref().map(|_| models.embedder()).transpose()?;
            task.write_frame("weights", &Weights::fitted(store, &self.examples, embedder)?)
        })
    }
}

/// Embeds the sample that the passes drew, and lays it out for a plot.
#[derive(Serialize, Deserialize)]
pub struct Project {
    pub specimens: Specimens,
    pub folder: Option<PathBuf>,
}

impl Stage for Project {
    const NAME: &'static str = "project";
    const UNIT: &'static str = "documents";
    type Output = Vec<Point>;

    fn sizes(&self) -> Vec<u64> {
        vec![self.specimens.count() as u64]
    }

    fn prepare(&self, _: &Store) -> Result<impl Fn(&mut Task) -> Result<Vec<Point>> + Sync> {
        let models = Models::new(self.folder.clone());
        Ok(move |task: &mut Task| self.specimens.project(models.embedder()?, || task.advance(1)))
    }
}

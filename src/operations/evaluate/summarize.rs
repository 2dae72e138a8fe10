//! The stage that adds up the tallies of all tasks, and turns them into rows.

use serde::{Deserialize, Serialize};

use super::spec::EvaluateSpec;
use crate::corpus::Corpus;
use crate::error::Result;
use crate::measure::{Evaluation, GroupTallies, Measured, Notes, Summary};
use crate::name::Name;
use crate::shuffle::FrameReader;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};
use crate::tokenizer::Vocabulary;

#[derive(Serialize, Deserialize)]
pub struct Summarize {
    pub spec: EvaluateSpec,
    pub job: Name,
    /// It is `None` for a mix.
    pub corpus: Option<Name>,
    pub holdout: bool,
    /// Holds each one's name, and the path of its file.
    pub tokenizers: Vec<(Name, String)>,
    /// There are none if there was no text.
    pub notes: Option<Blob>,
    pub tallies: Vec<Blob>,
    pub morphology: Option<Corpus>,
    pub cognitive: Option<Corpus>,
}

impl Stage for Summarize {
    const NAME: &'static str = "summarize";
    const UNIT: &'static str = "tokenizers";
    type Output = Summary;

    fn sizes(&self) -> Vec<u64> {
        vec![self.tokenizers.len() as u64]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Summary> + Sync> {
        Ok(|task: &mut Task| {
            let read = |file| FrameReader::<Vec<Notes>>::open(store, file)?.read();
            let notes = self.notes.as_ref().map(read).transpose()?.unwrap_or_default();
            let load = |index: usize| -> Result<Measured> {
                let json = store.read(&self.tokenizers[index].1)?;
                let notes = notes.get(index).cloned().unwrap_or_default();
                Ok(Measured { vocabulary: Vocabulary::read(&json)?, json, notes })
            };
            // These two take about equally long, so they run side by side.
            let (groups, first) = rayon::join(|| self.sum_tallies(store), || load(0));
            let loaded = std::iter::once(first).chain((1..self.tokenizers.len()).map(load));

            let mut list_warnings = Vec::new();
            let evaluation = self.evaluation(store, &mut list_warnings)?;
            let mut summary = evaluation.summarize(groups?, loaded, || task.advance(1))?;
            summary.warnings.extend(list_warnings);
            Ok(summary)
        })
    }
}

impl Summarize {
    fn sum_tallies(&self, store: &Store) -> Result<GroupTallies> {
        let mut groups = GroupTallies::default();
        for blob in &self.tallies {
            groups.merge(FrameReader::open(store, blob)?.read()?)?;
        }
        Ok(groups)
    }

    fn evaluation(&self, store: &Store, warnings: &mut Vec<String>) -> Result<Evaluation<'_>> {
        let morphology = self.spec.morphology.as_ref().zip(self.morphology.as_ref());
        let gold_words = morphology.map(|(spec, corpus)| spec.read(store, corpus, warnings));
        let cognitive = self.spec.cognitive.as_ref().zip(self.cognitive.as_ref());
        let stimuli = cognitive.map(|(spec, corpus)| spec.read(store, corpus, warnings));
        Ok(Evaluation {
            job: &self.job,
            corpus: self.corpus.as_ref(),
            holdout: self.holdout,
            tokenizers: self.tokenizers.iter().map(|(name, _)| name).collect(),
            baseline: self.spec.baseline.as_ref(),
            group_by: self.spec.group_by.as_deref(),
            reference_group: self.spec.reference_group.as_deref(),
            options: self.spec.options(),
            list_unused: self.spec.list_unused,
            gold_words: gold_words.transpose()?,
            stimuli: stimuli.transpose()?,
        })
    }
}

//! Sets aside the text on which a sweep's points are measured.

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::spec::SweepSpec;
use crate::corpus::{NestedSamples, Sample, is_held_out};
use crate::error::{Code, Result};
use crate::name::Name;
use crate::operations::shared::{
    COPYING, Context, MixSlice, TARGET_TASKS, WeightedCorpus, reserve_for_documents,
};
use crate::shuffle::FrameReader;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};

/// More text is sampled down to about this size, since every point encodes it.
const MAX_BYTES: f64 = (256 << 20) as f64;
const TASKS: u64 = TARGET_TASKS / 2;

/// The text to measure on, which no point trained on.
#[derive(Clone, Serialize, Deserialize)]
pub struct EvalText {
    pub corpora: Vec<Name>,
    /// Holds each file with its corpus's index. A file has a frame of texts for each shard.
    files: Vec<(usize, Blob)>,
    /// Holds the hashes of the texts that are in the training samples too.
    seen: Vec<Blob>,
}

impl EvalText {
    pub fn set_aside(
        spec: &SweepSpec,
        context: &mut Context,
        sources: &[WeightedCorpus],
        samples: &NestedSamples,
    ) -> Result<Self> {
        let (text, documents) = match &spec.eval_corpus {
            None => {
                let holdout = Sample::Holdout { fraction: spec.holdout, seed: spec.seed };
                Self::copy(context, sources, holdout)?
            }
            Some(name) => {
                let corpus = WeightedCorpus::alone(name.clone(), context.corpus_named(name)?);
                let (mut text, documents) = Self::copy(context, &[corpus], Sample::All)?;
                let unseen = text.exclude_seen(context, sources, samples)?;
                if let seen @ 1.. = documents - unseen {
                    context.warn(format!(
                        "{seen} documents of `{name}` are in the training text too, and were not \
                         measured on."
                    ));
                }
                (text, unseen)
            }
        };
        if documents > 0 {
            return Ok(text);
        }
        let detail = "There is no text to measure on that was not trained on. Raise \
                      `sweep.holdout`, or name another `eval_corpus`.";
        Err(Code::NoDocuments.error(detail).at("/sweep"))
    }

    /// Copies the `sample` of `corpora`, and also returns its number of documents.
    fn copy(
        context: &mut Context,
        corpora: &[WeightedCorpus],
        sample: Sample,
    ) -> Result<(Self, u64)> {
        let slices = MixSlice::divide(corpora, TASKS);
        let expected = MixSlice::text_bytes(&slices).iter().sum::<u64>() as f64 * sample.fraction();
        let stage = SetAside { slices, sample, kept: (MAX_BYTES / expected.max(1.0)).min(1.0) };
        if stage.kept < 1.0 {
            context.warn(
                "The points were measured on a sample of about 256 MiB of the text that was set \
                 aside.",
            );
        }
        let (files, counts): (Vec<_>, Vec<_>) = context.stages.run(&stage)?.into_iter().unzip();
        let text = Self {
            corpora: corpora.iter().map(|corpus| corpus.name.clone()).collect(),
            files: stage.slices.iter().map(|slice| slice.source).zip(files).collect(),
            seen: Vec::new(),
        };
        Ok((text, counts.iter().sum()))
    }

    /// Leaves out the texts that are in the training `samples`, and returns how many remain.
    fn exclude_seen(
        &mut self,
        context: &mut Context,
        sources: &[WeightedCorpus],
        samples: &NestedSamples,
    ) -> Result<u64> {
        self.seen = context.stages.run(&FindSeen {
            text: self.clone(),
            slices: MixSlice::divide(sources, TASKS),
            samples: samples.clone(),
        })?;
        let mut unseen = 0;
        self.scan(context.stages.store, |_, _| {
            unseen += 1;
            Ok(())
        })?;
        Ok(unseen)
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|(_, file)| file.bytes).sum()
    }

    fn seen_hashes(&self, store: &Store) -> Result<HashSet<u64>> {
        let lists = self.seen.iter().map(|blob| FrameReader::<Vec<u64>>::open(store, blob)?.read());
        itertools::Itertools::flatten_ok(lists).collect()
    }

    /// Calls `visit` with each text, and the index of its corpus.
    pub fn scan(
        &self,
        store: &Store,
        mut visit: impl FnMut(usize, &str) -> Result<()>,
    ) -> Result<()> {
        let seen = self.seen_hashes(store)?;
        for (corpus, file) in &self.files {
            for texts in FrameReader::<Vec<String>>::open(store, file)? {
                let texts = texts?;
                let mut unseen =
                    texts.iter().filter(|text| !seen.contains(&xxh3_64(text.as_bytes())));
                unseen.try_for_each(|text| visit(*corpus, text))?;
            }
        }
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
pub struct SetAside {
    slices: Vec<MixSlice>,
    sample: Sample,
    /// Only this share of the sample is copied.
    kept: f64,
}

impl Stage for SetAside {
    const NAME: &'static str = "set_aside";
    const UNIT: &'static str = "bytes";
    /// Holds the texts, and their number.
    type Output = (Blob, u64);

    fn sizes(&self) -> Vec<u64> {
        MixSlice::text_bytes(&self.slices)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        // The seed differs from the holdout's, so that the two choices are independent.
        let is_kept = |text: &str| is_held_out(text, self.kept, u64::MAX);
        let is_taken =
            move |text: &&str| !text.is_empty() && self.sample.contains(text) && is_kept(text);
        Ok(move |task: &mut Task| {
            reserve_for_documents(task, self.slices.iter().map(|each| &each.slice), COPYING)?;
            let mut file = task.create_frames::<Vec<String>>("texts")?;
            let mut count = 0;
            let part = &self.slices[task.index];
            part.slice.scan(store, |_, shard| {
                let texts: Vec<_> = shard
                    .iter()
                    .filter(|document| part.has(*document))
                    .map(|document| document.text)
                    .filter(is_taken)
                    .map(String::from)
                    .collect();
                count += texts.len() as u64;
                task.advance(shard.text_bytes());
                file.write(&texts)
            })?;
            Ok((file.finish()?, count))
        })
    }
}

/// Looks for the texts of an `eval_corpus` in the largest sample.
#[derive(Serialize, Deserialize)]
pub struct FindSeen {
    text: EvalText,
    slices: Vec<MixSlice>,
    samples: NestedSamples,
}

impl Stage for FindSeen {
    const NAME: &'static str = "find_seen";
    const UNIT: &'static str = "bytes";
    type Output = Blob;

    fn sizes(&self) -> Vec<u64> {
        MixSlice::text_bytes(&self.slices)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Blob> + Sync> {
        let mut wanted = HashSet::new();
        self.text.scan(store, |_, text| {
            wanted.insert(xxh3_64(text.as_bytes()));
            Ok(())
        })?;
        Ok(move |task: &mut Task| {
            let part @ MixSlice { source, slice, .. } = &self.slices[task.index];
            reserve_for_documents(task, self.slices.iter().map(|each| &each.slice), COPYING)?;
            let mut found = std::collections::BTreeSet::new();
            slice.scan(store, |start, shard| {
                let trained = shard.iter().zip(start..).filter(|(document, at)| {
                    part.has(*document)
                        && self.samples.first_with(*source, *at, document.text).is_some()
                });
                found.extend(
                    trained
                        .map(|(document, _)| xxh3_64(document.text.as_bytes()))
                        .filter(|hash| wanted.contains(hash)),
                );
                task.advance(shard.text_bytes());
                Ok(())
            })?;
            task.write_frame("hashes", &found)
        })
    }
}

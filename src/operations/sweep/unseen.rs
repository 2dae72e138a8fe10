//! Sets aside the text on which a sweep's points are measured.

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::SweepSpec;
use crate::corpus::{Corpus, Sample, is_held_out};
use crate::error::{Code, Result};
use crate::name::Name;
use crate::operations::samples::{Samples, Source, share_bytes};
use crate::operations::{Context, TASKS};
use crate::shuffle::FrameReader;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};

/// More is sampled down to about this, since every point encodes it.
const MAX_BYTES: f64 = (256 << 20) as f64;

/// Text that no point trained on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Unseen {
    pub corpora: Vec<Name>,
    /// Each file's corpus. A file has a frame of texts for each shard.
    files: Vec<(usize, Blob)>,
    /// The hashes of those texts that were trained on after all.
    seen: Vec<Blob>,
}

impl Unseen {
    pub fn set_aside(
        spec: &SweepSpec,
        context: &mut Context,
        sources: &[Source],
        samples: &Samples,
    ) -> Result<Self> {
        let (from, sample) = match &spec.eval_corpus {
            Some(name) => (
                &[Source { name: name.clone(), share: 1.0, corpus: context.corpus_named(name)? }][..],
                Sample::All,
            ),
            None => (sources, Sample::Holdout { fraction: spec.holdout, seed: spec.seed }),
        };
        let shares = Source::divide(from, TASKS / 4);
        let expected = share_bytes(&shares).iter().sum::<u64>() as f64 * sample.fraction();
        let stage = SetAside { shares, sample, kept: (MAX_BYTES / expected.max(1.0)).min(1.0) };
        if stage.kept < 1.0 {
            context.warn("The points were measured on a sample of about 256 MiB of the text that was set aside.");
        }
        let files = stage.shares.iter().map(|(source, _)| *source).zip(context.stages.run(&stage)?);
        let (files, documents): (Vec<_>, Vec<_>) =
            files.map(|(source, (file, count))| ((source, file), count)).unzip();
        let corpora = from.iter().map(|source| source.name.clone()).collect();
        let (mut unseen, documents) =
            (Self { corpora, files, seen: Vec::new() }, documents.iter().sum::<u64>());
        let mut seen = 0;
        if let Some(name) = &spec.eval_corpus {
            let find = FindSeen {
                unseen: unseen.clone(),
                shares: Source::divide(sources, TASKS / 4),
                samples: samples.clone(),
            };
            unseen.seen = context.stages.run(&find)?;
            let store = context.stages.store;
            let hashes = unseen.seen_hashes(store)?;
            seen = documents;
            unseen.scan_all_but(store, &hashes, |_, _| {
                seen -= 1;
                Ok(())
            })?;
            if seen > 0 {
                context.warn(format!("{seen} documents of `{name}` are in the training text too, and were not measured on."));
            }
        }
        if seen < documents {
            return Ok(unseen);
        }
        let detail = "There is no text to measure on that was not trained on. Raise `sweep.holdout`, or name another `eval_corpus`.";
        Err(Code::NoDocuments.error(detail).at("/sweep"))
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|(_, file)| file.bytes).sum()
    }

    fn seen_hashes(&self, store: &Store) -> Result<HashSet<u64>> {
        let lists = self.seen.iter().map(|blob| FrameReader::<Vec<u64>>::open(store, blob)?.read());
        itertools::Itertools::flatten_ok(lists).collect()
    }

    /// Calls `visit` with each text, and the index of its corpus.
    pub fn scan(&self, store: &Store, visit: impl FnMut(usize, &str) -> Result<()>) -> Result<()> {
        self.scan_all_but(store, &self.seen_hashes(store)?, visit)
    }

    fn scan_all_but(
        &self,
        store: &Store,
        seen: &HashSet<u64>,
        mut visit: impl FnMut(usize, &str) -> Result<()>,
    ) -> Result<()> {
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
    shares: Vec<(usize, Corpus)>,
    sample: Sample,
    /// The share of the sample that is taken.
    kept: f64,
}

impl Stage for SetAside {
    const NAME: &'static str = "set_aside";
    const UNIT: &'static str = "bytes";
    /// The texts, and their number.
    type Output = (Blob, u64);

    fn sizes(&self) -> Vec<u64> {
        share_bytes(&self.shares)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        // The seed is apart from the holdout's.
        let is_kept = |text: &str| is_held_out(text, self.kept, u64::MAX);
        let is_taken =
            move |text: &&str| !text.is_empty() && self.sample.contains(text) && is_kept(text);
        Ok(move |task: &mut Task| {
            let (mut file, mut count) = (task.create_frames::<Vec<String>>("texts")?, 0);
            self.shares[task.index].1.scan(store, |_, shard| {
                let texts: Vec<_> = shard
                    .iter()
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
    unseen: Unseen,
    shares: Vec<(usize, Corpus)>,
    samples: Samples,
}

impl Stage for FindSeen {
    const NAME: &'static str = "find_seen";
    const UNIT: &'static str = "bytes";
    type Output = Blob;

    fn sizes(&self) -> Vec<u64> {
        share_bytes(&self.shares)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Blob> + Sync> {
        let mut wanted = HashSet::new();
        self.unseen.scan(store, |_, text| {
            wanted.insert(xxh3_64(text.as_bytes()));
            Ok(())
        })?;
        Ok(move |task: &mut Task| {
            let ((source, share), mut found) =
                (&self.shares[task.index], std::collections::BTreeSet::new());
            share.scan(store, |start, shard| {
                let trained = shard.iter().zip(start..).filter(|(document, at)| {
                    self.samples.first_with(*source, *at, document.text).is_some()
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

//! The stages of `train`.

use std::io::{BufReader, Write};

use serde::{Deserialize, Serialize};

use super::TrainSpec;
use crate::corpus::Corpus;
use crate::error::Result;
use crate::operations::context::text_bytes;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};
use crate::tokenizer::bpe::Trainer;
use crate::tokenizer::{Counter, Counts, Splitter};

/// Counts the pre-tokens of each share, the holdout aside.
#[derive(Serialize, Deserialize)]
pub struct Count {
    pub spec: TrainSpec,
    pub shares: Vec<Corpus>,
}

#[derive(Serialize, Deserialize)]
pub struct Counted {
    pub run: Blob,
    pub documents: u64,
    pub bytes: u64,
    pub cut_pre_tokens: u64,
}

impl Stage for Count {
    const NAME: &'static str = "count";
    const UNIT: &'static str = "bytes";
    type Output = Counted;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(&self.shares)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Counted> + Sync> {
        let (splitter, holdout) = (Splitter::new(&self.spec.pre_tokenizer)?, self.spec.holdout());
        Ok(move |task: &mut Task| {
            let (mut counter, mut documents, mut bytes) = (Counter::default(), 0, 0);
            self.shares[task.index].scan(store, |_, shard| {
                for document in shard.iter().filter(|document| !holdout.contains(document.text)) {
                    counter.add(&splitter, document.text)?;
                    documents += 1;
                    bytes += document.text.len() as u64;
                }
                task.advance(shard.text_bytes());
                Ok(())
            })?;
            let (mut run, cut_pre_tokens) = (task.create("counts")?, counter.cut);
            counter.write_run(&mut run)?;
            Ok(Counted { run: run.finish()?, documents, bytes, cut_pre_tokens })
        })
    }
}

/// Learns the merges. Each depends on the last, so this is one task.
#[derive(Serialize, Deserialize)]
pub struct Merge {
    pub spec: TrainSpec,
    pub runs: Vec<Blob>,
}

#[derive(Serialize, Deserialize)]
pub struct Merged {
    /// The `tokenizer.json`.
    pub file: Blob,
    pub vocab_size: usize,
    pub distinct_pre_tokens: u64,
}

impl Stage for Merge {
    const NAME: &'static str = "merge";
    const UNIT: &'static str = "merges";
    type Output = Merged;

    fn sizes(&self) -> Vec<u64> {
        vec![(self.spec.vocab_size - self.spec.special_tokens.len() - 256) as u64]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Merged> + Sync> {
        let TrainSpec { vocab_size, special_tokens, pre_tokenizer, .. } = self.spec.clone();
        let trainer = Trainer { vocab_size, special_tokens, pre_tokenizer };
        Ok(move |task: &mut Task| {
            let open = |run: &Blob| Ok(BufReader::with_capacity(1 << 16, run.open(store)?));
            let counts = Counts::merge(self.runs.iter().map(open).collect::<Result<_>>()?)?;
            let distinct_pre_tokens = counts.len() as u64;
            let trained = trainer.train(counts, || task.advance(1))?;
            let mut file = task.create("json")?;
            file.write_all(&trained.to_json())?;
            Ok(Merged {
                file: file.finish()?,
                vocab_size: trained.vocab_size(),
                distinct_pre_tokens,
            })
        })
    }
}

//! The stages that train and compare a sweep's points.

use serde::{Deserialize, Serialize};

use super::unseen::Unseen;
use super::{CorpusFigures, PointFigures};
use crate::error::Result;
use crate::measure::{Figures, Overlap, PreTokenTable, Tally, TokenUse, ratio};
use crate::operations::train::{Table, TableFacts};
use crate::shuffle::FrameReader;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};
use crate::tokenizer::{Tokenizer, Trainer};

/// Each task trains every vocabulary size on one table, and measures them.
#[derive(Serialize, Deserialize)]
pub struct TrainPoints {
    pub runs: Vec<(Trainer, Table)>,
    /// They rise.
    pub vocab_sizes: Vec<usize>,
    pub unseen: Unseen,
}

#[derive(Serialize, Deserialize)]
pub struct TrainedPoint {
    pub file: Blob,
    pub token_use: Blob,
    pub figures: PointFigures,
}

impl Stage for TrainPoints {
    const NAME: &'static str = "train_points";
    const UNIT: &'static str = "tokens";
    type Output = (TableFacts, Vec<TrainedPoint>);

    fn sizes(&self) -> Vec<u64> {
        vec![self.vocab_sizes.last().map_or(0, |size| *size as u64); self.runs.len()]
    }

    fn memory(&self) -> u64 {
        self.runs.iter().map(|(_, table)| table.most_memory()).max().unwrap_or(0)
            + self.unseen.bytes()
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let (trainer, table) = &self.runs[task.index];
            let ((counts, facts), mut tables, mut points) =
                (table.read(store)?, Vec::new(), Vec::new());
            trainer.train(counts, &self.vocab_sizes, task.progress, |size, trained| {
                let file = task.write_bytes("json", &trained.json)?;
                let tokenizer = Tokenizer::load(trained.json)?;
                if tables.is_empty() {
                    tables.resize_with(self.unseen.corpora.len(), PreTokenTable::default);
                    self.unseen.scan(store, |corpus, text| tables[corpus].add(&tokenizer, text))?;
                }
                let (figures, token_use) = self.measure(&tokenizer, &tables)?;
                points.push((
                    size,
                    TrainedPoint { file, token_use: task.write_frame("use", &token_use)?, figures },
                ));
                Ok(())
            })?;
            points.sort_by_key(|(size, _)| *size);
            Ok((facts, points.into_iter().map(|(_, point)| point).collect()))
        })
    }
}

impl TrainPoints {
    fn measure(
        &self,
        tokenizer: &Tokenizer,
        tables: &[PreTokenTable],
    ) -> Result<(PointFigures, TokenUse)> {
        let (mut pooled, mut whole, mut corpora) = (Tally::default(), 0, Vec::new());
        for (table, corpus) in tables.iter().zip(self.unseen.corpora.iter().cloned()) {
            let (tally, single) = table.tally(tokenizer)?;
            let Tally { bytes, tokens, .. } = tally;
            corpora.push(CorpusFigures {
                corpus,
                bytes,
                tokens,
                bytes_per_token: ratio(bytes, tokens),
            });
            pooled.add(&tally);
            whole += single;
        }
        let (vocabulary, pre_tokens) =
            (tokenizer.vocabulary()?, tables.iter().map(PreTokenTable::occurrences).sum());
        let figures = PointFigures {
            trained_vocab_size: tokenizer.id_limit(),
            metrics: Figures::new(&pooled, vocabulary),
            single_token_share: ratio(whole, pre_tokens),
            ceiling_bytes_per_token: ratio(pooled.bytes, pre_tokens),
            corpora,
        };
        Ok((figures, TokenUse::new(vocabulary, &pooled)))
    }
}

/// Each task compares the points that differ only in their data with the last of them.
#[derive(Serialize, Deserialize)]
pub struct ComparePoints {
    pub series: Vec<Vec<Blob>>,
}

impl Stage for ComparePoints {
    const NAME: &'static str = "compare_points";
    const UNIT: &'static str = "points";
    type Output = Vec<Overlap>;

    fn sizes(&self) -> Vec<u64> {
        self.series.iter().map(|series| series.len() as u64).collect()
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Vec<Overlap>> + Sync> {
        Ok(|task: &mut Task| {
            let (series, read) = (&self.series[task.index], |blob| {
                FrameReader::<TokenUse>::open(store, blob)?.read()
            });
            let reference = read(&series[series.len() - 1])?;
            series.iter().map(|blob| Ok(read(blob)?.overlap(&reference))).collect()
        })
    }
}

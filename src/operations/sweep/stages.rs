//! The stages that train and compare a sweep's points.

use serde::{Deserialize, Serialize};

use super::eval_text::EvalText;
use crate::error::Result;
use crate::measure::sweep::{Overlap, PointFigures, PreTokenTable, TokenUse};
use crate::shuffle::FrameReader;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};
use crate::tokenizer::{Method, TableStats, Tokenizer, Trainer};

/// Each task trains every vocabulary size on one table, and measures them.
#[derive(Serialize, Deserialize)]
pub struct TrainPoints {
    pub runs: Vec<TrainingRun>,
    /// The sizes rise.
    pub vocab_sizes: Vec<usize>,
    pub eval_text: EvalText,
}

#[derive(Serialize, Deserialize)]
pub struct TrainingRun {
    pub trainer: Trainer,
    pub method: Method,
    pub data_bytes: u64,
    pub training_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct TrainedRun {
    pub table: TableStats,
    /// Holds a point for each vocabulary size.
    pub points: Vec<TrainedPoint>,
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
    type Output = TrainedRun;

    fn sizes(&self) -> Vec<u64> {
        vec![self.vocab_sizes.last().map_or(0, |size| *size as u64); self.runs.len()]
    }

    fn memory(&self) -> u64 {
        let largest_table = self.runs.iter().map(|run| run.method.max_memory()).max();
        largest_table.unwrap_or(0) + self.eval_text.bytes()
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<TrainedRun> + Sync> {
        Ok(|task: &mut Task| {
            let run = &self.runs[task.index];
            let corpora = &self.eval_text.corpora;
            let mut pre_tokens = Vec::new();
            let mut points = Vec::new();
            let table = run.method.train(
                &run.trainer,
                store,
                &self.vocab_sizes,
                task.progress,
                |size, trained| {
                    let file = task.write_bytes("json", &trained.json)?;
                    let tokenizer = Tokenizer::load(trained.json)?;
                    // Every size splits the text alike, so it is split only once.
                    if pre_tokens.is_empty() {
                        pre_tokens.resize_with(corpora.len(), PreTokenTable::default);
                        let add =
                            |corpus: usize, text: &str| pre_tokens[corpus].add(&tokenizer, text);
                        self.eval_text.scan(store, add)?;
                    }
                    let (figures, token_use) =
                        PointFigures::measure(&tokenizer, corpora, &pre_tokens)?;
                    let token_use = task.write_frame("use", &token_use)?;
                    points.push((size, TrainedPoint { file, token_use, figures }));
                    Ok(())
                },
            )?;
            points.sort_by_key(|(size, _)| *size);
            Ok(TrainedRun { table, points: points.into_iter().map(|(_, point)| point).collect() })
        })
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
            let series = &self.series[task.index];
            let read = |blob| FrameReader::<TokenUse>::open(store, blob)?.read();
            let reference = read(&series[series.len() - 1])?;
            series.iter().map(|blob| Ok(read(blob)?.overlap(&reference))).collect()
        })
    }
}

//! The stages of `semantic_dedup`, after the pass that made the embeddings.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::shuffled;
use crate::clean::semantic::{Centroids, Embedded, Neighbour, Neighbours, resolve};
use crate::error::Result;
use crate::operations::clean::corpus_steps::Plan;
use crate::operations::clean::corpus_steps::duplicates::{Findings, FindingsWriter};
use crate::shuffle::{FrameReader, PartitionedFile};
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};

const BLOCK_DOCUMENTS: usize = 256;

/// Returns one partition's documents, in a random order that is the same on every run.
fn documents(
    files: &[PartitionedFile],
    partition: usize,
    task: &Task,
) -> Result<impl Iterator<Item = Result<Embedded>> + use<>> {
    let order = |document: &Embedded| (shuffled(document.number), document.number);
    PartitionedFile::sorted(task.store, files, partition, task.budget.for_long_sort(), order)
}

#[derive(Serialize, Deserialize)]
pub struct FitCentroids {
    pub embedded: Vec<PartitionedFile>,
    pub partitions: usize,
    pub clusters: usize,
}

impl Stage for FitCentroids {
    const NAME: &'static str = "fit_centroids";
    const UNIT: &'static str = "tasks";
    type Output = Blob;

    fn sizes(&self) -> Vec<u64> {
        vec![1]
    }

    fn prepare(&self, _: &Store) -> Result<impl Fn(&mut Task) -> Result<Blob> + Sync> {
        Ok(|task: &mut Task| {
            let size = Centroids::sample_size(self.clusters);
            let sample = |task: &Task, size| -> Result<Vec<_>> {
                let all = (0..self.partitions).map(|index| documents(&self.embedded, index, task));
                all.flatten_ok().take(size).map(|document| Ok(document??.vector)).collect()
            };
            let bytes = size * size_of_val(&sample(task, 1)?[0][..]);
            task.reserve(bytes as u64, "Clustering the embeddings")?;
            let centroids = Centroids::fit(&sample(task, size)?, self.clusters);
            task.write_frame("centroids", &centroids)
        })
    }
}

/// A document in one of the clusters that it is compared in.
#[derive(Serialize, Deserialize)]
struct Visit<D> {
    cluster: usize,
    is_home: bool,
    document: D,
}

/// Sends each document to the partitions of its nearest clusters.
#[derive(Serialize, Deserialize)]
pub struct Assign {
    pub embedded: Vec<PartitionedFile>,
    pub partitions: usize,
    pub centroids: Blob,
}

impl Stage for Assign {
    const NAME: &'static str = "assign_clusters";
    const UNIT: &'static str = "tasks";
    type Output = Option<PartitionedFile>;

    fn sizes(&self) -> Vec<u64> {
        vec![1; self.partitions]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        let centroids: Centroids = FrameReader::open(store, &self.centroids)?.read()?;
        Ok(move |task: &mut Task| {
            let mut visits = task.create_partitioned("visits", self.partitions)?;
            for block in &documents(&self.embedded, task.index, task)?.chunks(BLOCK_DOCUMENTS) {
                let block: Vec<Embedded> = block.try_collect()?;
                let vectors = block.iter().map(|document| &document.vector).collect_vec();
                for (document, clusters) in block.iter().zip(centroids.nearest(&vectors)) {
                    for (index, cluster) in clusters.into_iter().enumerate() {
                        let visit = Visit { cluster, is_home: index == 0, document };
                        visits.write(cluster % self.partitions, &visit)?;
                    }
                }
            }
            visits.finish()
        })
    }
}

/// Finds the pairs that reach the threshold, in the clusters of each partition.
#[derive(Serialize, Deserialize)]
pub struct Compare {
    pub visits: Vec<PartitionedFile>,
    pub partitions: usize,
    pub threshold: f64,
    pub first_own: u64,
}

impl Stage for Compare {
    const NAME: &'static str = "compare_embeddings";
    const UNIT: &'static str = "tasks";
    type Output = Option<PartitionedFile>;

    fn sizes(&self) -> Vec<u64> {
        vec![1; self.partitions]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let budget = task.budget.divided_by(2);
            let order = |Visit { cluster, document, .. }: &Visit<Embedded>| {
                (*cluster, document.rank.clone(), document.number)
            };
            let for_sort = budget.for_long_sort();
            let mut visits =
                PartitionedFile::sorted(store, &self.visits, task.index, for_sort, order)?
                    .peekable();
            let mut found = task.create_partitioned("neighbours", 1)?;
            while let Some(first) = visits.next().transpose()? {
                let cluster = first.cluster;
                let dimensions = first.document.vector.len();
                let mut neighbours = Neighbours::new(self.threshold, dimensions, &budget)?;
                let others = visits.peeking_take_while(|visit| {
                    visit.as_ref().map_or(true, |visit| visit.cluster == cluster)
                });
                for block in &[Ok(first)].into_iter().chain(others).chunks(BLOCK_DOCUMENTS) {
                    let block: Vec<_> =
                        block.map_ok(|visit| (visit.document, visit.is_home)).try_collect()?;
                    neighbours.visit(&block, |pair| match pair.number < self.first_own {
                        true => Ok(()),
                        false => found.write(0, &pair),
                    })?;
                }
            }
            found.finish()
        })
    }
}

/// Removes each document that has a kept neighbour.
#[derive(Serialize, Deserialize)]
pub struct Resolve {
    pub plan: Plan,
    pub neighbours: Vec<PartitionedFile>,
}

impl Stage for Resolve {
    const NAME: &'static str = "resolve_neighbours";
    const UNIT: &'static str = "tasks";
    type Output = Findings;

    fn sizes(&self) -> Vec<u64> {
        vec![1]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Findings> + Sync> {
        Ok(|task: &mut Task| {
            let budget = task.budget.divided_by(2);
            let for_sort = budget.for_long_sort();
            let pairs =
                PartitionedFile::sorted(store, &self.neighbours, 0, for_sort, Neighbour::order)?;
            let mut findings = FindingsWriter::new(&self.plan, task)?;
            resolve(pairs, self.plan.documents(), budget, |number, weight, original| {
                findings.duplicate(number, weight, original)
            })?;
            findings.finish()
        })
    }
}

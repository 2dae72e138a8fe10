//! A cluster is a kept document and those that were removed as its copies.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::DocumentRef;

const MAX_LISTED_CLUSTERS: usize = 10;

/// The kept document that another one copies.
#[derive(Clone, Debug, PartialEq)]
pub struct Original {
    pub number: u64,
    pub id: String,
    pub similarity: f64,
    /// Counts the kept document and its duplicates so far, including the one just found.
    pub cluster_size: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Clusters {
    /// How many clusters there are of each size, from 2 up.
    pub histogram: Vec<ClusterSize>,
    /// Up to ten clusters, the largest first.
    pub largest: Vec<Cluster>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ClusterSize {
    pub size: u64,
    pub clusters: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cluster {
    /// The number of documents: the kept one and its removed duplicates.
    pub size: u64,
    pub kept: DocumentRef,
}

/// Follows clusters as they grow, without holding them.
#[derive(Default, Serialize, Deserialize)]
pub struct ClusterTally {
    by_size: BTreeMap<u64, u64>,
    /// Holds each cluster's size, and its kept document's number and id.
    largest: Vec<(u64, u64, String)>,
}

impl ClusterTally {
    /// Counts one more duplicate of `original`.
    pub fn add(&mut self, original: &Original) {
        let size = original.cluster_size;
        if let Some(smaller) = self.by_size.get_mut(&(size - 1)) {
            *smaller -= 1;
            if *smaller == 0 {
                self.by_size.remove(&(size - 1));
            }
        }
        *self.by_size.entry(size).or_default() += 1;
        if self.largest.get(MAX_LISTED_CLUSTERS - 1).is_none_or(|smallest| smallest.0 <= size) {
            self.largest.retain(|cluster| cluster.1 != original.number);
            self.largest.push((size, original.number, original.id.clone()));
            self.rank();
        }
    }

    /// Adds a tally of other clusters.
    pub fn merge(&mut self, other: Self) {
        other
            .by_size
            .iter()
            .for_each(|(size, count)| *self.by_size.entry(*size).or_default() += count);
        self.largest.extend(other.largest);
        self.rank();
    }

    fn rank(&mut self) {
        self.largest.sort_by_key(|(size, number, _)| (Reverse(*size), *number));
        self.largest.truncate(MAX_LISTED_CLUSTERS);
    }

    /// `refer` tells which document a number and an id stand for.
    pub fn finish(self, refer: impl Fn(u64, String) -> DocumentRef) -> Clusters {
        let cluster = |(size, number, id)| Cluster { size, kept: refer(number, id) };
        Clusters {
            histogram: self
                .by_size
                .into_iter()
                .map(|(size, clusters)| ClusterSize { size, clusters })
                .collect(),
            largest: self.largest.into_iter().map(cluster).collect(),
        }
    }
}

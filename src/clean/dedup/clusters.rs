//! A cluster is a kept document and those that were removed as its copies.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::DocumentRef;

const LARGEST: usize = 10;

/// The kept document that another one copies.
#[derive(Clone, Debug, PartialEq)]
pub struct Twin {
    pub number: u64,
    pub id: String,
    pub similarity: f64,
    /// The twin and its copies so far, this one included.
    pub cluster_size: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Clusters {
    /// From size 2 up.
    pub histogram: Vec<ClusterSize>,
    /// Up to ten, the largest first.
    pub largest: Vec<Cluster>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ClusterSize {
    pub size: u64,
    pub clusters: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cluster {
    /// The kept document and its removed copies.
    pub size: u64,
    pub kept: DocumentRef,
}

/// Follows clusters as they grow, without holding them.
#[derive(Default, Serialize, Deserialize)]
pub struct ClusterTally {
    by_size: BTreeMap<u64, u64>,
    /// Each one's size, and its kept document's number and id.
    largest: Vec<(u64, u64, String)>,
}

impl ClusterTally {
    /// Counts one more copy of `twin`.
    pub fn add(&mut self, twin: &Twin) {
        let size = twin.cluster_size;
        if let Some(smaller) = self.by_size.get_mut(&(size - 1)) {
            *smaller -= 1;
            if *smaller == 0 {
                self.by_size.remove(&(size - 1));
            }
        }
        *self.by_size.entry(size).or_default() += 1;
        if self.largest.get(LARGEST - 1).is_none_or(|least| least.0 <= size) {
            self.largest.retain(|cluster| cluster.1 != twin.number);
            self.largest.push((size, twin.number, twin.id.clone()));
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
        self.largest.truncate(LARGEST);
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

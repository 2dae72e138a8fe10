//! Decides which candidates are removed. Each is compared with the kept documents in its buckets,
//! and with no removed one, so that similarity never runs along a chain.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::shingle_set::{jaccard, max_difference, min_difference, sketch_words};
use super::symbols::Compared;
use super::{Original, Rank, ShingleSet, Symbols};
use crate::error::Result;
use crate::shuffle::{MemoryBudget, SpillArray};

/// Keeps the work linear where thousands of pages share a template. Duplicates among those pages
/// also meet in buckets that their own words decide, and these are small.
pub(super) const MAX_KEPT_IN_BUCKET: usize = 128;

/// A document that shares a bucket with another.
#[derive(Serialize, Deserialize)]
pub struct Candidate {
    /// Of two duplicates, the one of lower rank, or else of lower number, is kept.
    pub rank: Rank,
    /// Says how many documents it counts as in the `count_field` of the one that is kept.
    pub weight: u64,
    pub number: u64,
    pub id: String,
    pub buckets: Vec<u64>,
    pub shingles: ShingleSet,
    pub symbols: Symbols,
}

pub struct Checker {
    threshold: f64,
    /// Holds, for each bucket, how many kept documents it lists and its latest link.
    buckets: SpillArray,
    /// Holds, for each listed document, its entry and the bucket's previous link.
    links: SpillArray,
    /// Holds each kept document's cluster size, number of shingles, offset in `bodies` and sketch.
    entries: SpillArray,
    /// Holds each kept document's shingles, symbols, number, id length and id.
    bodies: SpillArray,
    buffer: Vec<u64>,
    /// How many pairs were looked at.
    pub comparisons: u64,
}

impl Checker {
    /// Candidates number their buckets from 0 to `buckets`.
    pub fn new(threshold: f64, buckets: u64, budget: &MemoryBudget) -> Result<Self> {
        let array = |len| SpillArray::zeros(len, budget.divided_by(4));
        Ok(Self {
            threshold,
            buckets: array(2 * buckets)?,
            links: array(0)?,
            entries: array(0)?,
            bodies: array(0)?,
            buffer: Vec::new(),
            comparisons: 0,
        })
    }

    /// Returns the kept document that `candidate` duplicates. If there is none, it keeps
    /// `candidate`.
    pub fn check(&mut self, candidate: &Candidate) -> Result<Option<Original>> {
        let shingles = &candidate.shingles.0;
        let sketch = candidate.shingles.sketch();
        let Symbols { start, ref places } = candidate.symbols;
        let ours = Compared { shingles, start, places };
        for entry in self.neighbours(candidate)? {
            self.comparisons += 1;
            let [size, count, body] = self.entries.get(entry)?;
            let count = count as usize;
            let allowed = max_difference(shingles.len(), count, self.threshold);
            if shingles.len().abs_diff(count) > allowed {
                continue;
            }
            let theirs = self.entries.slice(entry + 3, sketch_words(count), &mut self.buffer)?;
            if min_difference(&sketch, theirs) > allowed {
                continue;
            }
            let [start, places] = self.bodies.get(body + count as u64)?;
            let length = count + 2 + 2 * places as usize;
            let theirs = self.bodies.slice(body, length, &mut self.buffer)?;
            let places = theirs[count + 2..].as_chunks().0;
            let theirs = Compared { shingles: &theirs[..count], start, places };
            if let Some(similarity) = jaccard(shingles, theirs.shingles, self.threshold)
                && !ours.contradicts(&theirs)
            {
                self.entries.set(entry, &[size + 1])?;
                let (number, id) = self.identity(body + length as u64)?;
                return Ok(Some(Original { number, id, similarity, cluster_size: size + 1 }));
            }
        }
        self.keep(candidate).map(|()| None)
    }

    /// Lists `candidate` in its buckets, unchecked.
    pub fn keep(&mut self, candidate: &Candidate) -> Result<()> {
        let mut stored = None;
        for bucket in &candidate.buckets {
            let [listed, latest] = self.buckets.get(2 * bucket)?;
            if listed < MAX_KEPT_IN_BUCKET as u64 {
                let entry = *stored.insert(stored.map_or_else(|| self.store(candidate), Ok)?);
                let link = self.links.push(&[entry, latest])?;
                self.buckets.set(2 * bucket, &[listed + 1, link])?;
            }
        }
        Ok(())
    }

    /// Returns the entries of the kept documents that share a bucket with `candidate`, the
    /// likeliest duplicate first.
    fn neighbours(&self, candidate: &Candidate) -> Result<impl Iterator<Item = u64> + use<>> {
        let mut entries = Vec::new();
        for bucket in &candidate.buckets {
            let [listed, mut link] = self.buckets.get(2 * bucket)?;
            for _ in 0..listed {
                let [entry, before] = self.links.get(link)?;
                entries.push(entry);
                link = before;
            }
        }
        let shared = entries.into_iter().sorted_unstable().dedup_with_count();
        Ok(shared.sorted_by_key(|(buckets, _)| Reverse(*buckets)).map(|(_, entry)| entry))
    }

    fn store(&mut self, candidate: &Candidate) -> Result<u64> {
        let Candidate { number, id, shingles, symbols: Symbols { start, places }, .. } = candidate;
        let name: Vec<u64> = bytemuck::pod_collect_to_vec(id.as_bytes());
        let body = self.bodies.push(&shingles.0)?;
        self.bodies.push(&[&[*start, places.len() as u64], places.as_flattened()].concat())?;
        self.bodies.push(&[&[*number, id.len() as u64][..], &name].concat())?;
        self.entries.push(&[&[1, shingles.0.len() as u64, body][..], &shingles.sketch()].concat())
    }

    fn identity(&mut self, at: u64) -> Result<(u64, String)> {
        let [number, length] = self.bodies.get(at)?;
        let name = self.bodies.slice(at + 2, length.div_ceil(8) as usize, &mut self.buffer)?;
        Ok((number, String::from_utf8_lossy(&bytemuck::cast_slice(name)[..length as usize]).into()))
    }
}

//! Compares the documents within one cluster. Its visitors are the documents that have it among
//! their nearest clusters. Two are compared if it is the home, or nearest cluster, of either.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Embedded;
use super::centroids::dot_products;
use crate::clean::dedup::Rank;
use crate::error::Result;
use crate::shuffle::{MemoryBudget, SpillArray};

const BLOCK_ROWS: usize = 1024;
/// Covers the rounding of a product in single precision.
const SLACK: f32 = 1e-4;
const MAX_NEIGHBOURS: usize = 16;
/// Of a document's duplicates this many are compared with later documents, in case that it is
/// itself removed through another cluster. Without a limit, many copies of a page would take
/// quadratic time.
const MAX_HELD_DUPLICATES: u64 = 8;
/// A member that is itself a duplicate has this in place of its count of held duplicates.
const IS_DUPLICATE: u64 = u64::MAX;
/// A member's details are its number, its id's start and length, and its count of held duplicates.
const DETAIL_WORDS: u64 = 4;

/// Says that a document reaches the threshold with one that is preferred to it.
#[derive(Serialize, Deserialize)]
pub struct Neighbour {
    pub rank: Rank,
    pub number: u64,
    pub weight: u64,
    pub original: u64,
    pub original_id: String,
    pub similarity: f64,
}

/// Holds the visitors of one cluster so far.
pub struct Neighbours {
    at_home: Members,
    others: Members,
}

impl Neighbours {
    pub fn new(threshold: f64, dimensions: usize, budget: &MemoryBudget) -> Result<Self> {
        let members = || Members::new(threshold, dimensions, &budget.divided_by(2));
        Ok(Self { at_home: members()?, others: members()? })
    }

    /// Emits the neighbours of a block of visitors, each of which comes with whether this is its
    /// home. All blocks together must be in the order of preference.
    pub fn visit(
        &mut self,
        visitors: &[(Embedded, bool)],
        mut emit: impl FnMut(Neighbour) -> Result<()>,
    ) -> Result<()> {
        self.at_home.visit(
            visitors,
            |is_home| Role { is_compared: true, joins: is_home },
            &mut emit,
        )?;
        self.others.visit(visitors, |is_home| Role { is_compared: is_home, joins: !is_home }, emit)
    }
}

struct Role {
    is_compared: bool,
    joins: bool,
}

/// Holds the documents with which later ones are compared.
struct Members {
    threshold: f64,
    /// The number of values in a vector, rounded up to whole words.
    width: usize,
    members: usize,
    vectors: SpillArray,
    details: SpillArray,
    ids: SpillArray,
}

/// Two equal vectors have a cosine of exactly 1 here.
fn cosine(a: &[f32], b: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| -> f64 {
        a.iter().zip(b).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum()
    };
    (dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()).min(1.0)
}

impl Members {
    fn new(threshold: f64, dimensions: usize, budget: &MemoryBudget) -> Result<Self> {
        Ok(Self {
            threshold,
            width: dimensions.next_multiple_of(2),
            members: 0,
            vectors: SpillArray::zeros(0, budget.divided_by(2))?,
            details: SpillArray::zeros(0, budget.divided_by(4))?,
            ids: SpillArray::zeros(0, budget.divided_by(4))?,
        })
    }

    fn visit(
        &mut self,
        visitors: &[(Embedded, bool)],
        role: fn(bool) -> Role,
        mut emit: impl FnMut(Neighbour) -> Result<()>,
    ) -> Result<()> {
        let padded = |(visitor, _): &(Embedded, bool)| {
            visitor.vector.iter().copied().pad_using(self.width, |_| 0.0).collect_vec()
        };
        let rows = visitors.iter().flat_map(padded).collect_vec();
        let compared = visitors.iter().filter(|(_, is_home)| role(*is_home).is_compared);
        let compared = compared.flat_map(padded).collect_vec();
        let least = self.threshold as f32 - SLACK;
        let mut candidates = vec![Vec::new(); compared.len() / self.width];
        let mut buffer = Vec::new();
        for start in (0..self.members).step_by(BLOCK_ROWS) {
            let block = self.read(start, BLOCK_ROWS.min(self.members - start), &mut buffer)?;
            let products = dot_products(&compared, block, self.width);
            for (candidates, products) in candidates.iter_mut().zip(products.rows()) {
                let close = products.iter().positions(|product| *product >= least);
                candidates
                    .extend(close.map(|at| start + at).take(MAX_NEIGHBOURS - candidates.len()));
            }
        }

        let within = dot_products(&compared, &rows, self.width);
        let mut found = candidates.into_iter().zip(within.rows());
        // Holds the row and the member's index for each visitor of this block that became one.
        let mut joined = Vec::<(usize, usize)>::new();
        for (row, (visitor, is_home)) in visitors.iter().enumerate() {
            let Role { is_compared, joins } = role(*is_home);
            let own = &rows[row * self.width..][..self.width];
            let mut neighbours = Vec::new();
            if is_compared && let Some((earlier, products)) = found.next() {
                let close = joined.iter().filter(|(other, _)| products[*other] >= least);
                for member in earlier.into_iter().chain(close.map(|it| it.1)).take(MAX_NEIGHBOURS) {
                    let similarity = cosine(own, self.read(member, 1, &mut buffer)?);
                    if similarity >= self.threshold {
                        neighbours.push(member as u64 * DETAIL_WORDS);
                        emit(self.neighbour(visitor, member, similarity)?)?;
                    }
                }
            }
            if joins && let Some(held) = self.reserve_places(&neighbours)? {
                joined.push((row, self.members));
                self.add(visitor, own, held)?;
            }
        }
        Ok(())
    }

    /// Returns the count with which a new member starts, unless it is one duplicate too many.
    /// `neighbours` says where the details of each of its neighbours begin.
    fn reserve_places(&mut self, neighbours: &[u64]) -> Result<Option<u64>> {
        let mut has_only_duplicates = true;
        for at in neighbours {
            let [held] = self.details.get(at + 3)?;
            if held < MAX_HELD_DUPLICATES {
                self.details.set(at + 3, &[held + 1])?;
                return Ok(Some(IS_DUPLICATE));
            }
            has_only_duplicates &= held == IS_DUPLICATE;
        }
        Ok(has_only_duplicates.then_some(0))
    }

    fn read<'a>(
        &'a self,
        start: usize,
        count: usize,
        buffer: &'a mut Vec<u64>,
    ) -> Result<&'a [f32]> {
        let words = self.width / 2;
        Ok(bytemuck::cast_slice(self.vectors.slice(
            (start * words) as u64,
            count * words,
            buffer,
        )?))
    }

    fn add(&mut self, member: &Embedded, vector: &[f32], held: u64) -> Result<()> {
        self.vectors.push(&bytemuck::pod_collect_to_vec(vector))?;
        let id_start = self.ids.push(&bytemuck::pod_collect_to_vec(member.id.as_bytes()))?;
        self.details.push(&[member.number, id_start, member.id.len() as u64, held])?;
        self.members += 1;
        Ok(())
    }

    fn neighbour(&self, visitor: &Embedded, member: usize, similarity: f64) -> Result<Neighbour> {
        let [original, id_start, id_bytes] = self.details.get(member as u64 * DETAIL_WORDS)?;
        let mut words = vec![0_u64; id_bytes.div_ceil(8) as usize];
        self.ids.read_into(id_start, &mut words)?;
        let id = &bytemuck::cast_slice(&words)[..id_bytes as usize];
        let Embedded { ref rank, number, weight, .. } = *visitor;
        let original_id = String::from_utf8_lossy(id).into();
        Ok(Neighbour { rank: rank.clone(), number, weight, original, original_id, similarity })
    }
}

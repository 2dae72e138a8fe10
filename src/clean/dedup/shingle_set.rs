//! A document's distinct shingles, and the true Jaccard similarity of two such sets.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The sorted hashes of a document's distinct shingles.
#[derive(Clone, Debug)]
pub struct ShingleSet(pub(super) Vec<u64>);

impl ShingleSet {
    pub fn new(shingles: &[u64]) -> Self {
        let mut set = shingles.to_vec();
        set.sort_unstable();
        set.dedup();
        Self(set)
    }

    /// Each shingle flips one bit, so two sets differ in at least as many shingles as their
    /// sketches do in bits.
    pub(super) fn sketch(&self) -> Vec<u64> {
        let mut sketch = vec![0; sketch_words(self.0.len())];
        let mask = sketch.len() - 1;
        self.0.iter().for_each(|hash| sketch[(hash >> 6) as usize & mask] ^= 1 << (hash & 63));
        sketch
    }
}

/// Returns the length of a sketch, which has two to four bits for each shingle.
pub(super) fn sketch_words(shingles: usize) -> usize {
    (shingles / 32 + 1).next_power_of_two()
}

/// Returns the fewest shingles that can be in only one of two sets with these sketches.
pub(super) fn min_difference(a: &[u64], b: &[u64]) -> usize {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    // Folding a sketch in half gives the set's sketch of half the size.
    let folded = |at: usize| long[at..].iter().step_by(short.len()).fold(short[at], |a, b| a ^ b);
    (0..short.len()).map(|at| folded(at).count_ones() as usize).sum()
}

/// Returns the most shingles that can be in only one of two sets of these sizes, if they reach
/// `threshold`.
pub(super) fn max_difference(a: usize, b: usize, threshold: f64) -> usize {
    // Rounding must not hide a pair that is just at the threshold.
    ((a + b) as f64 * (1.0 - threshold) / (1.0 + threshold) + 1e-3) as usize
}

/// Returns the similarity of two sorted sets, if it reaches `threshold`.
pub(super) fn jaccard(a: &[u64], b: &[u64], threshold: f64) -> Option<f64> {
    let allowed = max_difference(a.len(), b.len(), threshold);
    let mut i = 0;
    let mut j = 0;
    let mut shared = 0;
    while i < a.len() && j < b.len() && i + j - 2 * shared <= allowed {
        let x = a[i];
        let y = b[j];
        shared += usize::from(x == y);
        i += usize::from(x <= y);
        j += usize::from(y <= x);
    }
    Some(shared as f64 / (a.len() + b.len() - shared) as f64).filter(|found| *found >= threshold)
}

// A set is written as bytes, since varints would make hashes longer and slower.
impl Serialize for ShingleSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(&self.0))
    }
}

impl<'de> Deserialize<'de> for ShingleSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| Self(bytemuck::pod_collect_to_vec(bytes)))
    }
}

//! A seeded shuffle of a corpus's positions, of which any one can be computed by itself.

use xxhash_rust::xxh3::xxh3_64_with_seed;

const ROUNDS: u64 = 6;

/// A Feistel network permutes the numbers of `2 * half_bits` bits. It is applied again until the
/// result is a position.
#[derive(Clone, Copy)]
pub struct Permutation {
    documents: u64,
    half_bits: u32,
    key: u64,
}

impl Permutation {
    /// Shuffles for different `purpose`s are independent, even with one seed.
    pub fn new(documents: u64, seed: u64, purpose: &str) -> Self {
        let half_bits = (u64::BITS - documents.leading_zeros()).div_ceil(2).max(3);
        Self { documents, half_bits, key: xxh3_64_with_seed(purpose.as_bytes(), seed) }
    }

    /// Returns the place in the shuffle of `position`, which must be one of the corpus's.
    pub fn rank(&self, position: u64) -> u64 {
        assert!(position < self.documents);
        let mask = (1 << self.half_bits) - 1;
        let mut number = position;
        loop {
            for round in 0..ROUNDS {
                let low = number & mask;
                let mixed = xxh3_64_with_seed(&(low << 8 | round).to_le_bytes(), self.key);
                number = low << self.half_bits | ((number >> self.half_bits) ^ mixed) & mask;
            }
            if number < self.documents {
                return number;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::Permutation;

    #[test]
    fn every_position_gets_a_rank_of_its_own() {
        for documents in [1, 2, 63, 64, 65, 1000, 4097] {
            let shuffle = Permutation::new(documents, documents, "test");
            let ranks = (0..documents).map(|position| shuffle.rank(position)).sorted();
            assert!(ranks.eq(0..documents));
        }
    }

    #[test]
    fn each_position_is_as_likely_to_come_early() {
        let mut early = [0u32; 50];
        for seed in 0..2000 {
            let shuffle = Permutation::new(50, seed, "test");
            (0..50).filter(|at| shuffle.rank(*at) < 10).for_each(|at| early[at as usize] += 1);
        }
        // The mean is 400, with a standard deviation of 18.
        assert!(early.iter().all(|count| count.abs_diff(400) < 72), "{early:?}");
    }
}

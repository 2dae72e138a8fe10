//! MinHash signatures, in the widest vector instructions that the processor has.

use pulp::{Arch, Simd, WithSimd};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Banding;
use crate::simd;

/// How many vectors of minima stay in registers while the shingles go by.
const VECTORS: usize = 3;
const MAX_VECTOR_LANES: usize = 16;

pub struct Signer {
    pub(super) arch: Arch,
    banding: Banding,
    /// Hash function `i` is the shingle's low half times multiplier `i`, plus its high half.
    multipliers: Vec<u32>,
    minima: Vec<u32>,
}

impl Signer {
    pub fn new(banding: Banding) -> Self {
        let lanes = (banding.bands * banding.rows).next_multiple_of(VECTORS * MAX_VECTOR_LANES);
        let multiplier = |lane| xxh3_64_with_seed(b"minhash", lane as u64) as u32 | 1;
        Self {
            arch: simd::arch(),
            banding,
            multipliers: (0..lanes).map(multiplier).collect(),
            minima: vec![0; lanes],
        }
    }

    /// Returns one hash for each band of the signature.
    pub fn band_keys(&mut self, shingles: &[u64]) -> impl Iterator<Item = u64> {
        let Self { arch, multipliers, minima, .. } = self;
        arch.dispatch(Minima { shingles, multipliers, minima });
        self.keys_of(&self.minima)
    }

    /// Returns one hash for each band of the signature with which `minima` begins.
    pub(super) fn keys_of(&self, minima: &[u32]) -> impl Iterator<Item = u64> {
        let bands = minima.chunks(self.banding.rows).take(self.banding.bands).zip(0..);
        bands.map(|(rows, band)| xxh3_64_with_seed(bytemuck::cast_slice(rows), band))
    }

    #[cfg(feature = "gpu")]
    pub(super) fn multipliers(&self) -> &[u32] {
        &self.multipliers[..self.banding.bands * self.banding.rows]
    }
}

struct Minima<'a> {
    shingles: &'a [u64],
    multipliers: &'a [u32],
    minima: &'a mut [u32],
}

impl WithSimd for Minima<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let multipliers = S::as_simd_u32s(self.multipliers).0.as_chunks::<VECTORS>().0;
        let minima = S::as_mut_simd_u32s(self.minima).0.as_chunks_mut::<VECTORS>().0;
        for (multipliers, minima) in multipliers.iter().zip(minima) {
            let mut lowest = [simd.splat_u32s(u32::MAX); VECTORS];
            for &shingle in self.shingles {
                let low = simd.splat_u32s(shingle as u32);
                let high = simd.splat_u32s((shingle >> 32) as u32);
                for (lowest, multiplier) in lowest.iter_mut().zip(multipliers) {
                    *lowest = simd
                        .min_u32s(*lowest, simd.add_u32s(simd.mul_u32s(low, *multiplier), high));
                }
            }
            *minima = lowest;
        }
    }
}

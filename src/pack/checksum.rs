//! A checksum of token ids that can be added up from pieces in any order, since packing reads the
//! encoded files at random.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::simd::vectorized;
use crate::tokenizer::IdType;

/// As in Fletcher's checksum, the second sum depends on where each id is in its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checksum {
    sum: u64,
    weighted_sum: u64,
}

impl Checksum {
    /// Sums `ids`, of which the first is at `position` in its file.
    pub fn of(id_type: IdType, ids: &[u8], position: u64) -> Self {
        match id_type {
            IdType::Uint16 => Self::of_each(ids, |id| u16::from_le_bytes(id).into(), position),
            IdType::Uint32 => Self::of_each(ids, u32::from_le_bytes, position),
        }
    }

    fn of_each<const N: usize>(ids: &[u8], read: impl Fn([u8; N]) -> u32, position: u64) -> Self {
        vectorized(
            #[inline(always)]
            || {
                let mut sum = 0u64;
                let mut by_offset = 0u64;
                // One document has under 2³² ids, and products of 32 bits have vector instructions.
                for (offset, id) in ids.as_chunks().0.iter().enumerate() {
                    let id = u64::from(read(*id));
                    sum = sum.wrapping_add(id);
                    by_offset = by_offset.wrapping_add(id * u64::from(offset as u32));
                }
                Self { sum, weighted_sum: position.wrapping_mul(sum).wrapping_add(by_offset) }
            },
        )
    }
}

impl AddAssign for Checksum {
    fn add_assign(&mut self, other: Self) {
        self.sum = self.sum.wrapping_add(other.sum);
        self.weighted_sum = self.weighted_sum.wrapping_add(other.weighted_sum);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(ids: &[u16], position: u64) -> Checksum {
        Checksum::of(IdType::Uint16, bytemuck::cast_slice(ids), position)
    }

    #[test]
    fn cuts_do_not_matter_but_moved_ids_do() {
        let mut joined = of(&[9, 4], 2);
        joined += of(&[7, 300], 0);
        assert_eq!(joined, of(&[7, 300, 9, 4], 0));
        assert_ne!(joined, of(&[7, 9, 300, 4], 0));
        assert_ne!(joined, of(&[8, 299, 9, 4], 0));
    }
}

//! A checksum of token ids that can be added up from pieces in any order, since packing reads the
//! encoded files at random.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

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
        let mut sum = 0u64;
        let mut sum_of_sums = 0u64;
        id_type.for_each(ids, |id| {
            sum = sum.wrapping_add(id.into());
            sum_of_sums = sum_of_sums.wrapping_add(sum);
        });
        // The sum of sums counts each id by its distance from the end.
        let end = position + (ids.len() / id_type.bytes()) as u64;
        Self { sum, weighted_sum: end.wrapping_mul(sum).wrapping_sub(sum_of_sums) }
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

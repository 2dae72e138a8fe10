//! Removes documents that are nearly the same as a kept one. `clean::dedup` has the method.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::dedup::{Banding, ShingleUnit, Shingler};
use crate::clean::{Comparison, Settings, Share};
use crate::error::{Error, Result, check_within};
use crate::name::Name;

const LONGEST_SHINGLE: u32 = 256;
const MAX_BANDS: u32 = 512;
const MAX_HASHES: u32 = 16_384;

/// Finds candidates by MinHash, and removes those that are truly similar to a kept document.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NearDedup {
    /// The Jaccard similarity of two documents' shingles from which one goes.
    pub threshold: Share,
    pub shingle_unit: ShingleUnit,
    /// By default 5 words, or 24 characters.
    pub shingle_size: Option<u32>,
    /// With `rows`, the shape of the signature. By default both follow from `threshold`.
    pub bands: Option<u32>,
    pub rows: Option<u32>,
    pub keep: Keep,
    /// If false, one document of each connected component is kept, however unlike the others are.
    pub verify: bool,
    /// Also remove what this corpus nearly holds. It is left as it is.
    pub against: Option<Name>,
}

/// Which of two twins stays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Keep {
    #[default]
    First,
    /// In code points. The first wins a tie.
    Longest,
}

impl Default for NearDedup {
    fn default() -> Self {
        Self {
            threshold: Share(0.8),
            shingle_unit: ShingleUnit::default(),
            shingle_size: None,
            bands: None,
            rows: None,
            keep: Keep::default(),
            verify: true,
            against: None,
        }
    }
}

impl NearDedup {
    fn shingle_size(&self) -> u32 {
        self.shingle_size.unwrap_or(match self.shingle_unit {
            ShingleUnit::Word => 5,
            ShingleUnit::Character => 24,
        })
    }

    pub fn shingler(&self) -> Shingler {
        Shingler::new(self.shingle_unit, self.shingle_size() as usize)
    }

    pub fn banding(&self) -> Banding {
        match (self.bands, self.rows) {
            (Some(bands), Some(rows)) => Banding { bands: bands as usize, rows: rows as usize },
            _ => Banding::for_threshold(self.threshold.0),
        }
    }

    /// The rank of one of the corpus's own documents. Those of `against` have 0.
    pub fn rank(&self, text: &str) -> u64 {
        match self.keep {
            Keep::First => 1,
            Keep::Longest => u64::MAX - text.chars().count() as u64,
        }
    }
}

impl Settings for NearDedup {
    fn check(&self) -> Result<()> {
        if self.threshold.0 < 0.05 {
            return Err(Error::invalid(
                "/threshold",
                "`threshold` must be from 0.05 to 1. It is how alike two documents must be, and is usually 0.7 to 0.9.",
            ));
        }
        check_within("shingle_size", self.shingle_size(), 1..=LONGEST_SHINGLE)?;
        match (self.bands, self.rows) {
            (None, None) => Ok(()),
            (Some(bands), Some(rows)) => {
                check_within("bands", bands, 1..=MAX_BANDS)?;
                check_within("rows", rows, 1..=MAX_HASHES / bands)
            }
            (bands, _) => Err(Error::invalid(
                if bands.is_some() { "/rows" } else { "/bands" },
                "Give both `bands` and `rows`, or neither to have them follow from `threshold`.",
            )),
        }
    }

    fn fill_in(&mut self) {
        let Banding { bands, rows } = self.banding();
        (self.bands, self.rows) = (Some(bands as u32), Some(rows as u32));
        self.shingle_size = Some(self.shingle_size());
    }

    fn comparison(&self) -> Option<Comparison<'_>> {
        Some(Comparison::Near(self))
    }
}

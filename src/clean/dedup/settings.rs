//! The settings of `exact_dedup` and `near_dedup`. They are here, and not in `steps`, because
//! `Comparison` names them and every step depends on that.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Banding, ShingleUnit, Shingler, Symbols};
use crate::clean::Share;
use crate::clean::text::code::after_licence;
use crate::name::Name;

/// Keeps the first copy of each text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExactDedup {
    /// Also remove the documents that this other corpus holds. It is not changed.
    pub against: Option<Name>,
}

/// Finds candidates by MinHash, and removes those that are truly similar to a kept document.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NearDedup {
    /// A document is removed if the Jaccard similarity of its shingles to a kept document's is at
    /// least this.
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
    /// Take two texts for duplicates even if their operators or emoji differ, as datatrove does.
    pub ignore_symbols: bool,
    /// Leave the licence notice at the top of a source file out of the comparison. The presets
    /// `default` and `code` do.
    pub ignore_licence: bool,
    /// Also remove near-duplicates of this other corpus's documents. It is not changed.
    pub against: Option<Name>,
}

/// Which of two duplicates is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Keep {
    #[default]
    First,
    /// The one with more code points. The first wins a tie.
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
            ignore_symbols: false,
            ignore_licence: false,
            against: None,
        }
    }
}

impl NearDedup {
    pub(in crate::clean) fn shingle_size(&self) -> u32 {
        self.shingle_size.unwrap_or(match self.shingle_unit {
            ShingleUnit::Word => 5,
            ShingleUnit::Character => 24,
        })
    }

    pub fn shingler(&self) -> Shingler {
        Shingler::new(self.shingle_unit, self.shingle_size() as usize)
    }

    /// Returns the part of `text` that is compared.
    pub fn compared<'a>(&self, text: &'a str) -> &'a str {
        if self.ignore_licence { after_licence(text) } else { text }
    }

    /// Returns the symbols that may set `text` apart. `shingles` are its own, in order.
    pub fn symbols(&self, text: &str, shingles: &[u64]) -> Symbols {
        // Shingles of characters hold the symbols already.
        match self.ignore_symbols || self.shingle_unit == ShingleUnit::Character {
            true => Symbols::default(),
            false => Symbols::of(text, shingles, self.shingle_size() as usize),
        }
    }

    pub fn banding(&self) -> Banding {
        match (self.bands, self.rows) {
            (Some(bands), Some(rows)) => Banding { bands: bands as usize, rows: rows as usize },
            _ => Banding::for_threshold(self.threshold.0),
        }
    }

    /// Returns the rank of one of the corpus's own documents. Those of `against` have rank 0, and
    /// the lower rank is kept.
    pub fn rank(&self, text: &str) -> u64 {
        match self.keep {
            Keep::First => 1,
            Keep::Longest => u64::MAX - text.chars().count() as u64,
        }
    }
}

//! Removes documents that are nearly the same as a kept one. `clean::dedup` has the method.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::dedup::{Banding, Keep, ShingleUnit, Shingler, Symbols};
use crate::clean::text::code::after_licence;
use crate::clean::{Against, FieldName, Settings, Share};
use crate::error::{Error, Result, check_within};
use crate::expression::Expression;

const MAX_SHINGLE_UNITS: u32 = 256;
const MAX_BANDS: u32 = 512;
const MAX_HASHES: u32 = 16_384;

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
    /// Also remove near-duplicates of the documents of these other corpora. They are not changed.
    pub against: Option<Against>,
    /// Each kept document gets the size of its cluster in this field.
    pub count_field: Option<FieldName>,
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
            count_field: None,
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
}

impl Settings for NearDedup {
    fn check(&self) -> Result<()> {
        if self.threshold.0 < 0.05 {
            return Err(Error::invalid(
                "/threshold",
                "`threshold` must be from 0.05 to 1. It is how alike two documents must be, and \
                 is usually 0.7 to 0.9.",
            ));
        }
        check_within("shingle_size", self.shingle_size(), 1..=MAX_SHINGLE_UNITS)?;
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
        self.bands = Some(bands as u32);
        self.rows = Some(rows as u32);
        self.shingle_size = Some(self.shingle_size());
    }

    fn needs_whole_corpus(&self) -> bool {
        true
    }

    fn expressions(&self) -> Vec<&Expression> {
        Vec::from_iter(self.keep.expression())
    }

    fn against(&self) -> Option<&Against> {
        self.against.as_ref()
    }
}

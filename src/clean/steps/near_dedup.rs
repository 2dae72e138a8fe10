//! Removes documents that are nearly the same as a kept one. `clean::dedup` has the settings and
//! the method.

use crate::clean::dedup::Banding;
pub use crate::clean::dedup::NearDedup;
use crate::clean::{Comparison, Settings};
use crate::error::{Error, Result, check_within};

const MAX_SHINGLE_UNITS: u32 = 256;
const MAX_BANDS: u32 = 512;
const MAX_HASHES: u32 = 16_384;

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

    fn comparison(&self) -> Option<Comparison<'_>> {
        Some(Comparison::Near(self))
    }
}

//! The type of every setting that is a fraction.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::expression::Number;

/// A number from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "f64")]
pub struct Share(pub f64);

impl TryFrom<f64> for Share {
    type Error = String;

    fn try_from(share: f64) -> Result<Self, String> {
        if (0.0..=1.0).contains(&share) {
            Ok(Self(share))
        } else {
            Err(format!("{share} is not from 0 to 1; for 10%, write 0.1"))
        }
    }
}

impl Share {
    /// Returns this share of `documents`, rounded up.
    pub fn of(self, documents: u64) -> u64 {
        Number::share_of(self.0, documents)
    }
}

impl From<Share> for f64 {
    fn from(share: Share) -> f64 {
        share.0
    }
}

//! Measures whether a tokenizer groups the digits of all numbers alike.

use itertools::Itertools;

use crate::error::Result;
use crate::tokenizer::{EncodeOptions, Ids, Tokenizer};

const LENGTHS: std::ops::RangeInclusive<u32> = 2..=7;
const NUMBERS_PER_LENGTH: u64 = 500;

/// Returns the share of a fixed sample of numbers that are grouped as most numbers of their length
/// are. There is none if the tokenizer cannot encode them.
pub fn digit_consistency(tokenizer: &Tokenizer, options: EncodeOptions) -> Result<Option<f64>> {
    let vocabulary = tokenizer.vocabulary()?;
    let mut encoder = tokenizer.encoder(0)?;
    let mut ids = Ids::new(tokenizer.id_type());
    let mut rng = fastrand::Rng::with_seed(0);
    let digits_in =
        |id| Some(vocabulary.get(id)?.bytes.iter().filter(|b| b.is_ascii_digit()).count());
    let mut alike = 0;
    for length in LENGTHS {
        let mut groupings = Vec::new();
        for _ in 0..NUMBERS_PER_LENGTH {
            let number = rng.u64(10_u64.pow(length - 1)..10_u64.pow(length));
            ids.clear();
            if encoder.encode(&format!("a {number}"), options, &mut ids).is_err() {
                return Ok(None);
            }
            groupings.push(ids.iter_from(0).filter_map(digits_in).filter(|n| *n > 0).collect_vec());
        }
        alike += groupings.into_iter().counts().into_values().max().unwrap_or(0);
    }
    Ok(Some(alike as f64 / (LENGTHS.count() as u64 * NUMBERS_PER_LENGTH) as f64))
}

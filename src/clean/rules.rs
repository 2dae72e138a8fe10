//! Rules that hold a measured value against a limit. `signals` records the values of the same
//! rules.

use super::Rejection;

/// Takes the values that a filter measures.
#[derive(Default)]
pub struct Meter {
    /// While values are recorded no rule fails, so that the filter goes on to measure them all.
    pub recorded: Option<Vec<(String, f64)>>,
}

/// A value to check against a limit. It is `None` if the value was only recorded.
#[derive(Clone, Copy)]
pub struct Measured(Option<f64>);

impl Meter {
    pub fn measure(&mut self, signal: &str, value: f64) -> Measured {
        let Some(recorded) = &mut self.recorded else { return Measured(Some(value)) };
        recorded.push((signal.into(), value));
        Measured(None)
    }

    /// Applies a rule whose reason is also the name of its signal.
    pub fn at_most(
        &mut self,
        name: &str,
        value: f64,
        limit: impl Into<f64>,
    ) -> Result<(), Rejection> {
        self.measure(name, value).at_most(name, limit)
    }
}

impl Measured {
    pub fn at_most(self, reason: &str, limit: impl Into<f64>) -> Result<(), Rejection> {
        self.0.map_or(Ok(()), |value| at_most(reason, value, limit))
    }

    pub fn at_least(self, reason: &str, limit: impl Into<f64>) -> Result<(), Rejection> {
        self.0.map_or(Ok(()), |value| at_least(reason, value, limit))
    }
}

pub fn at_most(reason: &str, value: f64, limit: impl Into<f64>) -> Result<(), Rejection> {
    let limit = limit.into();
    if value > limit { Err(Rejection::measured(reason, value, limit)) } else { Ok(()) }
}

pub fn at_least(reason: &str, value: f64, limit: impl Into<f64>) -> Result<(), Rejection> {
    let limit = limit.into();
    if value < limit { Err(Rejection::measured(reason, value, limit)) } else { Ok(()) }
}

/// Divides `part` by `whole`, and returns zero if `whole` is zero.
pub fn ratio(part: usize, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

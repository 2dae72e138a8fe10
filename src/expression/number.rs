//! Numbers as SQL has them: integers and decimal literals are exact, and all others are floats.

use std::cmp::Ordering;
use std::fmt;

/// A power of ten up to this one fits in an `i128`.
const MAX_SCALE: u32 = 38;
const SIGN: u64 = 1 << 63;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// Stands for `units / 10^scale`, so that `30 * 0.1` is 3.
    Exact {
        units: i128,
        scale: u32,
    },
    Float(f64),
}

impl Number {
    pub fn integer(units: impl Into<i128>) -> Self {
        Self::Exact { units: units.into(), scale: 0 }
    }

    /// Reads a number in a document. Words such as `inf` and `nan` are not numbers.
    pub fn parse(text: &str) -> Option<Self> {
        let float = || text.parse().ok().filter(|float: &f64| float.is_finite()).map(Self::Float);
        text.parse::<i128>().ok().map(Self::integer).or_else(float)
    }

    /// Reads a number in an expression, where one with a decimal point is exact.
    pub fn literal(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        match (format!("{whole}{fraction}").parse(), fraction.len() as u32) {
            (Ok(units), scale @ ..=MAX_SCALE) => Some(Self::Exact { units, scale }),
            _ => Self::parse(text),
        }
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Self::Float(float) => float,
            Self::Exact { units, scale: 0 } => units as f64,
            // Both operands are exact floats here, so the quotient is rounded only once.
            Self::Exact { units, scale: scale @ ..=22 } if units.unsigned_abs() < 1 << 53 => {
                units as f64 / 10i128.pow(scale) as f64
            }
            Self::Exact { .. } => self.to_string().parse().expect("it is written as a float is"),
        }
    }

    /// Returns the number if it is whole.
    pub fn to_integer(self) -> Option<i128> {
        match self {
            Self::Exact { units, scale } => {
                (units % 10i128.pow(scale) == 0).then(|| units / 10i128.pow(scale))
            }
            Self::Float(float) => {
                (float.fract() == 0.0 && float.abs() < 1e38).then_some(float as i128)
            }
        }
    }

    /// Returns both numbers' units at one scale, and that scale, if both are exact and fit.
    fn aligned(self, other: Self) -> Option<(i128, i128, u32)> {
        let (Self::Exact { units: a, scale: a_scale }, Self::Exact { units: b, scale: b_scale }) =
            (self, other)
        else {
            return None;
        };
        let scale = a_scale.max(b_scale);
        let a = a.checked_mul(10i128.pow(scale - a_scale))?;
        Some((a, b.checked_mul(10i128.pow(scale - b_scale))?, scale))
    }

    fn combine(
        self,
        other: Self,
        exact: fn(i128, i128) -> Option<i128>,
        float: fn(f64, f64) -> f64,
    ) -> Self {
        self.aligned(other)
            .and_then(|(a, b, scale)| Some(Self::Exact { units: exact(a, b)?, scale }))
            .unwrap_or_else(|| Self::Float(float(self.to_f64(), other.to_f64())))
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, i128::checked_add, |a, b| a + b)
    }

    pub fn minus(self, other: Self) -> Self {
        self.combine(other, i128::checked_sub, |a, b| a - b)
    }

    pub fn times(self, other: Self) -> Self {
        if let (Self::Exact { units: a, scale: a_scale }, Self::Exact { units: b, scale: b_scale }) =
            (self, other)
            && let (Some(units), scale @ ..=MAX_SCALE) = (a.checked_mul(b), a_scale + b_scale)
        {
            return Self::Exact { units, scale };
        }
        Self::Float(self.to_f64() * other.to_f64())
    }

    /// Returns `None` for an exact number's remainder by zero.
    pub fn remainder(self, other: Self) -> Option<Self> {
        match self.aligned(other) {
            Some((_, 0, _)) => None,
            _ => Some(self.combine(other, i128::checked_rem, |a, b| a % b)),
        }
    }

    pub fn negated(self) -> Self {
        self.times(Self::integer(-1))
    }

    pub fn floor(self) -> Self {
        match self {
            Self::Exact { units, scale } => Self::integer(units.div_euclid(10i128.pow(scale))),
            Self::Float(float) => Self::Float(float.floor()),
        }
    }

    pub fn ceil(self) -> Self {
        self.negated().floor().negated()
    }

    /// Rounds to `digits` after the point, with halves going away from zero.
    pub fn round(self, digits: i16) -> Self {
        match self {
            Self::Exact { scale, .. } if i64::from(scale) <= digits.into() => self,
            Self::Exact { units, scale } => {
                let dropped = scale.saturating_add_signed(-i32::from(digits));
                let Some(step) = 10i128.checked_pow(dropped) else { return Self::integer(0) };
                let is_nearer_next = (units % step).abs() >= step / 2;
                let units = units / step + units.signum() * i128::from(is_nearer_next);
                let zeros = 10i128.pow(digits.min(0).unsigned_abs().into());
                Self::Exact { units: units.saturating_mul(zeros), scale: digits.max(0) as u32 }
            }
            Self::Float(float) if digits < 0 => {
                let step = libm::pow(10.0, -f64::from(digits));
                let rounded = (float / step).round() * step;
                Self::Float(if rounded.is_finite() { rounded } else { 0.0 })
            }
            Self::Float(float) => {
                let factor = libm::pow(10.0, digits.into());
                let rounded = (float * factor).round() / factor;
                Self::Float(if rounded.is_finite() { rounded } else { float })
            }
        }
    }

    /// As in DuckDB, NaN equals itself and is greater than every other number.
    pub fn compare(self, other: Self) -> Ordering {
        if let Some((a, b, _)) = self.aligned(other) {
            return a.cmp(&b);
        }
        let a = self.to_f64();
        let b = other.to_f64();
        a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
    }

    /// Returns a key that sorts as the number does: the bits of its nearest float, and then what
    /// that float lacks of a large integer.
    pub fn sort_key(self) -> [u64; 2] {
        // Adding zero turns -0 into 0.
        let float = Some(self.to_f64() + 0.0).filter(|float| !float.is_nan()).unwrap_or(f64::NAN);
        let bits = float.to_bits();
        let lacking = self.to_integer().map_or(0, |integer| integer.saturating_sub(float as i128));
        let lacking = lacking.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        [if bits & SIGN == 0 { bits | SIGN } else { !bits }, lacking as u64 ^ SIGN]
    }

    /// Returns the number that has this sort key, or the nearest float if it is not whole.
    pub fn from_sort_key([bits, lacking]: [u64; 2]) -> Self {
        let float = Self::Float(f64::from_bits(if bits & SIGN == 0 { !bits } else { bits ^ SIGN }));
        let exact = |nearest: i128| Self::integer(nearest + i128::from((lacking ^ SIGN) as i64));
        float.to_integer().map_or(float, exact)
    }

    /// Returns `share` of `count`, rounded up. The share is taken as written, so 0.1 of 30 is 3.
    pub fn share_of(share: f64, count: u64) -> u64 {
        let share = Self::literal(&share.to_string()).unwrap_or(Self::Float(share));
        share.times(Self::integer(count)).ceil().to_integer().unwrap_or(0) as u64
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Float(float) => write!(f, "{float:?}"),
            Self::Exact { units, scale: 0 } => write!(f, "{units}"),
            Self::Exact { units, scale } => {
                let sign = if units < 0 { "-" } else { "" };
                let whole = units.unsigned_abs() / 10u128.pow(scale);
                let fraction = units.unsigned_abs() % 10u128.pow(scale);
                write!(f, "{sign}{whole}.{fraction:0width$}", width = scale as usize)
            }
        }
    }
}

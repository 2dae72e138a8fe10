//! Writes numbers for people. Rounding never turns "nearly all" into "all", or "a few" into "none".

use bytesize::ByteSize;
use indicatif::HumanCount;

pub fn count(number: u64) -> String {
    HumanCount(number).to_string()
}

pub fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}

/// Writes `number` with `digits` after the point, or with as many more as tell it from `others`.
pub(super) fn apart_from(number: f64, digits: usize, others: &[f64]) -> String {
    let is_apart = |digits: &usize| {
        let round = |number: f64| format!("{number:.digits$}").parse::<f64>().ok();
        others.iter().all(|other| *other == number || round(*other) != round(number))
    };
    format!("{number:.*}", (digits..17).find(is_apart).unwrap_or(digits))
}

pub(super) fn without_last_zeros(digits: String) -> String {
    match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').into(),
        false => digits,
    }
}

pub fn decimal(figure: Option<f64>) -> String {
    figure.map_or("–".into(), |figure| apart_from(figure, 3, &[0.0, 1.0]))
}

/// Writes a number of any size with about four digits, or with all those of its whole part.
pub fn figure(number: f64) -> String {
    let size = number.abs();
    if size >= 1e15 || (number != 0.0 && size < 1e-6) {
        return format!("{number:.3e}");
    }
    let digits = if number == 0.0 { 0.0 } else { 3.0 - size.log10().floor() };
    without_last_zeros(apart_from(number, digits.max(0.0) as usize, &[1.0]))
}

/// Writes a fraction as a percentage.
pub fn share(fraction: f64, digits: usize) -> String {
    apart_from(100.0 * fraction, digits, &[0.0, 100.0]) + "%"
}

pub fn percent(part: u64, whole: u64) -> String {
    share(part as f64 / whole.max(1) as f64, 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_rounded_to_all_or_to_none() {
        let percents = [(5000, 5001), (1, 50_000), (7, 7), (0, 7), (1, 3)];
        assert_eq!(
            percents.map(|(part, whole)| percent(part, whole)),
            ["99.98%", "0.002%", "100.0%", "0.0%", "33.3%"]
        );
        assert_eq!([0.99996, 0.0002, 1.0].map(Some).map(decimal), ["0.99996", "0.0002", "1.000"]);
        assert_eq!(
            [0.99996, 1.0, 0.0, 1234.5678, 0.012345, 20.0, 1e-9].map(figure),
            ["0.99996", "1", "0", "1235", "0.01235", "20", "1.000e-9"]
        );
        assert_eq!(apart_from(2.99996, 3, &[3.0]), "2.99996");
    }
}

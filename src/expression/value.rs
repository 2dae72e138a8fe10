//! The values of expressions, and how one type is read as another. NULL is `None` around a value.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::Number;
use crate::corpus::quoted;

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Boolean(bool),
    Number(Number),
    Text(Cow<'a, str>),
    /// A cell of a CSV or TSV file, which has no type but the one that it spells.
    Cell(Cow<'a, str>),
    /// A list or an object, as JSON.
    Json(Cow<'a, str>),
}

impl<'a> Value<'a> {
    /// Reads a field's JSON. If its strings `are_cells`, a blank one is NULL.
    pub fn from_json(json: Cow<'a, str>, are_cells: bool) -> Option<Self> {
        let text = match json.as_bytes().first()? {
            b'n' => return None,
            b't' | b'f' => return Some(Self::Boolean(json == "true")),
            b'[' | b'{' => return Some(Self::Json(json)),
            b'"' => match json {
                Cow::Borrowed(json) if !json.contains('\\') => json[1..json.len() - 1].into(),
                _ => Cow::<str>::Owned(serde_json::from_str(&json).ok()?),
            },
            _ => return Number::parse(&json).map(Self::Number),
        };
        match text.trim_ascii_start().as_bytes().first() {
            _ if !are_cells => Some(Self::Text(text)),
            None => None,
            Some(b'[' | b'{') if serde_json::from_str::<IgnoredAny>(&text).is_ok() => {
                Some(Self::Json(text))
            }
            Some(b'[') if let Some(json) = python_list(&text) => Some(Self::Json(json.into())),
            Some(_) => Some(Self::Cell(text)),
        }
    }

    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Boolean(boolean) => Value::Boolean(*boolean),
            Self::Number(number) => Value::Number(*number),
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
            Self::Cell(text) => Value::Cell(Cow::Borrowed(text)),
            Self::Json(json) => Value::Json(Cow::Borrowed(json)),
        }
    }

    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Boolean(boolean) => Value::Boolean(boolean),
            Self::Number(number) => Value::Number(number),
            Self::Text(text) => Value::Text(text.into_owned().into()),
            Self::Cell(text) => Value::Cell(text.into_owned().into()),
            Self::Json(json) => Value::Json(json.into_owned().into()),
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Cell(text) | Self::Json(text) => Some(text),
            Self::Boolean(_) | Self::Number(_) => None,
        }
    }

    /// Writes a value of any type as text.
    pub fn into_text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) | Self::Cell(text) | Self::Json(text) => text,
            Self::Boolean(boolean) => boolean.to_string().into(),
            Self::Number(number) => number.to_string().into(),
        }
    }

    /// Text is the number that it spells, and a boolean is 0 or 1.
    pub fn as_number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Boolean(boolean) => Some(Number::integer(*boolean)),
            Self::Text(text) | Self::Cell(text) => Number::parse(text.trim_ascii())
                .or_else(|| spelled_boolean(text).map(Number::integer)),
            Self::Json(_) => None,
        }
    }

    pub fn as_boolean(&self) -> Option<bool> {
        match self {
            Self::Boolean(boolean) => Some(*boolean),
            _ => self.as_number().map(|number| number.to_f64() != 0.0),
        }
    }

    /// Returns the nanoseconds since 1970 of an ISO 8601 date or time. One without a zone is in
    /// UTC.
    pub fn as_time(&self) -> Option<i128> {
        let is_dated = |text: &&str| {
            matches!(text.as_bytes(), [b'1' | b'2', _, _, _, b'-', _, _, b'-', _, _, ..])
        };
        let text = self.as_text().filter(is_dated)?;
        let utc: arrow_array::timezone::Tz = "+00:00".parse().ok()?;
        let time = arrow_cast::parse::string_to_datetime(&utc, text).ok()?;
        Some(
            i128::from(time.timestamp()) * 1_000_000_000
                + i128::from(time.timestamp_subsec_nanos()),
        )
    }

    /// Returns the number by which the value is ranked. That of a time is its seconds since 1970.
    pub fn as_quantity(&self) -> Option<Number> {
        let seconds = |units| Number::Exact { units, scale: 9 };
        self.as_number().or_else(|| self.as_time().map(seconds))
    }

    /// Returns the items of a list, or of text that spells one in JSON.
    pub fn as_list(&self) -> Option<Vec<Option<Value<'_>>>> {
        let items: Vec<&RawValue> = serde_json::from_str(self.as_text()?).ok()?;
        Some(items.into_iter().map(|item| Value::from_json(item.get().into(), false)).collect())
    }

    /// Gives a cell the type that it spells.
    pub fn typed(self) -> Self {
        let Self::Cell(text) = self else { return self };
        match (spelled_number(&text), spelled_boolean(&text)) {
            (Some(number), _) => Self::Number(number),
            (_, Some(boolean)) => Self::Boolean(boolean),
            _ => Self::Text(text),
        }
    }

    /// Returns JSON that is the same for equal values, such as 3, 3.0 and a cell with either.
    pub fn into_canonical_json(self) -> String {
        match self.typed() {
            Self::Number(number) => {
                let plain = number.to_integer().map(Number::integer);
                Self::Number(plain.unwrap_or(Number::Float(number.to_f64()))).to_json()
            }
            other => other.to_json(),
        }
    }

    pub fn to_json(&self) -> String {
        match self {
            Self::Number(Number::Float(float)) if !float.is_finite() => "null".into(),
            Self::Text(text) | Self::Cell(text) => quoted(text),
            _ => self.borrowed().into_text().into(),
        }
    }

    /// Returns `None` if neither value can be read as the other's type.
    pub fn compare(&self, other: &Value) -> Option<Ordering> {
        let (Some(a), Some(b)) = (self.as_text(), other.as_text()) else {
            return Some(self.as_number()?.compare(other.as_number()?));
        };
        if matches!(self, Self::Json(_)) != matches!(other, Value::Json(_)) {
            return (a == b).then_some(Ordering::Equal);
        }
        if matches!(self, Self::Cell(_)) || matches!(other, Value::Cell(_)) {
            if let Some((a, b)) = spelled_number(a).zip(spelled_number(b)) {
                return Some(a.compare(b));
            } else if let Some((a, b)) = spelled_boolean(a).zip(spelled_boolean(b)) {
                return Some(a.cmp(&b));
            }
        }
        match (self.as_time(), other.as_time()) {
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            (Some(_), None) if is_other_date(b) => None,
            (None, Some(_)) if is_other_date(a) => None,
            _ => Some(a.cmp(b)),
        }
    }
}

/// Returns whether `text` is a date in a form that does not sort as ISO 8601's does.
fn is_other_date(text: &str) -> bool {
    static OTHER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^([0-9]{1,4}[/.][0-9]|[0-9]{1,2}-[0-9]|[0-9]{4}-([0-9]{2}-)?[0-9]\b)")
            .expect("the tests use it")
    });
    OTHER.is_match(text)
}

/// Returns the JSON of a list of plain strings as pandas writes it in a cell: `['a', 'b']`, or
/// `['a' 'b']` for an array.
fn python_list(cell: &str) -> Option<String> {
    let parts: Vec<_> = cell.strip_prefix("['")?.strip_suffix("']")?.split('\'').collect();
    let mut separators = parts.iter().skip(1).step_by(2);
    let is_plain = !cell.contains('\\')
        && parts.len() % 2 == 1
        && separators.all(|between| matches!(between.trim(), "" | ","));
    is_plain.then(|| serde_json::json!(parts.iter().step_by(2).collect::<Vec<_>>()).to_string())
}

fn spelled_boolean(text: &str) -> Option<bool> {
    let is = |word: &str| text.trim_ascii().eq_ignore_ascii_case(word);
    (is("true") || is("false")).then(|| is("true"))
}

/// Digits that begin with a zero, or are too many for an integer, are a code and not a number.
fn spelled_number(text: &str) -> Option<Number> {
    let text = text.trim_ascii();
    let is_padded = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let is_overlong = text.len() > 38 && text.bytes().all(|byte| byte.is_ascii_digit());
    Number::parse(text).filter(|_| !is_padded && !is_overlong)
}

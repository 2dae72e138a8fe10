//! A JSON object read one level deep, so that values keep their spelling: `1.0` stays `1.0`, and
//! a 20-digit id is not rounded.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Keys, and the JSON text of their values, in the order in which they came.
#[derive(Debug, Default)]
pub struct Fields<'a>(pub Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Fields<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    /// Parses an object whose `key` is one string, and returns that string and the other fields. It
    /// scans the string once, where `parse` and then decoding would scan it twice.
    pub fn parse_with_text(json: &'a str, key: &str) -> Option<(String, Self)> {
        let mut parser = serde_json::Deserializer::from_str(json);
        let (text, fields) = parser.deserialize_map(FieldsVisitor { text_key: Some(key) }).ok()?;
        Some((text?, fields))
            .filter(|(_, fields)| parser.end().is_ok() && fields.position(key).is_none())
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.iter().map(|(key, _)| &**key)
    }

    /// Returns the index of `key`. As in Python, the last of several wins.
    pub fn position(&self, key: &str) -> Option<usize> {
        self.0.iter().rposition(|(name, _)| name == key)
    }

    /// Removes the value at `path`: a key, or else keys joined by dots, as in `meta.source`.
    pub fn take(&mut self, path: &str) -> Option<Cow<'a, str>> {
        if let Some(index) = self.position(path) {
            return Some(self.0.remove(index).1);
        }
        path.match_indices('.').find_map(|(dot, _)| {
            let index = self.position(&path[..dot])?;
            let mut inner = Fields::parse(&self.0[index].1).ok()?;
            let value = inner.take(&path[dot + 1..])?.into_owned();
            self.0[index].1 = inner.to_json().into();
            Some(value.into())
        })
    }

    /// Frees the name `key`: its field becomes `source_KEY`, or `source_source_KEY` if that is
    /// taken too.
    pub fn move_aside(&mut self, key: &str) {
        let Some(index) = self.position(key) else { return };
        let mut renamed = format!("source_{key}");
        while self.position(&renamed).is_some() {
            renamed.insert_str(0, "source_");
        }
        self.0[index].0 = renamed.into();
        self.0.retain(|(name, _)| name != key);
    }

    pub fn to_json(&self) -> String {
        let mut json = String::from("{");
        for (key, value) in &self.0 {
            let comma = if json.len() > 1 { "," } else { "" };
            json.extend([comma, &quoted(key), ":"]);
            // An indented value goes on one line. No line break is inside a string.
            json.extend(value.split(['\n', '\r']).map(str::trim_ascii));
        }
        json + "}"
    }

    /// Returns a value as a label: a string's content, or any other value's JSON. Null gives
    /// `None`.
    pub fn label(value: &str) -> Option<String> {
        (value != "null").then(|| serde_json::from_str(value).unwrap_or_else(|_| value.to_owned()))
    }
}

/// Returns `text` as a JSON string.
pub fn quoted(text: &str) -> String {
    serde_json::to_string(text).expect("a string always serializes")
}

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FieldsVisitor { text_key: None }).map(|(_, fields)| fields)
    }
}

struct FieldsVisitor<'k> {
    text_key: Option<&'k str>,
}

impl<'de> Visitor<'de> for FieldsVisitor<'_> {
    type Value = (Option<String>, Fields<'de>);

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        #[derive(serde::Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

        let mut text = None;
        let mut fields = Vec::new();
        while let Some(Key(key)) = map.next_key()? {
            if text.is_none() && self.text_key == Some(&key) {
                text = Some(map.next_value()?);
            } else {
                fields.push((key, map.next_value::<&RawValue>()?.get().into()));
            }
        }
        Ok((text, Fields(fields)))
    }
}

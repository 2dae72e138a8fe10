//! A JSON object read one level deep, so that values keep their spelling: `1.0` stays `1.0`, and
//! a 20-digit id is not rounded.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// An object that lies deeper than this is treated as one value.
pub const MAX_FIELD_DEPTH: usize = 8;

/// Keys, and the JSON text of their values, in the order in which they came.
#[derive(Clone, Debug, Default, PartialEq)]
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

    fn position_in_any_case(&self, key: &str) -> Option<usize> {
        let is_alike = |(name, _): &(Cow<str>, _)| name.eq_ignore_ascii_case(key);
        self.position(key).or_else(|| self.0.iter().rposition(is_alike))
    }

    /// Returns whether there is a field at `path`, or a column such as `path.x` that is part of it.
    pub fn has(&self, path: &str) -> bool {
        self.get(path).is_some() || self.keys().any(|key| is_within(key, path))
    }

    /// Deletes the field at `path`, and the columns that are part of it.
    pub fn remove(&mut self, path: &str) {
        self.0.retain(|(key, _)| !is_within(key, path));
        self.edit_parent(path, &mut |parent, rest| parent.remove(rest));
    }

    /// Does what [`Self::move_aside`] does, for a field that may be nested.
    pub fn move_aside_at(&mut self, path: &str) {
        self.move_aside_in_any_case(path);
        self.edit_parent(path, &mut |parent, rest| parent.move_aside_at(rest));
    }

    /// Moves aside every field that [`Self::set`] would take for `key`.
    fn move_aside_in_any_case(&mut self, key: &str) {
        while let Some(index) = self.position_in_any_case(key) {
            self.move_aside(&self.0[index].0.clone());
        }
    }

    /// Edits the object that the first part of `path` names, if there is one.
    fn edit_parent(&mut self, path: &str, edit: &mut dyn FnMut(&mut Fields, &str)) {
        if let Some((key, rest)) = path.split_once('.')
            && self.position_in_any_case(key).is_some_and(|index| self.0[index].1.starts_with('{'))
        {
            self.edit_object(key, |parent| edit(parent, rest));
        }
    }

    /// Returns the value at `path`: a key, or else keys joined by dots. As in SQL, a key in another
    /// case will do. A string that spells an object, as tables have them, counts as that object.
    pub fn get(&self, path: &str) -> Option<Cow<'a, str>> {
        let member = |key: &str| Some(&self.0[self.position_in_any_case(key)?].1);
        member(path).cloned().or_else(|| {
            path.match_indices('.').find_map(|(dot, _)| {
                let outer = member(&path[..dot])?;
                let spelled = outer.starts_with('"').then(|| Self::label(outer)).flatten();
                let inner = Fields::parse(spelled.as_deref().unwrap_or(outer)).ok()?;
                Some(inner.get(&path[dot + 1..])?.into_owned().into())
            })
        })
    }

    /// Sets the value at `path`, and makes the objects on the way. A field in the way that is no
    /// object is moved aside.
    pub fn set(&mut self, path: &str, json: String) {
        match (self.position_in_any_case(path), path.split_once('.')) {
            (Some(index), _) => self.0[index].1 = json.into(),
            (None, None) => self.0.push((path.to_owned().into(), json.into())),
            (None, Some((key, rest))) => self.edit_object(key, |inner| inner.set(rest, json)),
        }
    }

    /// Edits the object at `key`, which is made if there is none.
    pub fn edit_object(&mut self, key: &str, edit: impl FnOnce(&mut Fields)) {
        let old =
            self.position_in_any_case(key).map_or("null".into(), |index| self.0[index].1.clone());
        let mut inner = Fields::parse(&old).unwrap_or_default();
        if !old.starts_with('{') && old != "null" {
            self.move_aside_in_any_case(key);
        }
        let before = inner.clone();
        edit(&mut inner);
        if inner != before {
            self.set(key, inner.to_json());
        }
    }

    /// Sets the field `key`, after moving aside any that has this name.
    pub fn set_and_keep_old(&mut self, key: &'static str, json: String) {
        self.move_aside(key);
        self.0.push((key.into(), json.into()));
    }

    /// Does the same as [`Self::set_and_keep_old`], unless the field has this value already.
    pub fn set_and_keep_other(&mut self, key: &'static str, json: String) {
        if self.get(key).and_then(|old| Self::label(&old)) != Self::label(&json) {
            self.set_and_keep_old(key, json);
        }
    }

    /// Calls `visit` with the path and the JSON of each value that is not an object with members.
    pub fn for_each_leaf(&self, visit: &mut impl FnMut(&str, &str)) {
        self.visit_leaves(&mut String::new(), 1, visit);
    }

    fn visit_leaves(&self, path: &mut String, depth: usize, visit: &mut impl FnMut(&str, &str)) {
        let prefix = path.len();
        for (key, json) in &self.0 {
            path.truncate(prefix);
            path.push_str(key);
            let is_object = depth < MAX_FIELD_DEPTH && json.starts_with('{');
            match is_object.then(|| Fields::parse(json)) {
                Some(Ok(inner)) if !inner.0.is_empty() => {
                    path.push('.');
                    inner.visit_leaves(path, depth + 1, visit);
                }
                _ => visit(path, json),
            }
        }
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

/// Returns whether `key` is `path` or goes on from it after a dot, in any case.
fn is_within(key: &str, path: &str) -> bool {
    key.split_at_checked(path.len()).is_some_and(|(start, rest)| {
        start.eq_ignore_ascii_case(path) && (rest.is_empty() || rest.starts_with('.'))
    })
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

//! `when` and `flag`, which every step takes among its own settings.
//!
//! They are taken out of the object as it is read. Serde's `flatten` would accept unknown settings,
//! and lose the place of an error.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::FieldName;
use crate::expression::{Expression, Row};

/// The settings that every step takes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct StepOptions {
    /// The step sees only the documents for which this is true. The others pass untouched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<Expression>,
    /// A document that the step would remove is kept, with the reason in this field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flag: Option<FieldName>,
}

impl StepOptions {
    pub fn admits(&self, row: &Row) -> bool {
        self.when.as_ref().is_none_or(|when| when.holds(row))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WithOptions<S> {
    #[serde(flatten)]
    pub settings: S,
    #[serde(flatten)]
    pub options: StepOptions,
}

impl<S> Deref for WithOptions<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.settings
    }
}

impl<S> DerefMut for WithOptions<S> {
    fn deref_mut(&mut self) -> &mut S {
        &mut self.settings
    }
}

impl<'de, S: Deserialize<'de>> Deserialize<'de> for WithOptions<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(SettingsVisitor(PhantomData))
    }
}

struct SettingsVisitor<S>(PhantomData<S>);

impl<'de, S: Deserialize<'de>> Visitor<'de> for SettingsVisitor<S> {
    type Value = WithOptions<S>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object with the step's settings")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        let mut options = StepOptions::default();
        let own = MapAccessDeserializer::new(OwnSettings { map, options: &mut options });
        Ok(WithOptions { settings: S::deserialize(own)?, options })
    }
}

/// Shows a step only its own settings, and stores the others in `options`.
struct OwnSettings<'a, A> {
    map: A,
    options: &'a mut StepOptions,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for OwnSettings<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        mut seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        loop {
            match self.map.next_key_seed(KeySeed(seed))? {
                None => return Ok(None),
                Some(Key::Own(key)) => return Ok(Some(key)),
                Some(Key::When(unused)) => {
                    self.options.when = self.map.next_value()?;
                    seed = unused;
                }
                Some(Key::Flag(unused)) => {
                    self.options.flag = self.map.next_value()?;
                    seed = unused;
                }
            }
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

/// An option's key hands back the seed, which is still needed for the next key.
enum Key<Seed, Own> {
    When(Seed),
    Flag(Seed),
    Own(Own),
}

struct KeySeed<K>(K);

impl<'de, K: DeserializeSeed<'de>> DeserializeSeed<'de> for KeySeed<K> {
    type Value = Key<K, K::Value>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        match String::deserialize(deserializer)?.as_str() {
            "when" => Ok(Key::When(self.0)),
            "flag" => Ok(Key::Flag(self.0)),
            own => self.0.deserialize(StrDeserializer::new(own)).map(Key::Own),
        }
    }
}

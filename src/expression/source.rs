//! An expression as a spec or a query holds it: its text, which is compiled as it is read.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::ToSchema;

use super::node::{Arguments, Node};
use super::parse::parse;
use super::{Number, Row, Value};

/// An SQL expression over `id`, `text` and the metadata fields.
#[derive(Clone, ToSchema)]
#[schema(value_type = String, example = "score >= 3 AND licence IN ('mit', 'apache-2.0')")]
pub struct Expression(Arc<Compiled>);

struct Compiled {
    source: String,
    root: Node,
}

impl Expression {
    /// The error is a clause that says what is wrong, and where.
    pub fn parse(source: String) -> Result<Self, String> {
        Ok(Self(Arc::new(Compiled { root: parse(&source)?, source })))
    }

    pub fn evaluate<'a>(&'a self, row: &'a Row) -> Option<Value<'a>> {
        self.0.root.evaluate(row)
    }

    fn as_argument<'a, 'row>(&'a self, row: &'a Row<'row>) -> Arguments<'a, 'row> {
        Arguments { nodes: std::slice::from_ref(&self.0.root), row }
    }

    /// Evaluates the expression as a condition, which is `None` if it is NULL.
    pub fn test(&self, row: &Row) -> Option<bool> {
        self.as_argument(row).boolean(0)
    }

    pub fn holds(&self, row: &Row) -> bool {
        self.test(row) == Some(true)
    }

    /// Evaluates the expression as a number or a time. Anything else is of the wrong type.
    pub fn quantity(&self, row: &Row) -> Option<Number> {
        self.as_argument(row).read(0, |value| value.as_quantity())
    }

    /// Returns the value as JSON that is the same for all documents of a group.
    pub fn group(&self, row: &Row) -> String {
        self.evaluate(row).map_or("null".into(), Value::into_canonical_json)
    }

    /// Returns the value as JSON. A field that is only copied keeps its spelling.
    pub fn to_json(&self, row: &Row) -> String {
        let json = match &self.0.root {
            Node::Field(path) if row.own(path).is_none() => row.fields().get(path).map(Into::into),
            _ => self.evaluate(row).map(|value| value.to_json()),
        };
        json.unwrap_or("null".into())
    }

    /// Returns the paths of the fields that the expression reads.
    pub fn fields(&self) -> Vec<&str> {
        self.0.root.fields()
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.0.source == other.0.source
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.source.fmt(f)
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.source)
    }
}

impl Serialize for Expression {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0.source)
    }
}

/// A JSON number or boolean is also an expression, since SQL spells it the same way.
impl<'de> Deserialize<'de> for Expression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde_json::Value::*;
        let source = match serde_json::Value::deserialize(deserializer)? {
            String(source) => source,
            constant @ (Number(_) | Bool(_)) => constant.to_string(),
            _ => return Err(de::Error::custom("expected an SQL expression in a string")),
        };
        Self::parse(source).map_err(de::Error::custom)
    }
}

/// A field's name, with dots for a nested one, or else an SQL expression. A name needs no quotes
/// here, even if it has a hyphen or a space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, example = "score")]
pub struct FieldExpression(Expression);

impl TryFrom<String> for FieldExpression {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let could_be_name = source.contains(char::is_alphanumeric)
            && source.chars().all(|c| c.is_alphanumeric() || "_.-:@ ".contains(c))
            && !source.contains("::")
            && !source.starts_with('-')
            && !source.ends_with(['-', ' ']);
        let field = || {
            Expression(Arc::new(Compiled {
                root: Node::Field(source.clone()),
                source: source.clone(),
            }))
        };
        if could_be_name && !source.contains(' ') {
            return Ok(Self(field()));
        }
        let parsed = Expression::parse(source.clone());
        parsed.or_else(|mistake| could_be_name.then(field).ok_or(mistake)).map(Self)
    }
}

impl Deref for FieldExpression {
    type Target = Expression;

    fn deref(&self) -> &Expression {
        &self.0
    }
}

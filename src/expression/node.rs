//! A compiled expression, in which every operator is a function of its arguments.

use std::borrow::Cow;
use std::cmp::Ordering;

use regex::Regex;

use super::operators::ValueSet;
use super::pattern::Syntax;
use super::{Number, Row, Value};

/// An operator or an SQL function. It evaluates only the arguments that it needs.
pub type Function = for<'a> fn(&Arguments<'a, '_>) -> Option<Value<'a>>;

pub enum Node {
    Constant(Option<Value<'static>>),
    /// Holds `id`, `text`, or a field's path.
    Field(String),
    Call(Function, Vec<Node>),
    /// A constant pattern, which is compiled once.
    Regex(Regex),
    /// A pattern that differs from one document to the next.
    Pattern(Syntax, Box<Node>),
    /// The constants of a long `IN` list.
    Set(ValueSet),
}

impl Node {
    pub fn evaluate<'a>(&'a self, row: &'a Row) -> Option<Value<'a>> {
        match self {
            Self::Constant(value) => value.as_ref().map(Value::borrowed),
            Self::Field(path) => row.get(path),
            Self::Call(function, nodes) => function(&Arguments { nodes, row }),
            Self::Pattern(_, node) => node.evaluate(row),
            Self::Regex(_) | Self::Set(_) => None,
        }
    }

    /// Returns the fields that the node reads, in the order in which they are written.
    pub fn fields(&self) -> Vec<&str> {
        match self {
            Self::Field(path) => vec![path],
            Self::Call(_, nodes) => nodes.iter().flat_map(Self::fields).collect(),
            Self::Pattern(_, node) => node.fields(),
            Self::Constant(_) | Self::Regex(_) | Self::Set(_) => Vec::new(),
        }
    }
}

/// Each accessor gives `None` for NULL, and also for a value of the wrong type, which it counts.
pub struct Arguments<'a, 'row> {
    pub nodes: &'a [Node],
    pub row: &'a Row<'row>,
}

impl<'a> Arguments<'a, '_> {
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn value(&self, index: usize) -> Option<Value<'a>> {
        self.nodes[index].evaluate(self.row)
    }

    /// Counts a wrong type under the first field of argument `index`, or else of any argument.
    pub fn wrong_type<T>(&self, index: usize) -> Option<T> {
        let fields = [&self.nodes[index]].into_iter().chain(self.nodes).flat_map(Node::fields);
        self.row.note_wrong_type(fields.into_iter().next().unwrap_or("(constant)"));
        None
    }

    pub fn read<T>(&self, index: usize, as_type: impl Fn(&Value) -> Option<T>) -> Option<T> {
        as_type(&self.value(index)?).or_else(|| self.wrong_type(index))
    }

    pub fn boolean(&self, index: usize) -> Option<bool> {
        self.read(index, |value| value.as_boolean())
    }

    pub fn number(&self, index: usize) -> Option<Number> {
        self.read(index, |value| value.as_number())
    }

    pub fn integer<T: TryFrom<i128>>(&self, index: usize) -> Option<T> {
        self.read(index, |value| value.as_number()?.to_integer()?.try_into().ok())
    }

    pub fn text(&self, index: usize) -> Option<Cow<'a, str>> {
        match self.value(index)? {
            value if value.as_text().is_some() => Some(value.into_text()),
            _ => self.wrong_type(index),
        }
    }

    pub fn regex(&self, index: usize) -> Option<Cow<'a, Regex>> {
        match &self.nodes[index] {
            Node::Regex(regex) => Some(Cow::Borrowed(regex)),
            Node::Pattern(syntax, _) => {
                self.read(index, |value| syntax.compile(value.as_text()?).ok()).map(Cow::Owned)
            }
            _ => None,
        }
    }

    /// Compares `first`, which is the value of argument 0, with argument `index`.
    pub fn compare(&self, first: &Value, index: usize) -> Option<Ordering> {
        let culprit = || if first.as_number().is_none() { 0 } else { index };
        first.compare(&self.value(index)?).or_else(|| self.wrong_type(culprit()))
    }
}

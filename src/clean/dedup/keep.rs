//! Which of several duplicates is kept.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::Page;
use crate::expression::{Expression, FieldExpression};

/// Texts that agree for this many bytes are tied.
const MAX_RANKED_BYTES: usize = 256;

/// Which of two duplicates is kept. The first wins a tie.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Keep {
    /// The one that comes first.
    #[default]
    First,
    /// The one with more code points.
    Longest,
    /// The one with the highest value of this field. One that lacks it comes last.
    Highest(FieldExpression),
    /// The one with the lowest value of this field. One that lacks it comes last.
    Lowest(FieldExpression),
}

/// Of two duplicates, the one of lower rank is kept. The default rank is the lowest, and is that of
/// every document in `against`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rank(Option<Rc<[u8]>>);

/// A number or a time is preferred to other text, and that to no value.
enum Class {
    Quantity,
    Text,
    Missing,
}

impl Keep {
    pub fn expression(&self) -> Option<&Expression> {
        match self {
            Self::First | Self::Longest => None,
            Self::Highest(field) | Self::Lowest(field) => Some(field),
        }
    }

    pub fn rank(&self, page: &Page) -> Rank {
        let (class, mut bytes) = match self {
            Self::First => return Rank::default(),
            Self::Longest => (Class::Quantity, page.chars().to_be_bytes().into()),
            Self::Highest(field) | Self::Lowest(field) => ascending(field, page),
        };
        if !matches!(self, Self::Lowest(_)) {
            bytes.iter_mut().for_each(|byte| *byte = !*byte);
        }
        Rank(Some([class as u8].into_iter().chain(bytes).collect()))
    }
}

/// Returns bytes that sort as the field's value does.
fn ascending(field: &Expression, page: &Page) -> (Class, Vec<u8>) {
    let Some(value) = field.evaluate(&page.row) else { return (Class::Missing, Vec::new()) };
    match value.as_quantity() {
        Some(number) => (Class::Quantity, number.sort_key().map(u64::to_be_bytes).concat()),
        // The zero at the end keeps a text and its continuation in order when they are inverted.
        None => {
            (Class::Text, value.into_text().bytes().take(MAX_RANKED_BYTES).chain([0]).collect())
        }
    }
}

//! The settings of `decontaminate`. They are here, and not in `steps`, because `Comparison` names
//! them and every step depends on that.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::Share;
use crate::name::Name;

/// Removes documents that share an n-gram with a benchmark's item, unless that n-gram is
/// boilerplate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Decontaminate {
    /// The benchmark: a corpus with one item in each document.
    pub against: Name,
    /// The length of an n-gram, in words. A shorter item must be found whole.
    #[serde(default = "number::<13>")]
    pub ngram_size: u32,
    /// An item of fewer words is not looked for.
    #[serde(default = "number::<6>")]
    pub min_words: u32,
    /// An n-gram that more documents than this hold is boilerplate.
    #[serde(default = "number::<10>")]
    pub max_documents: u32,
    /// A sentence or n-gram that more items than this hold is a template. The default is 20, or a
    /// tenth of the items if that is less.
    pub max_items: Option<u32>,
    /// The share of an item's n-grams that a document must hold. At 0, one is enough.
    #[serde(default)]
    pub min_overlap: Share,
}

fn number<const N: u32>() -> u32 {
    N
}

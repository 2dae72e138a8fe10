//! Removes documents that overlap a benchmark. `clean::overlap` has the method.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::{Against, Settings, Share};
use crate::error::{Result, check_within};

const MAX_NGRAM_WORDS: u32 = 200;

/// Removes documents that share an n-gram with a benchmark's item, unless that n-gram is
/// boilerplate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Decontaminate {
    /// The benchmarks: corpora with one item in each document.
    pub against: Against,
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

impl Settings for Decontaminate {
    fn check(&self) -> Result<()> {
        check_within("ngram_size", self.ngram_size, 2..=MAX_NGRAM_WORDS)?;
        check_within("min_words", self.min_words, 1..=MAX_NGRAM_WORDS)?;
        check_within("max_documents", self.max_documents, 1..)?;
        self.max_items.map_or(Ok(()), |max| check_within("max_items", max, 1..))
    }

    fn needs_whole_corpus(&self) -> bool {
        true
    }

    fn against(&self) -> Option<&Against> {
        Some(&self.against)
    }
}

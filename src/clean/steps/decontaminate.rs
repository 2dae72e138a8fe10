//! Removes documents that overlap a benchmark. `clean::overlap` has the settings and the method.

pub use crate::clean::overlap::Decontaminate;
use crate::clean::{Comparison, Settings};
use crate::error::{Result, check_within};

const MAX_NGRAM_WORDS: u32 = 200;

impl Settings for Decontaminate {
    fn check(&self) -> Result<()> {
        check_within("ngram_size", self.ngram_size, 2..=MAX_NGRAM_WORDS)?;
        check_within("min_words", self.min_words, 1..=MAX_NGRAM_WORDS)?;
        check_within("max_documents", self.max_documents, 1..)?;
        self.max_items.map_or(Ok(()), |max| check_within("max_items", max, 1..))
    }

    fn comparison(&self) -> Option<Comparison<'_>> {
        Some(Comparison::Overlap(self))
    }
}

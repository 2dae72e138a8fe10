//! Runs a trainer's algorithm for one or several vocabulary sizes.

use itertools::Itertools;

use super::save::ModelFile;
use super::{Algorithm, Counts, Trained, Trainer};
use crate::error::Result;
use crate::tokenizer::alphabet::spell;
use crate::tokenizer::wordpiece::Alphabet;
use crate::tokenizer::{PreTokenizer, bpe, unigram, wordpiece};

/// Caps the total length of the distinct pre-tokens that a trainer takes.
pub const MAX_TABLE_BYTES: usize = bpe::MAX_CELLS;

impl Trainer {
    /// Calls `emit` with each of the distinct `vocab_sizes` and its tokenizer. The sizes reuse each
    /// other's work, and each result is the same as if it were trained alone. The amounts given to
    /// `progress` add up to about the largest size.
    pub fn train(
        &self,
        counts: Counts,
        vocab_sizes: &[usize],
        progress: &dyn Fn(u64),
        mut emit: impl FnMut(usize, Trained) -> Result<()>,
    ) -> Result<()> {
        let specials = self.special_tokens.len();
        let sizes = vocab_sizes.iter().map(|size| size - specials).sorted().collect_vec();
        let largest = sizes.last().copied().unwrap_or(0);
        let mut emit_saved = |size: usize, trained| emit(size + specials, trained);
        let mut emit = |size: usize, model: ModelFile| emit_saved(size, self.save(model));
        match self.algorithm {
            Algorithm::Bpe => {
                self.save_sizes(&bpe::train(self, counts, largest, progress)?, &sizes, emit_saved)
            }
            Algorithm::Unigram => {
                unigram::train(self, &counts, &sizes, progress, |size, pieces| {
                    emit(
                        size,
                        ModelFile::Unigram(
                            pieces.iter().map(|(bytes, score)| (spell(bytes), *score)).collect(),
                        ),
                    )
                })
            }
            Algorithm::Wordpiece => {
                let alphabet = |size| match self.pre_tokenizer {
                    PreTokenizer::Bert => Alphabet::of_characters(&counts, size),
                    _ => Alphabet::Bytes,
                };
                let alphabets = sizes.iter().map(|&size| (alphabet(size), size)).collect_vec();
                let runs = alphabets.chunk_by(|a, b| a.0 == b.0).collect_vec();
                for (counts, run) in std::iter::repeat_n(counts, runs.len()).zip(runs) {
                    let (alphabet, largest) = &run[run.len() - 1];
                    let tokens = wordpiece::train(self, alphabet, counts, *largest, progress)?;
                    run.iter().try_for_each(|&(_, size)| {
                        emit(size, ModelFile::Wordpiece(&tokens[..size.min(tokens.len())]))
                    })?;
                }
                Ok(())
            }
        }
    }

    /// Emits the file of each of the `sizes`, which do not count the special tokens.
    pub(in crate::tokenizer) fn save_sizes(
        &self,
        merged: &bpe::Merged,
        sizes: &[usize],
        mut emit: impl FnMut(usize, Trained) -> Result<()>,
    ) -> Result<()> {
        let tokens = merged.symbols.iter().map(|bytes| spell(bytes)).collect_vec();
        sizes.iter().try_for_each(|&size| {
            let tokens = &tokens[..size.min(tokens.len())];
            emit(size, self.save(ModelFile::Bpe(tokens, &merged.merges[..tokens.len() - 256])))
        })
    }
}

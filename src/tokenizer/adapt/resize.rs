//! Brings a base to a vocabulary size, by extending it or by pruning it.

use super::Base;
use crate::error::{Code, Result};
use crate::tokenizer::{Counts, Trained, Trainer};

impl Base {
    /// Refuses a size that neither extending nor pruning can reach.
    pub fn check_size(&self, vocab_size: usize) -> Result<()> {
        let mut least = 0;
        let size = self.tokenizer.id_limit();
        for (id, token) in self.tokenizer.vocabulary()?.iter() {
            least += usize::from(self.is_essential(id, token)?);
        }
        if vocab_size == size || vocab_size < least {
            return Err(Code::InvalidRequest.error(format!(
                "The base has {size} tokens. Ask for more to extend it, or for fewer, down to \
                 {least}, to prune it."
            )));
        }
        Ok(())
    }

    /// Returns the base with `vocab_size` tokens, or as near to that as `counts` allow. Of the
    /// trainer's settings, only `min_frequency` and `max_token_bytes` apply.
    pub fn adapt(
        &self,
        trainer: &Trainer,
        counts: Counts,
        vocab_size: usize,
        progress: &dyn Fn(u64),
    ) -> Result<Trained> {
        self.check_size(vocab_size)?;
        if vocab_size > self.tokenizer.id_limit() {
            self.extend(trainer, counts, vocab_size, progress)
        } else {
            self.prune(&counts, vocab_size)
        }
    }
}

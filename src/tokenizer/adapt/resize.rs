//! Brings a base to a vocabulary size, by extending it or by pruning it.

use super::Base;
use crate::error::{Code, Result};
use crate::tokenizer::{Counts, Trained, Trainer};

impl Base {
    /// Refuses a size that it cannot be brought to.
    pub fn check_size(&self, vocab_size: usize) -> Result<()> {
        let (mut least, size) = (0, self.tokenizer.id_limit());
        for (id, token) in self.tokenizer.vocabulary()?.iter() {
            least += usize::from(self.is_essential(id, token)?);
        }
        if vocab_size == size || vocab_size < least {
            return Err(Code::InvalidRequest.error(format!(
                "The base has {size} tokens. Ask for more to extend it, or for fewer, down to {least}, to prune it."
            )));
        }
        Ok(())
    }

    /// The base with `vocab_size` tokens, or as near as `counts` allow. Only the trainer's limits on a token apply.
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

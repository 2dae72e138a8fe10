//! Our own encoder. It reads the files whose ids it can reproduce exactly, and says why it cannot
//! serve the others.

mod added_tokens;
mod decoder;
mod encode;
mod model;
mod pre_token_cache;
mod pre_tokenizer;
mod read;
mod read_model;
mod superwords;

pub(super) use added_tokens::Part;
pub(super) use encode::Buffers;
pub(super) use read::FastPath;

/// Says why the fast path cannot serve a file, in a clause that begins with "it" or "its".
type Reason = String;

#[cfg(test)]
mod tests;

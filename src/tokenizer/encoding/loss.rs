//! Tells whether a tokenizer loses some of a text. What its normalizer changes is intended, and
//! does not count as a loss.

use itertools::Itertools;

use super::Tokenizer;
use crate::error::{Error, Result, excerpt};
use crate::name::Name;
use crate::tokenizer::Ids;
use crate::tokenizer::alphabet::unspell;

const MAX_CAUSES_IN_WARNING: usize = 5;

/// Holds the ways in which one tokenizer can lose text. Most have none, and then it costs nothing.
pub(super) struct Losses {
    /// The byte-level decoder takes the letters of these added tokens for other bytes.
    misdecoded_tokens: Vec<String>,
    unknown_id: Option<u32>,
}

impl Losses {
    fn of(tokenizer: &Tokenizer) -> Result<Self> {
        let added = match &tokenizer.fast {
            Ok(fast) => fast.added_tokens.clone(),
            Err(_) => tokenizer.file()?.added_tokens,
        };
        let unknown_id =
            if tokenizer.takes_bytes() { None } else { tokenizer.vocabulary()?.unknown };
        let mut misdecoded_tokens = Vec::new();
        for token in added.into_iter().filter(|token| !token.special) {
            if unspell(&token.content).is_some_and(|bytes| bytes != token.content.as_bytes())
                && let Some(id) = tokenizer.token_id(&token.content)?
                && !tokenizer.decode(&[id])?.eq_ignore_ascii_case(&token.content)
            {
                misdecoded_tokens.push(token.content);
            }
        }
        Ok(Self { misdecoded_tokens, unknown_id })
    }
}

impl Tokenizer {
    fn losses(&self) -> Result<&Losses> {
        self.losses.get_or_init(|| Losses::of(self)).as_ref().map_err(Error::clone)
    }

    /// Returns whether some of `text` cannot be told from its ids, which are `ids[start..]`.
    pub fn loses(&self, text: &str, ids: &Ids, start: usize) -> Result<bool> {
        let losses = self.losses()?;
        if self.byte_level().is_some_and(|fast| fast.has_missing_bytes(text))
            || losses.misdecoded_tokens.iter().any(|token| text.contains(token))
        {
            return Ok(true);
        }
        if let Some(unknown) = losses.unknown_id {
            return Ok(ids.iter_from(start).any(|id| id == unknown));
        } else if self.fast.as_ref().is_ok_and(|fast| !fast.splitter.drops_text()) {
            return Ok(false);
        }
        // Without an unknown token, the library drops what it has no token for.
        let decoded = self.decode(&ids.iter_from(start).collect_vec())?;
        Ok(lacks_some(&decoded, text) && lacks_some(&decoded, &self.normalize(text)?))
    }

    /// Says how the tokenizer loses text.
    pub fn loss_causes(&self) -> Result<String> {
        let losses = self.losses()?;
        // UTF-8 never has the other bytes.
        let is_missing = |byte: &usize| {
            !matches!(byte, 0xc0 | 0xc1 | 0xf5..)
                && self
                    .byte_level()
                    .and_then(|fast| fast.missing_bytes)
                    .is_some_and(|all| all[*byte])
        };
        let bytes = (0..256).filter(is_missing).map(|byte| format!("{byte:#04x}"));
        let bytes = bytes.take(MAX_CAUSES_IN_WARNING).join(", ");
        let tokens =
            losses.misdecoded_tokens.iter().map(|token| format!("`{}`", excerpt(token, 40)));
        let tokens = tokens.take(MAX_CAUSES_IN_WARNING).join(", ");
        let causes = [
            (!bytes.is_empty()).then(|| format!("It drops some bytes, such as {bytes}.")),
            (!tokens.is_empty()).then(|| format!("It decodes added tokens wrongly: {tokens}.")),
            (!self.takes_bytes()).then(|| "It has no token for some characters.".into()),
            self.byte_level()
                .filter(|fast| fast.splitter.drops_text())
                .map(|_| "It drops the text that its pattern does not match.".into()),
        ];
        Ok(causes.into_iter().flatten().join(" "))
    }
}

pub fn loss_warning(tokenizer: &Name, lossy: u64, documents: u64, causes: &str) -> String {
    format!(
        "The tokenizer `{tokenizer}` loses text in {lossy} of {documents} documents. {causes} The \
         ids are those that its own library gives."
    )
}

/// Returns whether `decoded` has fewer of some byte than `text`. Decoders may move spaces about.
fn lacks_some(decoded: &str, text: &str) -> bool {
    let counts = |text: &str| {
        let mut counts = [0usize; 256];
        let words = text.split(|c: char| c.is_whitespace() || c == '▁');
        words.flat_map(str::bytes).for_each(|byte| counts[byte as usize] += 1);
        counts
    };
    decoded != text && counts(decoded).into_iter().zip(counts(text)).any(|(has, had)| has < had)
}

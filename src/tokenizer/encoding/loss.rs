//! Tells whether a tokenizer loses some of a text. What its normalizer changes is meant, and no
//! loss.

use itertools::Itertools;

use super::Tokenizer;
use crate::error::{Error, Result, excerpt};
use crate::name::Name;
use crate::tokenizer::Ids;
use crate::tokenizer::alphabet::{stand_in, unspell};

const MAX_CAUSES_IN_WARNING: usize = 5;

/// Holds the ways in which one tokenizer can lose text. Most have none, and then it costs nothing.
pub(super) struct Losses {
    /// Marks the bytes that have no token, which the library passes over.
    missing_bytes: Option<[bool; 256]>,
    /// The byte-level decoder takes the letters of these added tokens for other bytes.
    misdecoded_tokens: Vec<String>,
    unknown_id: Option<u32>,
}

impl Losses {
    fn of(tokenizer: &Tokenizer) -> Result<Self> {
        let mut missing_bytes = None;
        let mut unknown_id = None;
        let added = match tokenizer.fast_file() {
            Some(file) => {
                let is_missing =
                    |byte| !file.vocab.contains_key(&*stand_in(byte as u8).to_string());
                missing_bytes = Some(std::array::from_fn(is_missing));
                file.added_tokens.clone()
            }
            None => {
                unknown_id = tokenizer.vocabulary()?.unknown;
                tokenizer.file()?.added_tokens
            }
        };
        let mut misdecoded_tokens = Vec::new();
        for token in added.into_iter().filter(|token| !token.special) {
            if unspell(&token.content).is_some_and(|bytes| bytes != token.content.as_bytes())
                && let Some(id) = tokenizer.token_id(&token.content)?
                && !tokenizer.decode(&[id])?.eq_ignore_ascii_case(&token.content)
            {
                misdecoded_tokens.push(token.content);
            }
        }
        let missing_bytes = missing_bytes.filter(|missing| missing.contains(&true));
        Ok(Self { missing_bytes, misdecoded_tokens, unknown_id })
    }
}

impl Tokenizer {
    fn losses(&self) -> Result<&Losses> {
        self.losses.get_or_init(|| Losses::of(self)).as_ref().map_err(Error::clone)
    }

    /// Returns whether some of `text` cannot be told from its ids, which are `ids[start..]`.
    pub fn loses(&self, text: &str, ids: &Ids, start: usize) -> Result<bool> {
        let losses = self.losses()?;
        let has_missing = |missing: [bool; 256]| text.bytes().any(|byte| missing[byte as usize]);
        if losses.missing_bytes.is_some_and(has_missing)
            || losses.misdecoded_tokens.iter().any(|token| text.contains(token))
        {
            return Ok(true);
        }
        if self.is_fast() {
            return Ok(false);
        }
        let mut own = Vec::new();
        let bytes = &ids.as_bytes()[start * ids.width().bytes()..];
        ids.width().for_each(bytes, |id| own.push(id));
        if let Some(unknown) = losses.unknown_id {
            return Ok(own.contains(&unknown));
        }
        // Without an unknown token, the library drops what it has no token for.
        let decoded = self.decode(&own)?;
        Ok(lacks_some(&decoded, text) && lacks_some(&decoded, &self.normalize(text)?))
    }

    /// Says how the tokenizer loses text.
    pub fn loss_causes(&self) -> Result<String> {
        let losses = self.losses()?;
        // UTF-8 never has the other bytes.
        let is_missing = |byte: &usize| {
            !matches!(byte, 0xc0 | 0xc1 | 0xf5..)
                && losses.missing_bytes.is_some_and(|all| all[*byte])
        };
        let bytes = (0..256).filter(is_missing).map(|byte| format!("{byte:#04x}"));
        let bytes = bytes.take(MAX_CAUSES_IN_WARNING).join(", ");
        let tokens =
            losses.misdecoded_tokens.iter().map(|token| format!("`{}`", excerpt(token, 40)));
        let tokens = tokens.take(MAX_CAUSES_IN_WARNING).join(", ");
        let causes = [
            (!bytes.is_empty()).then(|| format!("It drops some bytes, such as {bytes}.")),
            (!tokens.is_empty()).then(|| format!("It decodes added tokens wrongly: {tokens}.")),
            (!self.is_fast()).then(|| "It has no token for some characters.".into()),
        ];
        Ok(causes.into_iter().flatten().join(" "))
    }
}

pub fn loss_warning(tokenizer: &Name, lossy: u64, documents: u64, causes: &str) -> String {
    format!(
        "The tokenizer `{tokenizer}` loses text in {lossy} of {documents} documents. {causes} The \
         ids are those that Hugging Face's library gives."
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

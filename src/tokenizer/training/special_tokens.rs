//! Refuses special tokens that could be confused with tokens that training makes.

use std::collections::HashSet;

use crate::error::{Error, Result, excerpt};
use crate::tokenizer::alphabet::unspell;
use crate::tokenizer::wordpiece::BYTE_LEVEL_PREFIX;

const MAX_SPECIAL_TOKENS: usize = 16_384;
const MAX_SPECIAL_TOKEN_BYTES: usize = 256;

pub fn check_special_tokens(tokens: &[String], is_bert: bool) -> Result<()> {
    if tokens.len() > MAX_SPECIAL_TOKENS {
        return Err(Error::invalid(
            "/special_tokens",
            format!("List at most {MAX_SPECIAL_TOKENS} special tokens."),
        ));
    }
    let mut seen = HashSet::new();
    for (index, token) in tokens.iter().enumerate() {
        let fault = if !(1..=MAX_SPECIAL_TOKEN_BYTES).contains(&token.len()) {
            format!("must have from 1 to {MAX_SPECIAL_TOKEN_BYTES} bytes")
        } else if !seen.insert(token) {
            "is listed twice".into()
        } else if unspell(token).is_some_and(|bytes| bytes.len() == 1) {
            "is already the token of a byte; choose a longer one".into()
        } else if is_bert && token.strip_prefix("##").unwrap_or(token).chars().count() == 1 {
            "may be in BERT's alphabet of characters; choose a longer one".into()
        } else if token.starts_with(BYTE_LEVEL_PREFIX)
            || token.strip_prefix("##").is_some_and(|rest| rest.chars().all(char::is_alphanumeric))
        {
            "is spelled as WordPiece's inner tokens are".into()
        } else {
            continue;
        };
        let detail = format!("The special token `{}` {fault}.", excerpt(token, 40));
        return Err(Error::invalid(format!("/special_tokens/{index}"), detail));
    }
    Ok(())
}

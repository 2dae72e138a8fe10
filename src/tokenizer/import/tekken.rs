//! Converts Mistral's `tekken.json`: tiktoken's ranks, after a block of ids for special tokens.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::json;

use super::builder::{Converted, framing};
use super::fancy_regex::to_oniguruma;
use super::invalid;
use super::ranks::byte_level_file;
use crate::error::Result;
use crate::tokenizer::MAX_VOCAB_SIZE;

/// Files up to version 7 do not list their special tokens, and have these.
const FIRST_SPECIAL_TOKENS: &str = "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] \
    [/AVAILABLE_TOOLS] [TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] \
    [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]";

#[derive(Deserialize)]
struct Tekken {
    config: Config,
    vocab: Vec<Token>,
    special_tokens: Option<Vec<SpecialToken>>,
}

#[derive(Deserialize)]
struct Config {
    pattern: String,
    /// The file lists more tokens than this, and the others are not used.
    default_vocab_size: usize,
    default_num_special_tokens: usize,
}

#[derive(Deserialize)]
struct Token {
    rank: u32,
    token_bytes: String,
}

#[derive(Deserialize)]
struct SpecialToken {
    token_str: String,
}

pub fn convert(text: &str) -> Result<Converted> {
    let Tekken { config, vocab, special_tokens } = serde_json::from_str(text)
        .map_err(|error| invalid(format!("The `tekken.json` cannot be read: {error}.")))?;
    let reserved = config.default_num_special_tokens;
    if !(reserved..=MAX_VOCAB_SIZE.min(reserved.saturating_add(vocab.len())))
        .contains(&config.default_vocab_size)
    {
        return Err(invalid(
            "The `tekken.json` does not have the tokens that its `config` counts.",
        ));
    }
    let decode = |token: &Token| match BASE64_STANDARD.decode(&token.token_bytes) {
        Ok(bytes) => Ok((bytes, reserved + token.rank as usize)),
        Err(_) => Err(invalid(format!("The token of rank {} is not base64.", token.rank))),
    };
    let tokens = vocab[..config.default_vocab_size - reserved].iter().map(decode);

    let mut names: Vec<_> = match special_tokens {
        Some(listed) => listed.into_iter().map(|token| token.token_str).collect(),
        None => FIRST_SPECIAL_TOKENS.split(' ').map(String::from).collect(),
    };
    names.extend((names.len()..reserved).map(|id| format!("<SPECIAL_{id}>")));
    let specials: Vec<_> = names.into_iter().zip(0..reserved).collect();
    let pattern = to_oniguruma(&config.pattern)?;
    let mut file = byte_level_file(tokens.collect::<Result<_>>()?, &specials, &pattern)?;
    if let Some((bos, id)) = specials.iter().find(|(token, _)| token == "<s>") {
        file["post_processor"] = framing(Some((bos, *id)), None);
    }
    let config = json!({"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>",
                        "unk_token": "<unk>"});
    Ok(Converted { file, config })
}

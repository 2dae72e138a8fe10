//! Converts tiktoken's rank files, in which each line has a token in base64 and its rank.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::json;

use super::builder::Converted;
use super::fancy_regex::to_oniguruma;
use super::invalid;
use super::ranks::byte_level_file;
use crate::error::{Code, Result, excerpt};
use crate::tokenizer::split::{GPT2, GPT4, O200K, QWEN, TEKKEN};

/// tiktoken spells GPT-2's pattern in this way, which matches the same.
const TIKTOKEN_GPT2: &str =
    r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s";
/// This differs from GPT-4's pattern only in that it does not cut the white space that ends a text
/// after its last line end.
const TIKTOKEN_GPT4: &str = concat!(
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+",
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s",
);
const END: &str = "<|endoftext|>";

/// Holds what a rank file lacks, under the names that `tiktoken.Encoding` takes.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// It is a regex, or the name of one or of an encoding.
    pub pat_str: Option<String>,
    pub special_tokens: Option<std::collections::BTreeMap<String, usize>>,
}

fn parse_line(line: &str) -> Option<(Vec<u8>, usize)> {
    let (token, rank) = line.trim().split_once(char::is_whitespace)?;
    Some((BASE64_STANDARD.decode(token).ok()?, rank.trim().parse().ok()?))
}

pub fn is_rank_file(text: &str) -> bool {
    text.trim_start().lines().next().and_then(parse_line).is_some()
}

pub fn convert(text: &str, settings: Settings) -> Result<Converted> {
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let parse = |(number, line)| {
        parse_line(line).ok_or_else(|| {
            invalid(format!(
                "Line {number} of the rank file is not a token in base64 and its rank: {:?}.",
                excerpt(line, 60)
            ))
        })
    };
    let tokens = lines.map(parse).collect::<Result<Vec<_>>>()?;
    let (pattern, known_specials) = look_up(settings.pat_str.as_deref().unwrap_or_default())?;
    let known_specials =
        || known_specials.iter().map(|(token, id)| (token.to_string(), *id)).collect();
    let mut specials: Vec<_> =
        settings.special_tokens.unwrap_or_else(known_specials).into_iter().collect();
    specials.sort_by_key(|(_, id)| *id);

    let spans_line_end = |(bytes, _): &(Vec<u8>, usize)| {
        let Some(at) = bytes.iter().position(|byte| b"\r\n".contains(byte)) else { return false };
        !bytes[at..].ends_with(b"\r") && !bytes[at..].ends_with(b"\n")
    };
    let pattern = match pattern {
        TIKTOKEN_GPT2 => GPT2.into(),
        TIKTOKEN_GPT4 if !tokens.iter().any(spans_line_end) => GPT4.into(),
        other => to_oniguruma(other)?,
    };
    let file = byte_level_file(tokens, &specials, &pattern)?;
    Ok(Converted { file, config: json!({"eos_token": END}) })
}

/// Returns the regex that `pattern` is or names, and the special tokens of a named encoding.
fn look_up(pattern: &str) -> Result<(&str, &'static [(&'static str, usize)])> {
    Ok(match pattern {
        "gpt2" => (GPT2, &[]),
        "gpt4" => (GPT4, &[]),
        "o200k" => (O200K, &[]),
        "qwen" => (QWEN, &[]),
        "tekken" => (TEKKEN, &[]),
        "r50k_base" | "p50k_base" => (GPT2, &[(END, 50256)]),
        "cl100k_base" => (
            TIKTOKEN_GPT4,
            &[
                (END, 100_257),
                ("<|fim_prefix|>", 100_258),
                ("<|fim_middle|>", 100_259),
                ("<|fim_suffix|>", 100_260),
                ("<|endofprompt|>", 100_276),
            ],
        ),
        "o200k_base" => (O200K, &[(END, 199_999), ("<|endofprompt|>", 200_018)]),
        // A mistyped name would otherwise be a regex that drops nearly all text.
        name if name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)) => {
            return Err(Code::InvalidRequest.error(
                "A tiktoken rank file does not say how to cut text, so it needs `pattern`: a \
                 regex, one of `gpt2`, `gpt4`, `o200k`, `qwen` and `tekken`, or one of the \
                 encodings `r50k_base`, `p50k_base`, `cl100k_base` and `o200k_base`. In a folder, \
                 `tiktoken.json` can give it as `pat_str`.",
            ));
        }
        regex => (regex, &[]),
    })
}

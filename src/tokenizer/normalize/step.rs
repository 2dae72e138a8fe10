//! Reads and runs the steps of a file's `normalizer`.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::Value;
use tokenizers::normalizers::{NormalizerWrapper, Precompiled};
use tokenizers::{NormalizedString, Normalizer};
use unicode_normalization_alignments::char::canonical_combining_class;
use unicode_segmentation::UnicodeSegmentation;

use super::char_map::{CharMap, Context};
use super::charsmap::Charsmap;
use super::unicode::Form;
use crate::error::Result;
use crate::tokenizer::split::Regex;

/// The library looks a grapheme up as a whole only if it is shorter than this.
const MIN_SPLIT_GRAPHEME_BYTES: u8 = 6;

pub enum Step {
    Unicode(Form),
    Map(Box<CharMap>),
    LongestMatch(Box<Charsmap>),
    Strip { left: bool, right: bool },
    Prepend(String),
    Replace(Box<Finder<'static>>, String),
    ReplaceMatches(Regex, String),
}

/// Runs `steps` in order. The result is borrowed only if it is all or part of `text`.
pub fn normalize<'a>(steps: &[Step], text: &'a str) -> Result<Cow<'a, str>> {
    steps.iter().try_fold(Cow::from(text), |text, step| match text {
        Cow::Borrowed(text) => step.apply(text),
        Cow::Owned(text) => Ok(match step.apply(&text)? {
            Cow::Borrowed(same) if same.len() == text.len() => text.into(),
            changed => changed.into_owned().into(),
        }),
    })
}

impl Step {
    pub fn read(step: &Value) -> Option<Self> {
        let text = |field: &str| step[field].as_str().map(String::from);
        Some(match step["type"].as_str()? {
            "NFC" => Self::Unicode(Form::Nfc),
            "NFD" => Self::Unicode(Form::Nfd),
            "NFKC" => Self::Unicode(Form::Nfkc),
            "NFKD" => Self::Unicode(Form::Nfkd),
            "Strip" => Self::Strip {
                left: step["strip_left"].as_bool()?,
                right: step["strip_right"].as_bool()?,
            },
            "Prepend" => Self::Prepend(text("prepend")?),
            "Replace" => match step["pattern"]["String"].as_str() {
                Some("") => return None,
                Some(from) => Self::replace(from, &text("content")?),
                None => {
                    let regex = Regex::new(step["pattern"]["Regex"].as_str()?).ok()?;
                    Self::ReplaceMatches(regex, text("content")?)
                }
            },
            "Precompiled" => {
                // Its reader borrows from the JSON, which a `Value` does not allow for.
                let table: Precompiled = serde_json::from_str(&step.to_string()).ok()?;
                let exact = move |text: &str| table.normalize_string(text);
                Self::Map(CharMap::new(exact, grapheme_context).into())
            }
            "BertNormalizer" | "Lowercase" | "StripAccents" | "Nmt" => {
                let normalizer = NormalizerWrapper::deserialize(step).ok()?;
                Self::Map(CharMap::of(normalizer, |text| text).into())
            }
            _ => return None,
        })
    }

    /// Reads a step that is to run as it does in the `sentencepiece` library.
    pub fn read_as_sentencepiece(step: &Value) -> Option<Self> {
        let Some(table) = step["precompiled_charsmap"].as_str() else { return Self::read(step) };
        Charsmap::new(&BASE64_STANDARD.decode(table).ok()?).map(Box::new).map(Self::LongestMatch)
    }

    pub fn replace(from: &str, to: &str) -> Self {
        Self::Replace(Finder::new(from).into_owned().into(), to.into())
    }

    fn apply<'a>(&self, text: &'a str) -> Result<Cow<'a, str>> {
        let mut out = String::new();
        let mut copied = 0;
        let mut replace = |start: usize, end: usize, content: &str| {
            out.extend([&text[copied..start], content]);
            copied = end;
        };
        match self {
            _ if text.is_empty() => {}
            Self::Unicode(form) => return Ok(form.apply(text)),
            Self::Strip { left, right } => {
                let text = if *left { text.trim_start() } else { text };
                return Ok(if *right { text.trim_end() } else { text }.into());
            }
            Self::Map(map) => {
                map.apply(text, &mut out);
                return Ok(out.into());
            }
            Self::LongestMatch(table) => {
                table.apply(text, &mut out);
                return Ok(out.into());
            }
            Self::Prepend(prefix) => replace(0, 0, prefix),
            Self::Replace(from, content) => from
                .find_iter(text.as_bytes())
                .for_each(|start| replace(start, start + from.needle().len(), content)),
            Self::ReplaceMatches(regex, content) => {
                regex.for_each_match(text, |start, end| replace(start, end, content))?
            }
        }
        Ok(if out.is_empty() && copied == 0 { text.into() } else { (out + &text[copied..]).into() })
    }
}

impl CharMap {
    /// Maps text as `normalizer` and then `finish` do. Each must treat a character alone, except
    /// that the normalizer may put combining marks in order.
    pub fn of(normalizer: NormalizerWrapper, finish: fn(String) -> String) -> Self {
        let normal = |normalizer: &NormalizerWrapper, text: &str| {
            let mut text = NormalizedString::from(text);
            normalizer.normalize(&mut text).expect("these normalizers take any text");
            text.get().to_owned()
        };
        let decomposes = matches!(&normalizer, NormalizerWrapper::BertNormalizer(bert)
            if bert.strip_accents.unwrap_or(bert.lowercase));
        let copy = normalizer.clone();
        let context = move |c: char| {
            let is_mark = |c: char| canonical_combining_class(c) != 0;
            match decomposes && normal(&copy, &c.to_string()).contains(is_mark) {
                true => Context::Previous(u8::MAX),
                false => Context::None,
            }
        };
        Self::new(move |text| finish(normal(&normalizer, text)), context)
    }
}

fn grapheme_context(c: char) -> Context {
    let is_one = |text: String| text.graphemes(true).count() == 1;
    if c == '\r' || is_one(format!("{c}a")) {
        Context::Next
    } else if is_one(format!("a{c}")) {
        Context::Previous(MIN_SPLIT_GRAPHEME_BYTES)
    } else {
        Context::None
    }
}

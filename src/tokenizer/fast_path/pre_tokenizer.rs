//! Recognizes how a file cuts its text, which also decides how it spells its tokens.

use serde::Deserialize;
use serde_json::{Value, json};
use tokenizers::normalizers::BertNormalizer;

use super::Reason;
use crate::tokenizer::files::byte_level::{prefix_space, word_cutter};
use crate::tokenizer::split::{Cut, GPT2, WIDE_SPACES};

/// SentencePiece writes a space as this character. We write a space for it instead, in the text and
/// in the tokens, so that most texts need no copy.
pub const METASPACE: &str = "▁";

pub enum Family {
    ByteLevel(Vec<Cut>),
    SentencePiece(Spaces),
    /// Holds BERT's normalizer, which the model runs.
    Bert(BertNormalizer),
}

/// Says what a SentencePiece tokenizer does about spaces.
#[derive(Clone, Copy, Default)]
pub struct Spaces {
    prefix: Prefix,
    /// Each run of white space becomes one space.
    collapses: bool,
    /// Each space begins a pre-token.
    pub splits: bool,
}

/// Says which parts of a text get a space before them, unless they begin with one.
#[derive(Clone, Copy, Default, PartialEq)]
enum Prefix {
    #[default]
    Never,
    First,
    Always,
}

impl Family {
    /// Recognizes the pre-tokenizer `steps`. It removes the last of `normalizers` if the family
    /// does that step's work itself.
    pub fn of(mut steps: Vec<&Value>, normalizers: &mut Vec<&Value>) -> Result<Self, Reason> {
        steps.retain(|step| !step.is_null());
        let names: Vec<_> = steps.iter().filter_map(|step| step["type"].as_str()).collect();
        let unknown = || match names.is_empty() {
            true => "it has no pre-tokenizer, and does not write spaces as `▁`".into(),
            false => format!("its pre-tokenizer ({}) is not a known kind", names.join(", ")),
        };
        let escapes = json!({"type": "Replace", "pattern": {"String": " "}, "content": METASPACE});
        let family = match names[..] {
            ["BertPreTokenizer"] => {
                let last = normalizers.pop_if(|last| last["type"] == "BertNormalizer");
                let idle = BertNormalizer::new(false, false, Some(false), false);
                last.map_or(Ok(idle), BertNormalizer::deserialize).ok().map(Self::Bert)
            }
            ["Metaspace"] | ["WhitespaceSplit", "Metaspace"] => {
                Spaces::of(steps[steps.len() - 1], steps.len() > 1, normalizers)
                    .map(Self::SentencePiece)
            }
            // Gemma's files cut at spaces, although their normalizer has left none.
            [] | ["Split"] if normalizers.last() == Some(&&escapes) => {
                let is_idle =
                    |split: &&Value| split["pattern"]["String"] == " " && split["invert"] == false;
                normalizers.pop();
                steps.iter().all(is_idle).then(|| Self::SentencePiece(Spaces::default()))
            }
            _ => byte_level_cuts(&steps).map(Self::ByteLevel),
        };
        family.ok_or_else(unknown)
    }
}

/// Returns whether byte-level WordPiece's last cut is among `steps`, and takes it off.
pub fn take_word_cutter(steps: &mut Vec<&Value>) -> bool {
    steps.pop_if(|last| **last == word_cutter()).is_some()
}

fn byte_level_cuts(steps: &[&Value]) -> Option<Vec<Cut>> {
    let (last, earlier) = steps.split_last().filter(|(last, _)| last["type"] == "ByteLevel")?;
    let cut = |step: &&Value| match (step["type"].as_str()?, step["behavior"].as_str()) {
        ("Split", Some("Isolated")) => Cut::pattern(step["pattern"]["Regex"].as_str()?).ok(),
        ("Split", Some("Removed")) if step["invert"] == true => {
            Cut::matches(step["pattern"]["Regex"].as_str()?).ok()
        }
        ("Digits", _) => Some(Cut::Digits { individual: step["individual_digits"].as_bool()? }),
        // This is how a file adds a space before a text that it then cuts by its own pattern.
        ("Metaspace", _) if **step == prefix_space() => Some(Cut::PrefixSpace),
        _ => None,
    };
    let mut cuts = earlier.iter().map(cut).collect::<Option<Vec<_>>>()?;
    if last["add_prefix_space"].as_bool()? {
        cuts.push(Cut::PrefixSpace);
    }
    if last["use_regex"] != false {
        cuts.push(Cut::pattern(GPT2).ok()?);
    }
    Some(cuts)
}

impl Spaces {
    fn of(metaspace: &Value, collapses: bool, normalizers: &[&Value]) -> Option<Self> {
        // The library finds a text's first part by its offset, which a deletion would move.
        let keeps_start =
            |step: &&Value| step["type"].as_str().is_some_and(|name| name.starts_with("NF"));
        let prefix = match metaspace["prepend_scheme"].as_str() {
            None | Some("always") => Prefix::Always,
            Some("never") if !collapses => Prefix::Never,
            Some("first") if !collapses && normalizers.iter().all(keeps_start) => Prefix::First,
            _ => return None,
        };
        let splits = metaspace["split"] != false;
        let is_known = metaspace["replacement"] == METASPACE && (splits || !collapses);
        is_known.then_some(Self { prefix, collapses, splits })
    }

    /// Returns the part `text` as the model reads it.
    pub fn apply<'a>(self, text: &'a str, is_first: bool, buffer: &'a mut String) -> &'a str {
        let has_metaspace = memchr::memmem::find(text.as_bytes(), METASPACE.as_bytes()).is_some();
        let lacks_space = |text: &str| !text.starts_with(' ') && !text.starts_with(METASPACE);
        buffer.clear();
        if self.collapses && !has_metaspace && !WIDE_SPACES.is_match(text) {
            collapse_ascii_spaces(text, buffer);
        } else if self.collapses {
            for word in text.split_whitespace() {
                if lacks_space(word) {
                    buffer.push(' ');
                }
                buffer.push_str(word);
            }
        } else if lacks_space(text)
            && (self.prefix == Prefix::Always || (self.prefix == Prefix::First && is_first))
        {
            buffer.extend([" ", text]);
        } else if has_metaspace {
            buffer.push_str(text);
        } else {
            return text;
        }
        if has_metaspace {
            *buffer = buffer.replace(METASPACE, " ");
        }
        buffer
    }
}

/// Puts one space before each word of `text`, whose white space must all be ASCII.
fn collapse_ascii_spaces(text: &str, out: &mut String) {
    let mut bytes = std::mem::take(out).into_bytes();
    bytes.resize(text.len() + 2, b' ');
    let mut length = 1;
    let mut after_space = true;
    // Every byte is written and only some are kept, since a branch would be mispredicted.
    for byte in text.bytes() {
        let is_space = (byte == b' ') | (byte.wrapping_sub(b'\t') < 5);
        bytes[length] = if is_space { b' ' } else { byte };
        length += usize::from(!(is_space & after_space));
        after_space = is_space;
    }
    bytes.truncate(length - usize::from(after_space));
    *out = String::from_utf8(bytes).expect("only ASCII has changed");
}

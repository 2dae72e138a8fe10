//! Fill-in-the-middle (Bavarian et al. 2022): a text is cut in three, and its middle goes last.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Error, Result, check_within, excerpt};
use crate::tokenizer::{Ids, Tokenizer};

/// A row must have room for the sentinels, BOS, EOS and one character of any tokenizer.
const MIN_ROW_TOKENS: u32 = 16;
/// A part of a long document is first tried with this share of what should fit in a row.
const FIRST_TRY: f64 = 0.9;

/// Rearranges documents so that a model learns to fill in their middle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fim {
    /// The share of the `train` documents that are rearranged.
    pub rate: f64,
    /// The share of those in which the suffix comes before the prefix.
    pub spm_rate: f64,
    pub spm_layout: SpmLayout,
    pub prefix_token: String,
    pub middle_token: String,
    pub suffix_token: String,
    /// Cut a document that is longer than a row into several examples, at line ends. Otherwise
    /// `arrow` and `parquet` leave such a document as it is.
    pub split_long: bool,
}

/// Where the sentinels stand when the suffix comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SpmLayout {
    /// `<fim_prefix><fim_suffix>suffix<fim_middle>prefix middle`
    #[default]
    Megatron,
    /// `<fim_suffix>suffix<fim_prefix>prefix<fim_middle>middle`
    Dolma,
}

impl Default for Fim {
    fn default() -> Self {
        Self {
            rate: 0.5,
            spm_rate: 0.5,
            spm_layout: SpmLayout::default(),
            prefix_token: "<fim_prefix>".into(),
            middle_token: "<fim_middle>".into(),
            suffix_token: "<fim_suffix>".into(),
            split_long: false,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Sentinels {
    prefix: u32,
    middle: u32,
    suffix: u32,
}

impl Fim {
    pub fn tokens(&self) -> [&String; 3] {
        [&self.prefix_token, &self.middle_token, &self.suffix_token]
    }

    /// An error's pointer is relative to these settings.
    pub fn check(&self, row_length: u32) -> Result<()> {
        check_within("rate", self.rate, 0.0..=1.0)?;
        check_within("spm_rate", self.spm_rate, 0.0..=1.0)?;
        let detail = if row_length < MIN_ROW_TOKENS {
            format!("`fim` needs a `sequence_length` of at least {MIN_ROW_TOKENS}.")
        } else if !self.tokens().into_iter().all_unique() {
            "The three sentinel tokens must differ.".into()
        } else {
            return Ok(());
        };
        Err(Error::invalid("", detail))
    }

    /// Looks the sentinels up with `id_of`. `remedy` says how to get one that is missing.
    pub fn sentinels(
        &self,
        id_of: impl Fn(&str) -> Result<Option<u32>>,
        remedy: &str,
    ) -> Result<Sentinels> {
        let id = |setting: &str, token: &String| {
            let missing = || {
                let detail = format!(
                    "`fim` needs the token `{}`, which the tokenizer lacks. {remedy} Or name a \
                     token that it has in `{setting}`.",
                    excerpt(token, 60)
                );
                Error::invalid(format!("/{setting}"), detail)
            };
            id_of(token)?.ok_or_else(missing)
        };
        Ok(Sentinels {
            prefix: id("prefix_token", &self.prefix_token)?,
            middle: id("middle_token", &self.middle_token)?,
            suffix: id("suffix_token", &self.suffix_token)?,
        })
    }
}

/// Appends the ids of a text.
pub type Encode<'a> = &'a mut dyn FnMut(&str, &mut Ids) -> Result<()>;

pub struct FimEncoder {
    settings: Fim,
    sentinels: Sentinels,
    bos: Option<u32>,
    eos: u32,
    /// Caps an example's tokens.
    max_tokens: usize,
    /// It is true if two texts' ids, side by side, decode to something other than the two joined.
    /// SentencePiece puts a space before each text.
    marks_starts: bool,
}

impl FimEncoder {
    /// Without a `row_length`, an example may be of any length.
    pub fn new(
        settings: Fim,
        sentinels: Sentinels,
        (bos, eos): (Option<u32>, u32),
        row_length: Option<u32>,
        tokenizer: &Tokenizer,
    ) -> Result<Self> {
        let mut ids = Ids::new(tokenizer.id_type());
        let mut encoder = tokenizer.encoder(0)?;
        ["a", "b"]
            .iter()
            .try_for_each(|text| encoder.encode(text, Default::default(), &mut ids))?;
        let marks_starts = !tokenizer.decode(&ids.iter_from(0).collect_vec())?.ends_with("ab");
        let max_tokens = row_length.map_or(usize::MAX, |length| length as usize);
        Ok(Self { settings, sentinels, bos, eos, max_tokens, marks_starts })
    }

    pub fn picks(&self, text: &str, rng: &mut fastrand::Rng) -> bool {
        rng.f64() < self.settings.rate && !text.is_empty()
    }

    /// Appends the examples of `text`, and returns their lengths. If the text is too long, and may
    /// not be split, it is appended as a plain document and the list is empty.
    pub fn encode(
        &self,
        text: &str,
        rng: &mut fastrand::Rng,
        encode: Encode,
        ids: &mut Ids,
    ) -> Result<Vec<u32>> {
        let start = ids.len();
        // A text that is likely to stay plain is tried plain first, so that few are encoded twice.
        let is_long = !self.settings.split_long && text.len() / 3 > self.max_tokens;
        if is_long {
            self.plain(text, encode, ids)?;
            if ids.len() - start > self.max_tokens {
                return Ok(Vec::new());
            }
            ids.truncate(start);
        }
        let mut lengths = Vec::new();
        let mut rest = text;
        let mut bytes =
            if self.settings.split_long { self.max_tokens.saturating_mul(4) } else { usize::MAX };
        while !rest.is_empty() {
            let part = start_of(rest, bytes);
            let before = ids.len();
            self.example(part, rng, encode, ids)?;
            let length = ids.len() - before;
            bytes =
                (part.len() as f64 * FIRST_TRY * self.max_tokens as f64 / length as f64) as usize;
            if length <= self.max_tokens {
                lengths.push(length as u32);
                rest = &rest[part.len()..];
            } else if self.settings.split_long && part.chars().nth(1).is_some() {
                ids.truncate(before);
            } else {
                ids.truncate(start);
                return self.plain(text, encode, ids).map(|()| Vec::new());
            }
        }
        Ok(lengths)
    }

    fn plain(&self, text: &str, encode: Encode, ids: &mut Ids) -> Result<()> {
        self.bos.into_iter().for_each(|bos| ids.push(bos));
        encode(text, ids)?;
        ids.push(self.eos);
        Ok(())
    }

    fn example(
        &self,
        text: &str,
        rng: &mut fastrand::Rng,
        encode: Encode,
        ids: &mut Ids,
    ) -> Result<()> {
        let chars = text.chars().count() as u64;
        let mut cut = || {
            text.char_indices().nth(rng.u64(0..=chars) as usize).map_or(text.len(), |(at, _)| at)
        };
        let mut cuts = [cut(), cut()];
        cuts.sort_unstable();
        let [start, end] = cuts;
        let prefix = &text[..start];
        let middle = &text[start..end];
        let suffix = &text[end..];
        let Sentinels { prefix: pre, middle: mid, suffix: suf } = self.sentinels;
        let is_spm = rng.f64() < self.settings.spm_rate;
        let parts: [(u32, &[&str]); 3] = match self.settings.spm_layout {
            _ if !is_spm => [(pre, &[prefix]), (suf, &[suffix]), (mid, &[middle])],
            SpmLayout::Dolma => [(suf, &[suffix]), (pre, &[prefix]), (mid, &[middle])],
            SpmLayout::Megatron if self.marks_starts => {
                [(pre, &[]), (suf, &[suffix]), (mid, &[&text[..end]])]
            }
            SpmLayout::Megatron => [(pre, &[]), (suf, &[suffix]), (mid, &[prefix, middle])],
        };
        self.bos.into_iter().for_each(|bos| ids.push(bos));
        for (sentinel, texts) in parts {
            ids.push(sentinel);
            texts.iter().try_for_each(|text| encode(text, ids))?;
        }
        ids.push(self.eos);
        Ok(())
    }
}

/// Returns at most `bytes` of `text`, but at least a character. It ends with a line if that loses
/// less than half.
fn start_of(text: &str, bytes: usize) -> &str {
    if text.len() <= bytes {
        return text;
    }
    let start = &text[..text.floor_char_boundary(bytes).max(text.ceil_char_boundary(1))];
    start.rfind('\n').filter(|end| *end >= start.len() / 2).map_or(start, |end| &start[..=end])
}

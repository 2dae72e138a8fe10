//! Morphological alignment (Uzan et al. 2024) measures how well a tokenizer's cuts match gold
//! morphemes.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Result;
use crate::measure::ratio;
use crate::measure::words::WordEncoder;
use crate::tokenizer::{EncodeOptions, Tokenizer};

pub struct GoldWord {
    /// The first morpheme begins with the word's leading space.
    morphemes: Vec<String>,
}

impl GoldWord {
    /// Parses `morphemes`, which is JSON: a list, or a string such as `un @@do`, `un do`, `un|do`
    /// or `['un', 'do']`. Returns `None` if they do not spell `word`.
    pub fn parse(word: &str, morphemes: &str) -> Option<Self> {
        let spell = |parts: &Vec<String>| !parts.is_empty() && parts.concat() == word.trim();
        let mut morphemes = serde_json::from_str(morphemes).ok().filter(spell).or_else(|| {
            let text: String = serde_json::from_str(morphemes).ok()?;
            let text = text.trim().trim_start_matches("['").trim_end_matches("']");
            let cut = |mark: &str| {
                text.split(mark).filter(|part| !part.is_empty()).map(String::from).collect()
            };
            [" @@", "@@ ", "', '", " + ", " ", "|", "+", "-", "/"].into_iter().map(cut).find(spell)
        })?;
        morphemes[0].insert(0, ' ');
        Some(Self { morphemes })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Alignment {
    /// The number of words that were scored. A word is scored if it is not a token itself but each
    /// of its morphemes is.
    pub words: u64,
    /// The fraction of the tokenizer's cuts that are morpheme boundaries, over all scored words
    /// together.
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: Option<f64>,
}

fn cuts(parts: &[impl AsRef<[u8]>]) -> BTreeSet<usize> {
    let ends = parts
        .iter()
        .scan(0, |end, part| Some(*end + part.as_ref().len()).inspect(|next| *end = *next));
    ends.take(parts.len().saturating_sub(1)).collect()
}

pub fn alignment(
    tokenizer: &Tokenizer,
    options: EncodeOptions,
    gold: &[GoldWord],
) -> Result<Alignment> {
    let mut encoder = WordEncoder::new(tokenizer, options)?;
    let [first, inner] = [false, true].map(|is_inner| {
        let tokens = encoder
            .vocabulary
            .plain()
            .filter(|(_, token)| token.is_inner.is_none_or(|its| its == is_inner));
        tokens.map(|(_, token)| &token.bytes[..]).collect::<HashSet<_>>()
    });
    let mut words = 0;
    let mut correct = 0;
    let mut predicted = 0;
    let mut expected = 0;
    for GoldWord { morphemes } in gold {
        let word = morphemes.concat();
        let could_be_correct = first.contains(morphemes[0].as_bytes())
            && morphemes[1..].iter().all(|morpheme| inner.contains(morpheme.as_bytes()));
        if could_be_correct && !first.contains(word.as_bytes()) {
            let ours = cuts(&encoder.tokens(&word[1..])?);
            let gold = cuts(morphemes);
            words += 1;
            correct += ours.intersection(&gold).count() as u64;
            predicted += ours.len() as u64;
            expected += gold.len() as u64;
        }
    }
    Ok(Alignment {
        words,
        precision: ratio(correct, predicted),
        recall: ratio(correct, expected),
        f1: ratio(2 * correct, predicted + expected),
    })
}

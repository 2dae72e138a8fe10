//! Continued BPE (Purason et al. 2025): encode the new text with the base, and go on merging.

use std::cmp::Reverse;

use hashbrown::{HashMap, HashSet};
use itertools::Itertools;

use super::Base;
use crate::error::Result;
use crate::tokenizer::bpe::{Pairs, learn_merges};
use crate::tokenizer::files::fallback_byte;
use crate::tokenizer::{Counts, Ids, Tokenizer, Trained, Trainer};

/// As in SentencePiece, the rarest characters get no token and fall back to bytes, up to this
/// fraction of the text.
const MAX_UNCOVERED_FRACTION: f64 = 0.0005;

impl Base {
    pub(super) fn extend(
        &self,
        trainer: &Trainer,
        counts: Counts,
        vocab_size: usize,
        progress: &dyn Fn(u64),
    ) -> Result<Trained> {
        let mut tokens = self.spellings()?;
        let mut merges = self.merges.clone();
        let old_size = self.tokenizer.id_limit();
        let mut known: HashSet<String> = tokens.values().cloned().collect();
        let characters =
            if self.is_byte_level { Vec::new() } else { missing_characters(&counts, &known) };
        let characters = characters.into_iter().take((vocab_size - old_size).div_ceil(2));
        tokens.extend((old_size as u32..).zip(characters));
        let start = Tokenizer::load(self.rewrite(&tokens, &merges)?.json)?;
        let vocabulary = start.vocabulary()?;
        let mut ids = Ids::new(start.id_type());
        let mut outcome = Ok(());
        let pairs = Pairs::new(counts, start.id_limit(), |pre_token, word| {
            ids.clear();
            outcome = outcome.clone().and_then(|()| start.encode_pre_token(pre_token, &mut ids));
            // A pre-token that was cut inside a character may have grown.
            word.extend(ids.to_vec().into_iter().take(pre_token.len()));
        })?;
        outcome?;

        // Llama 2 keeps digits apart by having no token with two, and not by its pre-tokenizer.
        let digits = |token: &str| token.bytes().filter(u8::is_ascii_digit).count();
        let is_byte = |token: &str| !self.is_byte_level && fallback_byte(token).is_some();
        let mut ordinary =
            vocabulary.iter().filter(|(_, token)| !token.is_added && !is_byte(&token.spelling));
        let splits_digits =
            !self.is_byte_level && ordinary.all(|(_, token)| digits(&token.spelling) < 2);
        // Only a symbol that may be merged has a length, which is in bytes.
        let length = |id| {
            vocabulary
                .get(id)
                .filter(|token| !token.is_added && !is_byte(&token.spelling))
                .map(|token| token.bytes.len())
        };
        let mut lengths = (0..start.id_limit() as u32).map(length).collect_vec();
        learn_merges(pairs, vocab_size - start.id_limit(), trainer.min_frequency, |left, right| {
            let Some(length) = lengths[left].zip(lengths[right]).map(|(left, right)| left + right)
            else {
                return false;
            };
            let left = tokens[&(left as u32)].clone();
            let right = tokens[&(right as u32)].clone();
            let token = format!("{left}{right}");
            let is_allowed = length <= trainer.max_token_bytes
                && !(splits_digits && digits(&token) > 0)
                && known.insert(token.clone());
            if is_allowed {
                tokens.insert(lengths.len() as u32, token);
                lengths.push(Some(length));
                merges.push((left, right));
                progress(1);
            }
            is_allowed
        });
        self.rewrite(&tokens, &merges)
    }
}

/// Returns the characters of the text that are not tokens, the commonest first. They must be added,
/// because fallback bytes are never merged.
fn missing_characters(counts: &Counts, known: &HashSet<String>) -> Vec<String> {
    let mut seen = HashMap::<char, u64>::new();
    for (word, count) in counts.iter() {
        word.utf8_chunks()
            .flat_map(|chunk| chunk.valid().chars())
            .for_each(|c| *seen.entry(c).or_default() += count);
    }
    let allowed = (seen.values().sum::<u64>() as f64 * MAX_UNCOVERED_FRACTION) as u64;
    // An ASCII character already takes one token as a byte, which is how Llama 2 encodes a line
    // feed.
    let missing =
        seen.into_iter().filter(|(c, _)| !c.is_ascii() && !known.contains(&c.to_string()));
    let missing = missing.sorted_by_key(|(c, count)| (Reverse(*count), *c)).collect_vec();
    let mut uncovered: u64 = missing.iter().map(|(_, count)| count).sum();
    let needed = missing.into_iter().take_while(|(_, count)| {
        uncovered -= count;
        uncovered + count > allowed
    });
    needed.map(|(c, _)| c.into()).collect()
}

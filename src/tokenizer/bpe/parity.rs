//! Parity-aware BPE (Foroutan et al. 2025) takes each merge from the language that needs the most
//! tokens for a parallel text. The merges are those of Hugging Face's `ParityBpeTrainer`.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::rc::Rc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::pairs::{PairId, Pairs};
use super::queue::Queue;
use super::train::{Merged, byte_pairs};
use crate::error::Result;
use crate::tokenizer::{Counts, Trainer};

/// Keeps one language from taking all merges for a long time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ParityWindow {
    /// How many of the latest choices are looked at.
    pub size: usize,
    /// A language is passed over if it has more than this many times an even share of them.
    pub alpha: f64,
}

impl Default for ParityWindow {
    fn default() -> Self {
        Self { size: 100, alpha: 2.0 }
    }
}

pub struct LanguageCounts {
    pub training: Counts,
    pub parallel: Counts,
}

/// Holds a symbol as the ids of its bytes, which sort as its spelling does.
type Spelling = Rc<[u8]>;

/// Some text, in which merges that were chosen elsewhere can be made too.
struct Text {
    pairs: Pairs,
    /// Holds, for each merge, the first of the pairs that it formed.
    first_formed: Vec<PairId>,
}

impl Text {
    fn new(counts: Counts) -> Result<Self> {
        Ok(Self { pairs: byte_pairs(counts)?, first_formed: Vec::new() })
    }

    /// Returns the pairs that the merge forms.
    fn merge(&mut self, (left, right): (u32, u32)) -> std::ops::Range<PairId> {
        let end = self.pairs.ids().end;
        self.first_formed.push(end);
        // A pair is formed when the later of its two symbols is.
        let pair = match (left.max(right) as usize).checked_sub(256) {
            None => Some(left * 256 + right),
            Some(merge) => (self.first_formed[merge]..self.first_formed[merge + 1])
                .find(|pair| self.pairs.get(*pair).1 == (left, right)),
        };
        match pair {
            Some(pair) => self.pairs.merge(pair),
            None => {
                self.pairs.add_unused_symbol(left, right);
                end..end
            }
        }
    }
}

/// A text that merges are chosen from.
struct Source {
    text: Text,
    queue: Queue<[Spelling; 2]>,
}

fn spelled(spellings: &[Spelling]) -> impl Fn((u32, u32)) -> [Spelling; 2] + Copy {
    move |(left, right)| [left, right].map(|symbol| spellings[symbol as usize].clone())
}

impl Source {
    fn new(counts: Counts, min_frequency: u64) -> Result<Self> {
        let text = Text::new(counts)?;
        Ok(Self { queue: Queue::new(&text.pairs, min_frequency), text })
    }

    fn commonest(&mut self, spellings: &[Spelling]) -> Option<(u32, u32)> {
        let pairs = &self.text.pairs;
        self.queue.pop(pairs, spelled(spellings)).map(|pair| pairs.get(pair).1)
    }

    fn merge(&mut self, symbols: (u32, u32), spellings: &[Spelling]) {
        let formed = self.text.merge(symbols);
        formed.for_each(|pair| self.queue.push(&self.text.pairs, pair, spelled(spellings)));
    }
}

struct Language {
    training: Source,
    parallel: Text,
    is_exhausted: bool,
    /// Counts its places among the latest choices.
    recent_choices: usize,
}

/// Returns the language to take a merge from, unless none has any left.
fn choose(languages: &[Language], window: Option<ParityWindow>) -> Option<usize> {
    let open = languages.iter().positions(|language| !language.is_exhausted);
    let order =
        |index: &usize| (Reverse(languages[*index].parallel.pairs.symbols_in_text()), *index);
    let is_due = |index: &usize| {
        window.is_none_or(|ParityWindow { size, alpha }| {
            languages[*index].recent_choices as f64 / size as f64 <= alpha / languages.len() as f64
        })
    };
    open.clone().filter(is_due).min_by_key(order).or_else(|| open.max_by_key(order))
}

/// Learns up to `size` symbols. The first `global_merges` are the commonest pairs of all languages
/// together. Also returns how many of the later merges each language gave.
pub fn train(
    trainer: &Trainer,
    counts: Vec<LanguageCounts>,
    (global_merges, window): (usize, Option<ParityWindow>),
    size: usize,
    progress: &dyn Fn(u64),
) -> Result<(Merged, Vec<usize>)> {
    let mut global = None;
    if global_merges > 0 {
        let mut all = Counts::default();
        let words = counts.iter().flat_map(|language| language.training.iter());
        words.for_each(|(word, count)| all.push(word, count));
        global = Some(Source::new(all, trainer.min_frequency)?);
    }
    let language = |LanguageCounts { training, parallel }| {
        let training = Source::new(training, trainer.min_frequency)?;
        let parallel = Text::new(parallel)?;
        Ok(Language { training, parallel, is_exhausted: false, recent_choices: 0 })
    };
    let mut languages = counts.into_iter().map(language).collect::<Result<Vec<_>>>()?;

    let may_be_token = trainer.token_filter();
    let mut merged = Merged::of_bytes();
    let mut spellings: Vec<Spelling> = (0..=u8::MAX).map(|id| [id].into()).collect();
    let mut latest = VecDeque::new();
    let mut taken = vec![0; languages.len()];
    while merged.symbols.len() < size {
        global.take_if(|_| merged.merges.len() == global_merges);
        let chosen = choose(&languages, window).filter(|_| global.is_none());
        if let Some((index, window)) = chosen.zip(window) {
            latest.push_back(index);
            languages[index].recent_choices += 1;
            if latest.len() > window.size {
                latest.pop_front().into_iter().for_each(|old| languages[old].recent_choices -= 1);
            }
        }
        let own = chosen.map(|index| &mut languages[index].training);
        let Some(source) = own.or(global.as_mut()) else { break };
        let mut commonest = std::iter::from_fn(|| source.commonest(&spellings));
        let Some(pair) = commonest.find(|pair| merged.add_if(*pair, &may_be_token)) else {
            let Some(index) = chosen else { break };
            languages[index].is_exhausted = true;
            continue;
        };
        chosen.into_iter().for_each(|index| taken[index] += 1);
        spellings.push(spelled(&spellings)(pair).concat().into());
        global.iter_mut().for_each(|global| global.merge(pair, &spellings));
        for language in &mut languages {
            language.training.merge(pair, &spellings);
            language.parallel.merge(pair);
        }
        progress(1);
    }
    Ok((merged, taken))
}

//! The ways of training that need more than one table of counts: SuperBPE and parity-aware BPE.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CountTable, TableStats, Trained, Trainer};
use crate::error::Result;
use crate::store::Store;
use crate::tokenizer::PreTokenizer;
use crate::tokenizer::bpe::{self, LanguageCounts, ParityWindow};
use crate::tokenizer::split::Superwords;

/// SuperBPE: ordinary BPE up to a size, and then merges across spaces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Superword {
    /// The vocabulary's size when merges begin to cross spaces. By default, nine tenths of
    /// `vocab_size`.
    pub from_size: Option<usize>,
    /// The most words that one token may have.
    pub max_words: usize,
    /// Those merges are learned from a seeded sample of the training text, of at most this size.
    pub sample_bytes: u64,
}

impl Default for Superword {
    fn default() -> Self {
        Self { from_size: None, max_words: 4, sample_bytes: 32_000_000 }
    }
}

impl Superword {
    pub fn transition(&self, trainer: &Trainer, vocab_size: usize) -> usize {
        self.from_size.unwrap_or((vocab_size * 9 / 10).max(trainer.min_vocab_size()))
    }
}

impl Trainer {
    /// Returns the trainer of SuperBPE's second phase, unless the pre-tokenizer has none.
    pub fn for_superwords(&self) -> Option<Self> {
        let pattern = Superwords::after(&self.pre_tokenizer)?.pattern();
        Some(Self { pre_tokenizer: PreTokenizer::Regex(pattern), ..self.clone() })
    }
}

/// Holds the counts that a tokenizer is learned from, and so says how it is learned.
#[derive(Clone, Serialize, Deserialize)]
pub enum Method {
    Plain(CountTable),
    Superword {
        settings: Superword,
        words: CountTable,
        phrases: CountTable,
    },
    Parity {
        global_merges: usize,
        window: Option<ParityWindow>,
        /// Holds each language's training text, and its parallel text.
        languages: BTreeMap<String, [CountTable; 2]>,
    },
}

impl Method {
    /// Estimates the memory for training.
    pub fn max_memory(&self) -> u64 {
        match self {
            Self::Plain(table) => table.max_memory(),
            Self::Superword { words, phrases, .. } => words.max_memory().max(phrases.max_memory()),
            Self::Parity { languages, global_merges, .. } => {
                let tables: u64 = languages.values().flatten().map(CountTable::max_memory).sum();
                if *global_merges > 0 { 2 * tables } else { tables }
            }
        }
    }

    /// Does what [`Trainer::train`] does, and describes the tables.
    pub fn train(
        &self,
        trainer: &Trainer,
        store: &Store,
        vocab_sizes: &[usize],
        progress: &dyn Fn(u64),
        mut emit: impl FnMut(usize, Trained) -> Result<()>,
    ) -> Result<TableStats> {
        let specials = trainer.special_tokens.len();
        let sizes = vocab_sizes.iter().map(|size| size - specials).sorted().collect_vec();
        let mut emit_plain = |size: usize, trained| emit(size + specials, trained);
        match self {
            Self::Plain(table) => {
                let (counts, stats) = table.read(store)?;
                trainer.train(counts, vocab_sizes, progress, emit).map(|()| stats)
            }
            Self::Superword { settings, words, phrases } => {
                let transition =
                    |size: &usize| settings.transition(trainer, size + specials) - specials;
                let (counts, mut stats) = words.read(store)?;
                let last_transition = sizes.last().map_or(0, transition);
                let subwords = bpe::train(trainer, counts, last_transition, progress)?;
                let reached = subwords.symbols.len();
                stats.early_transition = (reached < last_transition).then_some(reached + specials);
                let second = trainer.for_superwords().expect("the spec was checked");
                for sizes in sizes.chunk_by(|a, b| transition(a) == transition(b)) {
                    let (counts, own) = phrases.read(store)?;
                    stats.thinning = stats.thinning.max(own.thinning);
                    let largest = sizes[sizes.len() - 1];
                    let start = subwords.first(transition(&largest));
                    let merged = start.with_superwords(
                        &second,
                        counts,
                        settings.max_words,
                        largest,
                        progress,
                    )?;
                    second.save_sizes(&merged, sizes, &mut emit_plain)?;
                }
                Ok(stats)
            }
            Self::Parity { global_merges, window, languages } => {
                let mut stats = TableStats { thinning: 1, ..TableStats::default() };
                let read = |[training, parallel]: &[CountTable; 2]| {
                    let (training, own) = training.read(store)?;
                    stats.distinct_pre_tokens += own.distinct_pre_tokens;
                    stats.thinning = stats.thinning.max(own.thinning);
                    Ok(LanguageCounts { training, parallel: parallel.read(store)?.0 })
                };
                let counts = languages.values().map(read).collect::<Result<_>>()?;
                let largest = sizes.last().copied().unwrap_or(0);
                let order = (*global_merges, *window);
                let (merged, taken) =
                    bpe::train_with_parity(trainer, counts, order, largest, progress)?;
                stats.dominant_language = dominant(languages.keys(), &taken);
                trainer.save_sizes(&merged, &sizes, emit_plain).map(|()| stats)
            }
        }
    }
}

/// Finds a language that gave over half of the merges, and over twice an even share. It is a sign
/// that no merge could make it cheaper.
fn dominant<'a>(
    names: impl Iterator<Item = &'a String>,
    merges: &[usize],
) -> Option<(String, f64)> {
    let all: usize = merges.iter().sum();
    let (name, most) = names.zip(merges).max_by_key(|(_, merges)| **merges)?;
    let share = *most as f64 / all as f64;
    (share > f64::max(0.5, 2.0 / merges.len() as f64)).then(|| (name.clone(), share))
}

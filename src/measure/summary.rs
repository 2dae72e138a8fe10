//! Turns the tallies of an evaluation into rows of metrics.

use std::cell::LazyCell;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::groups::GroupTallies;
use super::metrics::{Figures, GroupMean, Metrics, gini};
use super::ratio::ratio;
use super::tally::Tally;
use super::untrained::Untrained;
use super::word_lists::{GoldWord, Stimulus, alignment, cognitive_score};
use crate::error::{Error, Result};
use crate::name::Name;
use crate::tokenizer::{EncodeOptions, Tokenizer, Vocabulary, loss_warning};

const MAX_GROUPS_IN_MESSAGE: usize = 20;

/// Holds the findings about a tokenizer that can be made only while it is loaded.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Notes {
    pub speed_warning: Option<String>,
    pub loss_causes: String,
    pub digit_consistency: Option<f64>,
    /// Lists the ids that no text encodes to. It is `None` if they were not searched for.
    pub unreachable: Option<Vec<u32>>,
}

/// A tokenizer that has been measured. It is loaded again only for a word list, since that is slow.
pub struct Measured {
    pub json: Vec<u8>,
    pub vocabulary: Vocabulary,
    pub notes: Notes,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    pub metrics: Vec<Metrics>,
    pub unused: Vec<Unused>,
    pub untrained: Vec<Untrained>,
    pub warnings: Vec<String>,
}

/// The tokens, special ones aside, that the text never needed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Unused {
    pub tokenizer: Name,
    pub count: u64,
    /// The first `list_unused` of them, by id.
    pub tokens: Vec<UnusedToken>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UnusedToken {
    pub id: u32,
    /// The token as the tokenizer's file spells it.
    pub token: String,
}

/// Describes what was measured, and holds the word lists to score against.
pub struct Evaluation<'a> {
    pub job: &'a Name,
    /// It is `None` for a mix, in which each corpus is a group unless `group_by` is set.
    pub corpus: Option<&'a Name>,
    pub holdout: bool,
    pub tokenizers: Vec<&'a Name>,
    pub baseline: Option<&'a Name>,
    pub group_by: Option<&'a str>,
    pub reference_group: Option<&'a str>,
    pub options: EncodeOptions,
    pub list_unused: usize,
    pub gold_words: Option<Vec<GoldWord>>,
    pub stimuli: Option<Vec<Stimulus>>,
}

impl Evaluation<'_> {
    /// `loaded` gives the tokenizers in order, so that only one is in memory at a time.
    pub fn summarize(
        &self,
        mut groups: GroupTallies,
        loaded: impl Iterator<Item = Result<Measured>>,
        advance: impl Fn(),
    ) -> Result<Summary> {
        let mut pooled = vec![Tally::default(); self.tokenizers.len()];
        for tallies in groups.0.values() {
            pooled.iter_mut().zip(tallies).for_each(|(sum, tally)| sum.add(tally));
        }
        if self.group_by.is_none() && self.corpus.is_some() {
            groups.0.clear();
        }

        let mut summary = Summary::default();
        let reference = self.reference(&groups, &mut summary.warnings)?;
        for (index, measured) in loaded.enumerate() {
            let Measured { json, ref vocabulary, notes } = measured?;
            let tokenizer = LazyCell::new(|| Tokenizer::load(json));
            let tokenizer = || tokenizer.as_ref().map_err(Error::clone);
            let group_row = |(group, tallies): (&String, &Vec<Tally>)| Metrics {
                group_by: self.group_by.map(String::from),
                group: Some(group.clone()),
                token_premium: reference
                    .and_then(|base| ratio(tallies[index].tokens, base[index].tokens)),
                ..self.row(index, vocabulary, tallies)
            };
            let group_rows = groups.0.iter().map(group_row).collect_vec();
            let align = |words: &Vec<GoldWord>| alignment(tokenizer()?, self.options, words);
            let score =
                |stimuli: &Vec<Stimulus>| cognitive_score(tokenizer()?, self.options, stimuli);
            let cost = |row: &Metrics| ratio(row.figures.tokens, row.figures.documents);
            summary.metrics.push(Metrics {
                group_mean: GroupMean::of(&group_rows),
                gini: gini(group_rows.iter().filter_map(cost).collect()),
                digit_consistency: notes.digit_consistency,
                morphological_alignment: self.gold_words.as_ref().map(align).transpose()?,
                cognitive_score: self.stimuli.as_ref().map(score).transpose()?,
                ..self.row(index, vocabulary, &pooled)
            });
            summary.metrics.extend(group_rows);
            summary.unused.push(self.unused(index, vocabulary, &pooled[index]));
            if let Some(unreachable) = &notes.unreachable {
                let name = self.tokenizers[index].clone();
                let tally = &pooled[index];
                summary.untrained.push(Untrained::new(
                    name,
                    vocabulary,
                    unreachable,
                    tally,
                    self.list_unused,
                )?);
            }
            if let Tally { lossy_documents: lossy @ 1.., documents, .. } = pooled[index] {
                let name = self.tokenizers[index];
                summary.warnings.push(loss_warning(name, lossy, documents, &notes.loss_causes));
            }
            summary.warnings.extend(notes.speed_warning);
            advance();
        }
        Ok(summary)
    }

    fn row(&self, index: usize, vocabulary: &Vocabulary, tallies: &[Tally]) -> Metrics {
        let tally = &tallies[index];
        let baseline = self.tokenizers.iter().position(|name| Some(*name) == self.baseline);
        let baseline_tokens = baseline.map(|baseline| tallies[baseline].tokens);
        Metrics {
            tokenizer: self.tokenizers[index].clone(),
            corpus: self.corpus.cloned(),
            holdout: self.holdout,
            group_by: None,
            group: None,
            segmentation: self.options.segmentation,
            figures: Figures::new(tally, vocabulary),
            round_trip: ratio(tally.round_trips, tally.documents),
            lossy_documents: Some(tally.lossy_documents),
            baseline: self.baseline.cloned(),
            nsl: baseline_tokens.and_then(|base| ratio(tally.tokens, base)),
            context_gain: baseline_tokens.and_then(|base| ratio(base, tally.tokens)),
            token_premium: None,
            group_mean: None,
            gini: None,
            digit_consistency: None,
            morphological_alignment: None,
            cognitive_score: None,
            job: self.job.clone(),
        }
    }

    fn unused(&self, index: usize, vocabulary: &Vocabulary, tally: &Tally) -> Unused {
        let unused = || vocabulary.plain().filter(|(id, _)| tally.count(*id) == 0);
        let listed = unused().take(self.list_unused);
        Unused {
            tokenizer: self.tokenizers[index].clone(),
            count: unused().count() as u64,
            tokens: listed
                .map(|(id, token)| UnusedToken { id, token: token.spelling.clone() })
                .collect(),
        }
    }

    /// Returns the tallies of the group against which the token premium is measured.
    fn reference<'g>(
        &self,
        groups: &'g GroupTallies,
        warnings: &mut Vec<String>,
    ) -> Result<Option<&'g Vec<Tally>>> {
        let Some(name) = self.reference_group else { return Ok(None) };
        let reference = groups.0.get(name).ok_or_else(|| {
            let known = groups.0.keys().take(MAX_GROUPS_IN_MESSAGE).join(", ");
            let detail = format!("There is no group `{name}`. Among the groups are: {known}.");
            Error::invalid("/evaluate/reference_group", detail)
        })?;
        let documents = groups.0.values().map(|tallies| tallies[0].documents);
        let unlike = documents.filter(|count| *count != reference[0].documents).count();
        if self.holdout {
            warnings.push(
                "A holdout has other documents in each group, and a token premium means something \
                 only on parallel text. For that, evaluate in a job of its own."
                    .into(),
            );
        } else if unlike > 0 {
            warnings.push(format!(
                "{unlike} groups have more or fewer documents than `{name}`. A token premium means \
                 something only on parallel text."
            ));
        }
        Ok(Some(reference))
    }
}

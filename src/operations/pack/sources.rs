//! Encodes as much of each source as its quota needs.
//!
//! A source's tokens are known only once it is encoded. So each round encodes what the estimates
//! ask for, and the quotas are worked out again, until every pool has enough.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::encode::{Encode, Encoded};
use super::entries::Entry;
use super::survey::{MAX_SOURCES, Survey, too_many_sources};
use crate::error::{Code, Error, Result};
use crate::expression::wrong_type_warning;
use crate::measure::MISSING_GROUP;
use crate::operations::shared::Context;
use crate::pack::Split;
use crate::pack::blend::{Balance, Draw, Pool, PoolSize, Quotas, Supply, WHOLE};

/// An entry of this much text is encoded whole, which takes no longer than another round would.
const SMALL_BYTES: u64 = 8 << 20;
/// Weights that follow from sizes should not rest on estimates, so for them an entry of this much
/// text is encoded whole too.
const COUNTED_BYTES: u64 = 64 << 20;
/// However small the budget, an entry gives this many tokens to the validation split if it has
/// them.
const MIN_VALIDATION_TOKENS: u64 = 1 << 20;
/// The first round aims this much too high, and each later one by twice as much as the last.
const FIRST_MARGIN: f64 = 0.04;

#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub entry: usize,
    /// Holds the value of `by`, or nothing without that setting.
    pub label: String,
}

/// What the sources are to give.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// Holds each source's draw for each split.
    pub draws: Vec<[Draw; 2]>,
    pub weights: Vec<f64>,
    pub epoch_tokens: Vec<u64>,
}

pub struct Sources {
    /// It is run once for each round.
    pub stage: Encode,
    pools: Vec<[Pool; 2]>,
    pub encoded: Vec<Encoded>,
    /// These explain an entry that has no documents.
    field_warnings: Vec<String>,
}

impl Sources {
    /// Encodes every document, with a source for each entry.
    pub fn encode_all(mut stage: Encode, context: &mut Context) -> Result<Self> {
        let source = |(entry, Entry { name, .. }): (usize, &Entry)| Source {
            name: name.clone(),
            entry,
            label: String::new(),
        };
        stage.sources = stage.entries.iter().enumerate().map(source).collect();
        let pools = vec![Default::default(); stage.sources.len()];
        let mut sources = Self { stage, pools, encoded: Vec::new(), field_warnings: Vec::new() };
        sources.stage.plan_partitions(&[], &[]);
        sources.encode_up_to(vec![[WHOLE; 2]; sources.pools.len()], context)?;
        Ok(sources)
    }

    /// Finds the sources of a blend.
    pub fn survey(mut stage: Encode, context: &mut Context) -> Result<Self> {
        let survey = Survey {
            entries: stage.entries.clone(),
            slices: stage.slices.clone(),
            tokenizer_path: stage.tokenizer_path.clone(),
        };
        let surveyed = context.stages.run(&survey)?;
        let mut pools = Vec::new();
        let mut field_warnings = Vec::new();
        for (index, entry) in survey.entries.iter().enumerate() {
            let mut sizes = BTreeMap::<&String, [PoolSize; 2]>::new();
            let mut missing = entry.missing_fields();
            let mut wrong_types = BTreeMap::new();
            for (_, found) in
                survey.slices.iter().zip(&surveyed).filter(|(part, _)| part.entry == index)
            {
                for (label, parts) in &found.pools {
                    sizes
                        .entry(label)
                        .or_default()
                        .iter_mut()
                        .zip(parts)
                        .for_each(|(sum, part)| sum.add(part));
                }
                missing.merge(&found.missing_fields);
                for (field, count) in &found.wrong_types {
                    *wrong_types.entry(field.clone()).or_default() += count;
                }
            }
            field_warnings
                .extend(missing.warnings("pack", &format!("no document of `{}`", entry.name)));
            field_warnings.extend(wrong_type_warning("pack", &wrong_types));
            for (label, sizes) in sizes {
                let name = match (&entry.settings.by, survey.entries.len()) {
                    (None, _) => entry.name.clone(),
                    (_, 1) => context.redactor.redact(label).into(),
                    _ => format!("{}/{}", entry.name, context.redactor.redact(label)),
                };
                stage.sources.push(Source { name, entry: index, label: label.clone() });
                pools.push(sizes.map(|size| Pool { size, ..Pool::default() }));
            }
        }
        context.warn_all(field_warnings.clone());
        let sources = Self { stage, pools, encoded: Vec::new(), field_warnings };
        sources.check_entries().map(|()| sources)
    }

    fn check_entries(&self) -> Result<()> {
        if self.pools.len() > MAX_SOURCES {
            return Err(too_many_sources());
        }
        for (index, Entry { name, .. }) in self.stage.entries.iter().enumerate() {
            let own = self
                .stage
                .sources
                .iter()
                .zip(&self.pools)
                .filter(|(source, _)| source.entry == index);
            let has = |split: Split| {
                own.clone().any(|(_, pools)| pools[split as usize].size.documents > 0)
            };
            let is_undivided = own.clone().all(|(source, _)| source.label == MISSING_GROUP);
            let cause = match (has(Split::Train), has(Split::Validation)) {
                (true, _) if is_undivided => {
                    let detail = format!("`by` is NULL for every document of `{name}`.");
                    let detail = [&detail].into_iter().chain(&self.field_warnings).join(" ");
                    return Err(Error::invalid("/pack", detail));
                }
                (true, _) => continue,
                (_, true) => "All fell in the validation split: lower `pack.validation_fraction`.",
                _ => "It is empty, or `where` and `repeat` leave nothing.",
            };
            let detail = format!("`{name}` has no document to train on. {cause}");
            let detail = [&detail].into_iter().chain(&self.field_warnings).join(" ");
            return Err(Code::NoDocuments.error(detail).at("/pack"));
        }
        Ok(())
    }

    /// Encodes until every source of a blend can give its quota.
    pub fn draw(&mut self, context: &mut Context) -> Result<Plan> {
        let mut margin = FIRST_MARGIN;
        loop {
            let supplies = self.supplies();
            let quotas = Quotas::new(&supplies, self.stage.spec.balance, self.stage.spec.tokens);
            let short = self.short_sources(&supplies, &quotas);
            let wanted = (0..supplies.len()).map(|index| self.wanted(index, &quotas)).collect_vec();
            if self.stage.partitions.is_none() {
                let ranks = |index| self.ends_for(index, wanted[index], margin).map(|end| 0..end);
                let ranks = (0..wanted.len()).map(ranks).collect_vec();
                self.stage.plan_partitions(&self.pools, &ranks);
            }
            let end = |(index, pools): (usize, &[Pool; 2])| match short.contains(&index) {
                _ if short.is_empty() => self.ends_for(index, wanted[index], margin),
                // The job is likely to fail, and must then say exactly what these sources have.
                true => [WHOLE, pools[1].end],
                false => pools.each_ref().map(|pool| pool.end),
            };
            let ends = self.pools.iter().enumerate().map(end).collect_vec();
            if !ends.iter().flatten().eq(self.pools.iter().flatten().map(|pool| &pool.end)) {
                self.encode_up_to(ends, context)?;
                margin *= 2.0;
            } else if short.is_empty() {
                let draw = |(tokens, ends): ([u64; 2], [u64; 2])| {
                    [0, 1].map(|split| Draw { tokens: tokens[split], end: ends[split] })
                };
                return Ok(Plan {
                    draws: wanted.into_iter().zip(ends).map(draw).collect(),
                    weights: quotas.weights,
                    epoch_tokens: supplies.iter().map(|supply| supply.epoch_tokens).collect(),
                });
            } else {
                return Err(self.shortfall(&short, &supplies, &quotas));
            }
        }
    }

    fn entry_of(&self, source: usize) -> &Entry {
        &self.stage.entries[self.stage.sources[source].entry]
    }

    /// Counts the tokens that each document gets beside those of its text.
    fn added_tokens(&self) -> u64 {
        1 + u64::from(self.stage.spec.bos_token.is_some())
    }

    fn supplies(&self) -> Vec<Supply> {
        let supply = |(source, [train, _]): (&Source, &[Pool; 2])| {
            let settings = &self.stage.entries[source.entry].settings;
            Supply {
                epoch_tokens: train.tokens(self.added_tokens()),
                max_epochs: settings.max_epochs.unwrap_or(1.0),
                weight: settings.weight.map(|weight| (source.entry, weight)),
            }
        };
        self.stage.sources.iter().zip(&self.pools).map(supply).collect()
    }

    fn short_sources(&self, supplies: &[Supply], quotas: &Quotas) -> Vec<usize> {
        let is_short = |(supply, quota): (&Supply, &u64)| *quota > supply.max_tokens();
        supplies.iter().zip(&quotas.tokens).positions(is_short).collect()
    }

    /// Returns the tokens that a source is to give to each split. The validation split grows with
    /// the budget, so that a small draw from a large corpus stays cheap.
    fn wanted(&self, source: usize, quotas: &Quotas) -> [u64; 2] {
        let train = quotas.tokens[source];
        if train >= self.pools[source][0].tokens(self.added_tokens()) {
            return [train, u64::MAX];
        }
        let fraction = self.stage.spec.validation_fraction;
        let entry = self.stage.sources[source].entry;
        let siblings =
            self.stage.sources.iter().filter(|other| other.entry == entry).count() as u64;
        let in_proportion = (train as f64 * fraction / (1.0 - fraction)) as u64;
        [train, in_proportion.max(MIN_VALIDATION_TOKENS / siblings)]
    }

    fn ends_for(&self, source: usize, wanted: [u64; 2], margin: f64) -> [u64; 2] {
        let Entry { settings, text_bytes, .. } = self.entry_of(source);
        let goes_by_size =
            self.pools.len() > 1 && (settings.weight.is_none() || settings.by.is_some());
        let is_small = *text_bytes <= if goes_by_size { COUNTED_BYTES } else { SMALL_BYTES };
        [0, 1].map(|split| match &self.pools[source][split] {
            pool if is_small || pool.size.documents == 0 => WHOLE,
            pool => pool.end_for(wanted[split], self.added_tokens(), margin),
        })
    }

    fn encode_up_to(&mut self, ends: Vec<[u64; 2]>, context: &mut Context) -> Result<()> {
        let ranges = |(pools, ends): (&[Pool; 2], &[u64; 2])| {
            [0, 1].map(|split| pools[split].end..ends[split])
        };
        self.stage.ranks = self.pools.iter().zip(&ends).map(ranges).collect();
        for (pool, end) in self.pools.iter_mut().flatten().zip(ends.into_iter().flatten()) {
            pool.end = end;
        }
        let encoded = context.stages.run(&self.stage.with_needed_slices(&self.pools))?;
        for (source, split, tally) in encoded.iter().flat_map(|task| &task.tallies) {
            let pool = &mut self.pools[*source as usize][*split as usize];
            pool.drawn_tokens += tally.drawn_tokens;
            pool.encoded_tokens += tally.tokens;
            pool.encoded_bytes += tally.bytes;
        }
        self.encoded.extend(encoded);
        Ok(())
    }

    fn shortfall(&self, short: &[usize], supplies: &[Supply], quotas: &Quotas) -> Error {
        let describe = |index: &usize| {
            let supply = &supplies[*index];
            let quota = quotas.tokens[*index];
            format!(
                "`{}` is {} tokens short: it is to give {quota}, and has {} with `max_epochs` {}.",
                self.stage.sources[*index].name,
                quota - supply.max_tokens(),
                supply.max_tokens(),
                supply.max_epochs
            )
        };
        let more =
            short.len().checked_sub(6).map(|more| format!("{} more sources are short. ", more + 1));
        let shortfalls = match self.stage.spec.balance {
            // UniMax takes from any source what another lacks.
            Some(Balance::Unimax) => "The sources together are short. ".into(),
            _ => short.iter().take(5).map(describe).join(" ") + " " + &more.unwrap_or_default(),
        };
        let detail = format!(
            "{shortfalls}The largest budget that fits is {} tokens. Lower `pack.tokens` to that, \
             or raise `max_epochs`.",
            quotas.largest_budget
        );
        Error::invalid("/pack/tokens", detail)
    }
}

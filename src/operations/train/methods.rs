//! Counts what each way of training needs.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::TrainSpec;
use super::base::BaseFile;
use super::count::{Counted, Counting, Group};
use super::sample_check::check_sample;
use crate::corpus::{NestedSamples, Sample};
use crate::error::{Code, Error, Result, check_within};
use crate::name::Name;
use crate::operations::shared::{Context, InputRef, WeightedCorpus, draw_samples};
use crate::tokenizer::{Algorithm, CountTable, MAX_TABLE_MEMORY, Method, ParityWindow, Superword};

const MAX_LISTED_GROUPS: usize = 20;

/// Parity-aware BPE: each merge comes from the language that is then compressed worst.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Parity {
    /// The field that holds a document's language, in both corpora.
    #[serde(default = "language")]
    pub group_by: String,
    /// A corpus with the same text in each language.
    pub dev_corpus: Name,
    /// This many merges are first taken from all languages together, as in ordinary BPE.
    #[serde(default)]
    pub global_merges: usize,
    #[serde(default)]
    pub window: Option<ParityWindow>,
}

fn language() -> String {
    "language".into()
}

/// What was counted of one sample.
pub struct Prepared {
    pub counted: Counted,
    pub method: Method,
    /// It is the size of the sample for SuperBPE's second phase.
    pub superword_bytes: Option<u64>,
}

impl TrainSpec {
    /// An error's pointer is relative to the settings.
    pub(super) fn resolve_method(&mut self) -> Result<()> {
        let trainer = self.trainer();
        let size = self.vocab_size();
        let name = match (&self.superword, &self.parity) {
            (None, None) => return Ok(()),
            (Some(_), Some(_)) => {
                return Err(Error::invalid(
                    "/parity",
                    "Give `superword` or `parity`, and not both.",
                ));
            }
            (Some(_), None) => "superword",
            (None, Some(_)) => "parity",
        };
        if self.algorithm != Algorithm::Bpe || self.base.is_some() {
            let detail = format!("`{name}` is only for the algorithm `bpe`, without a `base`.");
            return Err(Error::invalid(format!("/{name}"), detail));
        }
        if let Some(settings) = &mut self.superword {
            if trainer.for_superwords().is_none() {
                let detail =
                    "`superword` needs the pre-tokenizer `gpt2`, `gpt4`, `o200k` or `punct`.";
                return Err(Error::invalid("/pre_tokenizer", detail));
            }
            let from_size = *settings.from_size.insert(settings.transition(&trainer, size));
            check_within("from_size", from_size, trainer.min_vocab_size()..=size - 1)
                .and(check_within("max_words", settings.max_words, 1..=64))
                .and(check_within("sample_bytes", settings.sample_bytes, 1..))
                .map_err(|error| error.within("/superword"))?;
        }
        if let Some(parity) = &self.parity {
            let merges = size.saturating_sub(trainer.min_vocab_size());
            check_within("global_merges", parity.global_merges, 0..=merges.saturating_sub(1))
                .map_err(|error| error.within("/parity"))?;
        }
        if let Some(window) = self.parity.as_ref().and_then(|parity| parity.window) {
            check_within("size", window.size, 1..=1_000_000)
                .and(check_within("alpha", window.alpha, 1.0..=1000.0))
                .map_err(|error| error.within("/parity/window"))?;
        }
        Ok(())
    }

    /// Counts each of the `samples`, which were drawn for `sizes`, and copies the holdout `copied`.
    pub(in crate::operations) fn prepare(
        &self,
        context: &mut Context,
        base: Option<BaseFile>,
        sources: &[WeightedCorpus],
        (samples, sizes): (&NestedSamples, &[u64]),
        copied: Option<Sample>,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Prepared>> {
        let group_by = self.parity.as_ref().map(|parity| parity.group_by.clone());
        let counting = Counting { trainer: self.trainer(), base, group_by, copied };
        let all = counting.run(&mut context.stages, sources, samples)?;
        for (index, counted) in all.iter().enumerate() {
            warnings.extend(check_sample(counted, sources, sizes.get(index).copied())?);
        }
        let memory = context.environment.memory;
        let table = |counted: &Counted| CountTable {
            runs: counted.all_runs(),
            thinning: self.thinning,
            memory,
        };
        let mut methods = Vec::new();
        if let Some(settings) = self.superword {
            for (counted, phrases) in
                all.iter().zip(self.count_phrases(context, sources, sizes, settings)?)
            {
                let method =
                    Method::Superword { settings, words: table(counted), phrases: table(&phrases) };
                methods.push((method, Some(phrases.total_bytes())));
            }
        } else if let Some(parity) = &self.parity {
            let corpus = context.corpus_named(&parity.dev_corpus)?;
            let parallel = [WeightedCorpus::alone(parity.dev_corpus.clone(), corpus)];
            let whole = NestedSamples::whole(1, 0.0, 0);
            let counting = Counting { copied: None, ..counting };
            let parallel = counting.run(&mut context.stages, &parallel, &whole)?.remove(0);
            for counted in &all {
                warnings.extend(parity.check_groups(counted, &parallel)?);
                methods.push((parity.method(counted, &parallel, table(counted)), None));
            }
        } else {
            methods.extend(all.iter().map(|counted| (Method::Plain(table(counted)), None)));
        }
        let prepared =
            |(counted, (method, superword_bytes))| Prepared { counted, method, superword_bytes };
        Ok(all.into_iter().zip(methods).map(prepared).collect())
    }

    /// Under one seed, each of these samples lies within the training sample that it goes with.
    fn count_phrases(
        &self,
        context: &mut Context,
        sources: &[WeightedCorpus],
        sizes: &[u64],
        settings: Superword,
    ) -> Result<Vec<Counted>> {
        let limit = settings.sample_bytes;
        let sizes = sizes.iter().map(|size| limit.min(*size)).pad_using(1, |_| limit).collect_vec();
        let samples = draw_samples(&mut context.stages, sources, &sizes, self.holdout, self.seed)?;
        let trainer = self.trainer().for_superwords().expect("the spec was checked");
        let counting = Counting { trainer, base: None, group_by: None, copied: None };
        let counted = counting.run(&mut context.stages, sources, &samples)?;
        if counted[counted.len() - 1].total_bytes() == 0 {
            return Err(Code::NoDocuments.error(format!(
                "The sample for `superword` has no text, since its first document does not fit in \
                 {limit} bytes. Raise `superword.sample_bytes`, or upload shorter documents."
            )));
        }
        Ok(counted)
    }
}

fn listed<'a>(groups: impl Iterator<Item = &'a String>) -> String {
    let mut names = groups.map(|group| format!("`{group}`")).collect_vec();
    if names.len() > MAX_LISTED_GROUPS {
        let more = names.split_off(MAX_LISTED_GROUPS).len();
        names.push(format!("and {more} more"));
    }
    names.join(", ")
}

impl Parity {
    /// `operation` is the pointer to the settings that hold these.
    pub fn input(&self, operation: &str) -> InputRef {
        InputRef::corpus(&self.dev_corpus, format!("{operation}/parity/dev_corpus"))
    }

    /// Fails if there is nothing to balance, and warns of the languages that cannot be.
    fn check_groups(&self, training: &Counted, parallel: &Counted) -> Result<Vec<String>> {
        let Self { group_by, dev_corpus, .. } = self;
        let (shared, unmeasured): (Vec<_>, Vec<_>) =
            training.groups.keys().partition(|group| parallel.groups.contains_key(*group));
        if shared.len() < 2 {
            return Err(Code::InvalidRequest.error(format!(
                "`parity` needs two values of the field `{group_by}` that both corpora have. The \
                 training text has {}, and `{dev_corpus}` has {}. Name the right field in \
                 `parity.group_by`.",
                listed(training.groups.keys()),
                listed(parallel.groups.keys())
            )));
        }
        let untrained =
            listed(parallel.groups.keys().filter(|it| !training.groups.contains_key(*it)));
        let mut warnings = Vec::new();
        if !unmeasured.is_empty() {
            warnings.push(format!(
                "`{dev_corpus}` has no text in {}, so those gave no merge after the global ones.",
                listed(unmeasured.into_iter())
            ));
        }
        if !untrained.is_empty() {
            warnings.push(format!(
                "There is no training text in {untrained}, which `{dev_corpus}` has."
            ));
        }
        if !shared.iter().map(|group| parallel.groups[*group].documents).all_equal() {
            warnings.push(format!(
                "The languages of `{dev_corpus}` differ in their number of documents. Unless they \
                 say the same, the one with the most text gets too many merges."
            ));
        }
        Ok(warnings)
    }

    /// The languages share the memory of `whole`, which is the table of them all.
    fn method(&self, training: &Counted, parallel: &Counted, whole: CountTable) -> Method {
        let copies = if self.global_merges > 0 { 2.0 } else { 1.0 };
        let per_byte =
            whole.memory.min(MAX_TABLE_MEMORY) as f64 / copies / whole.run_bytes() as f64;
        let tables = |name: &String| {
            let runs = |groups: &BTreeMap<String, Group>| {
                groups.get(name).map_or(Vec::new(), |group| group.runs.clone())
            };
            let own = CountTable { runs: runs(&training.groups), ..whole };
            let memory = (per_byte * own.run_bytes() as f64) as u64;
            let measured = CountTable { runs: runs(&parallel.groups), thinning: None, ..whole };
            (name.clone(), [CountTable { memory, ..own }, measured])
        };
        let languages = training.groups.keys().map(tables).collect();
        Method::Parity { global_merges: self.global_merges, window: self.window, languages }
    }
}

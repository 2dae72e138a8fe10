//! Counts what each step did.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ShardLoss;
use crate::clean::Step;
use crate::clean::dedup::Clusters;
use crate::clean::repetition::{RepeatedText, keep_most_repeated};
use crate::clean::steps::Sample;
use crate::corpus::Concatenation;
use crate::error::excerpt;
use crate::name::Name;

const MAX_UNMASKED_FIELDS: usize = 20;
const MAX_FIELD_CHARS: usize = 100;

/// What one step did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StepTally {
    /// The step's name. A step that is listed again has its count after it, as in `length_2`.
    pub step: String,
    pub removed: u64,
    pub changed: u64,
    /// How many bytes of text `line_dedup` or `substring_dedup` deleted, those of the documents that
    /// it left blank included.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub bytes_deleted: u64,
    /// The ten most repeated of the lines or passages that it deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub most_repeated: Vec<RepeatedText>,
    /// How many documents were removed for each reason.
    pub reasons: BTreeMap<String, u64>,
    /// How many documents' metadata the step changed, not counting flags.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub annotated: u64,
    /// With `when`, how many documents passed untouched.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub skipped: u64,
    /// How many documents `extract` left as they were, because they are not HTML.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub not_html: u64,
    /// How many documents `semantic_dedup` took for duplicates with its default model, although they
    /// are mostly in another script than Latin.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub not_latin: u64,
    /// With `flag`, how many documents were kept that would have been removed.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub flagged: u64,
    /// How many documents were flagged for each reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub flag_reasons: BTreeMap<String, u64>,
    /// The fields in which an expression met a value of the wrong type and took it for NULL, each
    /// with its number of documents.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub wrong_types: BTreeMap<String, u64>,
    /// The 200 largest groups that the step ranked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<GroupTally>,
    /// The clusters of a step that deduplicates. Each is a kept document with its removed
    /// duplicates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clusters: Option<Clusters>,
    /// The metadata fields in which `pii` left personal data, each with its number of documents.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unmasked_fields: BTreeMap<String, u64>,
}

impl StepTally {
    /// Returns an empty tally for each step.
    pub fn for_steps(steps: &[Step]) -> Vec<Self> {
        let tally = |step| Self { step, ..Self::default() };
        Step::ledger_names(steps).into_iter().map(tally).collect()
    }

    /// Returns whether the step removed documents only to meet a quota, as `sample` and `quantile`
    /// do.
    pub(super) fn removed_a_quota(&self) -> bool {
        self.reasons.keys().all(|reason| reason == Sample::REASON || reason.ends_with("_cutoff"))
    }

    pub fn add(&mut self, other: &Self) {
        self.removed += other.removed;
        self.changed += other.changed;
        self.bytes_deleted += other.bytes_deleted;
        keep_most_repeated(&mut self.most_repeated, &other.most_repeated);
        self.annotated += other.annotated;
        self.skipped += other.skipped;
        self.not_html += other.not_html;
        self.not_latin += other.not_latin;
        self.flagged += other.flagged;
        add_counts(&mut self.reasons, &other.reasons);
        add_counts(&mut self.flag_reasons, &other.flag_reasons);
        add_counts(&mut self.wrong_types, &other.wrong_types);
        for (field, count) in &other.unmasked_fields {
            self.count_unmasked(field, *count);
        }
    }

    /// Keeps the first names in byte order, so that the order of the documents does not matter.
    pub fn count_unmasked(&mut self, field: &str, documents: u64) {
        *self.unmasked_fields.entry(excerpt(field, MAX_FIELD_CHARS)).or_default() += documents;
        if self.unmasked_fields.len() > MAX_UNMASKED_FIELDS {
            self.unmasked_fields.pop_last();
        }
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

fn add_counts(sums: &mut BTreeMap<String, u64>, counts: &BTreeMap<String, u64>) {
    for (key, count) in counts {
        *sums.entry(key.clone()).or_default() += count;
    }
}

/// What `quantile` or `sample` kept of the documents that have one value of `by`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GroupTally {
    /// Null without `by`, and for the documents that lack the field.
    pub value: Option<String>,
    /// How many documents were ranked.
    pub documents: u64,
    pub kept: u64,
    /// For `quantile`, the value of the last document that was kept.
    pub cutoff: Option<f64>,
}

/// What became of the documents of one of a job's `corpora`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SourceTally {
    pub source_corpus: Name,
    pub documents_in: u64,
    pub documents_out: u64,
    /// How many of them each step removed.
    pub removed: BTreeMap<String, u64>,
}

impl SourceTally {
    /// Returns nothing for a job with one `corpus`.
    pub fn for_input(
        input: &Concatenation,
        steps: &[StepTally],
        losses: &[ShardLoss],
    ) -> Vec<Self> {
        if !input.is_labelled {
            return Vec::new();
        }
        let origins = &input.origins.0;
        let ends = origins.iter().skip(1).map(|(_, start)| *start).chain([input.corpus.end()]);
        let whole = |((name, start), end): (&(Name, u64), u64)| Self {
            source_corpus: name.clone(),
            documents_in: end - start,
            documents_out: end - start,
            removed: BTreeMap::new(),
        };
        let mut sources: Vec<_> = origins.iter().zip(ends).map(whole).collect();
        for loss in losses {
            let source = &mut sources[input.origins.index_of(loss.start)];
            source.documents_out -= loss.removed;
            *source.removed.entry(steps[loss.step].step.clone()).or_default() += loss.removed;
        }
        sources
    }
}

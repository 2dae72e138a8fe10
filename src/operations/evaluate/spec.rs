//! The settings and the result of `evaluate`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::measure::{CognitiveSpec, Metrics, MorphologySpec, Untrained, Unused};
use crate::name::Name;
use crate::tokenizer::{EncodeOptions, Segmentation};

const MAX_TOKENIZERS: usize = 32;
const MAX_UNUSED_TOKENS: usize = 1_000_000;

/// Measures tokenizers on the corpus.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluateSpec {
    /// Tokenizers to measure beside the job's own.
    pub tokenizers: Vec<Name>,
    /// The tokenizer against which NSL is computed. It is measured too.
    pub baseline: Option<Name>,
    /// A metadata field, with dots for nested fields. Each of its values gets a row.
    pub group_by: Option<String>,
    /// How every tokenizer cuts its pre-tokens.
    pub segmentation: Segmentation,
    /// On parallel text, the group against which the others' token premium is computed.
    pub reference_group: Option<String>,
    /// Words with gold morphemes, for the morphological alignment.
    pub morphology: Option<MorphologySpec>,
    /// A lexical decision task, for the cognitive score.
    pub cognitive: Option<CognitiveSpec>,
    /// How many of each tokenizer's unused tokens to list, and of each kind of untrained ones.
    pub list_unused: usize,
}

impl Default for EvaluateSpec {
    fn default() -> Self {
        Self {
            tokenizers: Vec::new(),
            baseline: None,
            group_by: None,
            segmentation: Segmentation::default(),
            reference_group: None,
            morphology: None,
            cognitive: None,
            list_unused: 20,
        }
    }
}

impl EvaluateSpec {
    pub(super) fn check_settings(&self) -> Result<()> {
        // The job's own tokenizer and the baseline have lists too.
        let max_unused = MAX_UNUSED_TOKENS / (self.tokenizers.len() + 2);
        if self.tokenizers.len() > MAX_TOKENIZERS {
            let detail = format!("List at most {MAX_TOKENIZERS} tokenizers in one job.");
            Err(Error::invalid("/evaluate/tokenizers", detail))
        } else if self.list_unused > max_unused {
            let detail =
                format!("For this many tokenizers, `list_unused` may be at most {max_unused}.");
            Err(Error::invalid("/evaluate/list_unused", detail))
        } else if self.reference_group.is_some() && self.group_by.is_none() {
            let detail =
                "`reference_group` needs `group_by`: the metadata field that holds the language.";
            Err(Error::invalid("/evaluate/group_by", detail))
        } else {
            Ok(())
        }
    }

    pub(super) fn options(&self) -> EncodeOptions {
        EncodeOptions { segmentation: self.segmentation, ..EncodeOptions::default() }
    }
}

/// What `evaluate` measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EvaluateResult {
    /// For each tokenizer, a row for the whole corpus and then one for each group.
    pub metrics: Vec<Metrics>,
    pub unused: Vec<Unused>,
    #[serde(default)]
    pub untrained: Vec<Untrained>,
    pub seconds: f64,
}

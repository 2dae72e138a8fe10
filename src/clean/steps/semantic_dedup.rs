//! Removes documents that mean the same as a kept one. `clean::semantic` has the method.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::dedup::Keep;
use crate::clean::{Against, FieldName, Settings, Share};
use crate::error::{Error, Result};
use crate::expression::Expression;
use crate::models::ModelInfo;
use crate::name::Name;

/// Removes a document whose embedding is close to a kept one's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SemanticDedup {
    /// A document is removed if the cosine of the two embeddings is at least this.
    pub threshold: Share,
    /// A sentence transformer or a model2vec model. By default, all-MiniLM-L6-v2.
    pub model: Option<Name>,
    pub keep: Keep,
    /// Also remove what is close to a document of these other corpora. They are not changed.
    pub against: Option<Against>,
    /// Each kept document gets the size of its cluster in this field.
    pub count_field: Option<FieldName>,
}

impl Default for SemanticDedup {
    fn default() -> Self {
        Self {
            threshold: Share(0.9),
            model: None,
            keep: Keep::default(),
            against: None,
            count_field: None,
        }
    }
}

impl Settings for SemanticDedup {
    fn check(&self) -> Result<()> {
        if self.threshold.0 < 0.5 {
            let detail = "`threshold` must be from 0.5 to 1. It is a cosine, and not a distance, \
                          and is usually 0.9 to 0.99.";
            return Err(Error::invalid("/threshold", detail));
        }
        Ok(())
    }

    fn needs_whole_corpus(&self) -> bool {
        true
    }

    fn expressions(&self) -> Vec<&Expression> {
        Vec::from_iter(self.keep.expression())
    }

    fn model(&self) -> Option<&Name> {
        self.model.as_ref()
    }

    fn check_model(&self, info: &ModelInfo) -> Result<()> {
        let detail = "The model is a classifier. Give a sentence transformer or a model2vec model.";
        info.dimensions.map(drop).ok_or_else(|| Error::invalid("/model", detail))
    }

    fn against(&self) -> Option<&Against> {
        self.against.as_ref()
    }
}

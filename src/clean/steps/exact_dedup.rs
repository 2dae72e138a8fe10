//! Removes documents whose text is byte for byte that of a kept one. `clean::dedup` has the method.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::dedup::Keep;
use crate::clean::{Against, FieldName, Settings};
use crate::expression::Expression;

/// Keeps one copy of each text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExactDedup {
    /// Also remove the documents that these other corpora hold. They are not changed.
    pub against: Option<Against>,
    pub keep: Keep,
    /// Each kept document gets its number of copies, itself included, in this field.
    pub count_field: Option<FieldName>,
}

impl Settings for ExactDedup {
    fn needs_whole_corpus(&self) -> bool {
        true
    }

    fn expressions(&self) -> Vec<&Expression> {
        Vec::from_iter(self.keep.expression())
    }

    fn against(&self) -> Option<&Against> {
        self.against.as_ref()
    }
}

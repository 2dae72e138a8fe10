//! Removes documents whose text is byte for byte that of a kept one. `clean::dedup` has the method.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::dedup::Keep;
use crate::clean::{Against, FieldName, Page, Settings};
use crate::expression::{Expression, FieldExpression};

/// Keeps one copy of each text, or of each value of `key`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExactDedup {
    /// Also remove the documents that these other corpora hold. They are not changed.
    pub against: Option<Against>,
    pub keep: Keep,
    /// Compare this expression's value in place of the text. A document for which it is NULL stays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<FieldExpression>,
    /// Each kept document gets its number of copies, itself included, in this field.
    pub count_field: Option<FieldName>,
}

impl ExactDedup {
    /// Returns what the page is compared by, unless its `key` is NULL.
    pub fn compared<'a>(&self, page: &Page<'a>) -> Option<Cow<'a, str>> {
        let Some(key) = &self.key else { return Some(page.text.into()) };
        Some(key.evaluate(&page.row)?.into_canonical_json().into())
    }
}

impl Settings for ExactDedup {
    fn needs_whole_corpus(&self) -> bool {
        true
    }

    fn expressions(&self) -> Vec<&Expression> {
        self.key.as_deref().into_iter().chain(self.keep.expression()).collect()
    }

    fn against(&self) -> Option<&Against> {
        self.against.as_ref()
    }
}

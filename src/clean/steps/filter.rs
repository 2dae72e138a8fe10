//! Keeps the documents for which a condition holds.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::{Judge, Rejection, Settings, StepContext, Verdict, page_by_page};
use crate::expression::Expression;

/// Keeps the documents for which an expression is true, as SQL's `WHERE` does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    #[serde(rename = "where")]
    pub condition: Expression,
}

impl Settings for Filter {
    fn expressions(&self) -> Vec<&Expression> {
        vec![&self.condition]
    }

    fn judge<'a>(&'a self, _: StepContext<'a>) -> Judge<'a> {
        page_by_page(|page| {
            Ok(match self.condition.test(&page.row) {
                Some(true) => Verdict::Keep,
                Some(false) => Verdict::Remove(Rejection::new("condition_false")),
                None => Verdict::Remove(Rejection::new("condition_null")),
            })
        })
    }
}

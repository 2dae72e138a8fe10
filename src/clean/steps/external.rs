//! Has the operator's own program judge documents. `clean::external` runs it.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::clean::{Judge, Settings, StepContext, Verdict};
use crate::error::{Code, Result, check_within};
use crate::name::Name;

/// Caps a program's distinct reasons for removal, since the step's tally has a count for each.
const MAX_REASONS: usize = 200;

/// Runs a program that the operator has registered with `--step`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct External {
    pub name: Name,
    /// The program gets these with each batch.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub settings: Map<String, Value>,
    /// How long the program may take for one batch, and to start.
    #[serde(default = "default_timeout")]
    pub timeout_seconds: u64,
}

fn default_timeout() -> u64 {
    300
}

impl Settings for External {
    fn check(&self) -> Result<()> {
        check_within("timeout_seconds", self.timeout_seconds, 1..=86_400)
    }

    fn judge<'a>(&'a self, context: StepContext<'a>) -> Judge<'a> {
        let mut reasons = HashSet::new();
        Box::new(move |pages, _| {
            let timeout = Duration::from_secs(self.timeout_seconds);
            let verdicts =
                context.models.processes(context.index)?.judge(pages, &self.settings, timeout)?;
            for verdict in &verdicts {
                if let Verdict::Remove(rejection) = verdict {
                    reasons.insert(rejection.reason.clone());
                }
            }
            if reasons.len() > MAX_REASONS {
                return Err(Code::StepFailed.error(format!(
                    "The step `{}` gave over {MAX_REASONS} different reasons. A reason names a \
                     rule, such as `too_short`.",
                    self.name
                )));
            }
            Ok(verdicts)
        })
    }
}

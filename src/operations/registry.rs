//! The list of operations. A job's spec, its result and the worker's stages all follow from it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Labels;
use super::shared::{Context, OperationSpec, StageRunner};
use crate::error::{Error, Result};
use crate::name::{Kind, Name};
use crate::stages::Worker;

macro_rules! operations {
    ($($variant:ident => $module:ident::{$spec:ident, $result:ident},)*) => {
        $(use super::$module::{$spec, $result};)*

        /// The operations, in the order in which they run.
        #[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum Operation { $($variant,)* }

        /// An input and one or more operations. They run in the order of their fields here, and an
        /// empty object means the defaults.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        #[schema(example = json!({
            "corpus": "web", "output": "run1", "clean": {}, "train": {}, "pack": {}
        }))]
        pub struct JobSpec {
            /// The input. If an unfinished job will make it, this job waits for that one. A job
            /// with a `mix` has no `corpus`.
            pub corpus: Option<Name>,
            /// In place of `corpus`, several that are read as one, in this order. Each document
            /// gains the field `source_corpus`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub corpora: Option<Vec<Name>>,
            /// If given, the corpus must have this fingerprint, after any `import`.
            pub corpus_fingerprint: Option<String>,
            /// The tokenizer for `evaluate` and `pack` when there is no `train`. The job waits for
            /// it as it does for `corpus`.
            pub tokenizer: Option<Name>,
            /// Names the corpus, tokenizer, dataset and model that are made. The default is the job's
            /// id.
            pub output: Option<Name>,
            /// The caller's own names for the job, by which `GET /v1/jobs` finds it.
            #[serde(default, skip_serializing_if = "Labels::is_empty")]
            pub labels: Labels,
            $(pub $module: Option<$spec>,)*
        }

        /// One member for each operation that has finished.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
        pub struct JobResult {
            $(#[serde(skip_serializing_if = "Option::is_none")] pub $module: Option<$result>,)*
        }

        impl Operation {
            pub const ALL: [Self; [$(Operation::$variant),*].len()] = [$(Self::$variant),*];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => stringify!($module),)* }
            }

            /// Returns the kind of resource that the operation makes under the name `output`.
            pub fn makes(self) -> Option<Kind> {
                match self { $(Self::$variant => $spec::makes(),)* }
            }

            fn stages(self) -> Vec<StageRunner> {
                match self { $(Self::$variant => $spec::stages(),)* }
            }

            pub(super) fn spec(self, job: &JobSpec) -> Option<&dyn OperationSpec> {
                match self { $(Self::$variant => Some(job.$module.as_ref()?),)* }
            }

            pub(super) fn spec_mut(self, job: &mut JobSpec) -> Option<&mut dyn OperationSpec> {
                match self { $(Self::$variant => Some(job.$module.as_mut()?),)* }
            }

            pub fn is_done(self, result: &JobResult) -> bool {
                match self { $(Self::$variant => result.$module.is_some(),)* }
            }

            /// Runs the operation, and adds its member to `result`.
            pub(super) fn run(
                self,
                job: &JobSpec,
                context: &mut Context,
                result: &mut JobResult,
            ) -> Result<()> {
                let absent = || Error::internal("The spec lacks this operation.");
                match self {
                    $(Self::$variant => {
                        let spec = job.$module.as_ref().ok_or_else(absent)?;
                        result.$module = Some(spec.run(context)?);
                    })*
                }
                Ok(())
            }
        }
    };
}

// The order here is the order in which a job runs them.
operations! {
    Import => import::{ImportSpec, ImportResult},
    TrainClassifier => train_classifier::{TrainClassifierSpec, TrainClassifierResult},
    Clean => clean::{CleanSpec, CleanResult},
    Profile => profile::{ProfileSpec, ProfileResult},
    Train => train::{TrainSpec, TrainResult},
    Evaluate => evaluate::{EvaluateSpec, EvaluateResult},
    Sweep => sweep::{SweepSpec, SweepResult},
    Pack => pack::{PackSpec, PackResult},
    Export => export::{ExportSpec, ExportResult},
}

fn all_stages() -> Vec<StageRunner> {
    Operation::ALL.into_iter().flat_map(Operation::stages).collect()
}

/// Runs whichever stage `worker` was given.
pub fn run_stage(worker: &Worker) -> Result<()> {
    StageRunner::dispatch(&all_stages(), worker)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    #[test]
    fn no_two_stages_have_one_name() {
        let repeated = super::all_stages().iter().map(|stage| stage.name).duplicates().join(", ");
        assert_eq!(repeated, "");
    }
}

//! Cleaning: steps that change or remove documents, and a ledger that accounts for every one.

mod exact_dedup;
mod ledger;
mod normalize;
mod pass;
mod step;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use ledger::{DocumentRef, Ledger, LedgerFile, LedgerFilter, Removal, StepTally};
pub use pass::{Fate, Pass, passes};
pub use step::{CorpusStep, DocumentStep, Duplicate, Keyed, Keys, Rejection, Runner, Verdict};

macro_rules! steps {
    ($($module:ident::$settings:ident,)*) => {
        $(pub use $module::$settings;)*

        /// A cleaning step and its settings, as in `{"normalize": {"form": "nfkc"}}`.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum Step { $($settings($settings),)* }

        impl Step {
            pub const NAMES: &[&str] = &[$(stringify!($module),)*];

            pub fn name(&self) -> &'static str {
                match self { $(Self::$settings(_) => stringify!($module),)* }
            }

            pub fn runner(&self) -> Runner<'_> {
                match self { $(Self::$settings(settings) => settings.runner(),)* }
            }
        }
    };
}

steps! {
    normalize::Normalize,
    exact_dedup::ExactDedup,
}

/// A named list of steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    /// What is safe for text in any language, and for code.
    #[default]
    Default,
}

impl Preset {
    pub fn steps(self) -> Vec<Step> {
        match self {
            Self::Default => {
                vec![Step::Normalize(Normalize::default()), Step::ExactDedup(ExactDedup {})]
            }
        }
    }
}

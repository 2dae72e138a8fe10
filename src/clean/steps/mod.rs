//! Each step has one file. A new one needs a `mod` line, and a line in the `steps!` list.

mod ascii;
mod c4;
mod classify;
mod decontaminate;
mod exact_dedup;
mod external;
mod extract;
mod filter;
mod fineweb;
mod gibberish;
mod gopher_quality;
mod gopher_repetition;
mod language;
mod length;
mod line_dedup;
mod near_dedup;
mod normalize;
mod pii;
mod quantile;
mod repair;
mod repeats;
mod replace;
mod sample;
mod semantic_dedup;
mod set;
mod signals;
mod substring_dedup;
mod url_filter;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::gibberish::Method;
use super::settings::WithOptions;
use super::{Settings, StepOptions};
use crate::error::{Error, Result};
use crate::expression::{Expression, MissingFields};

macro_rules! steps {
    ($($module:ident::$settings:ident,)*) => {
        $(pub use $module::$settings;)*

        /// A cleaning step and its settings, as in `{"normalize": {"form": "nfkc"}}`.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum Step {
            $(#[schema(value_type = $settings)] $settings(WithOptions<$settings>),)*
        }

        impl Step {
            pub const NAMES: &[&str] = &[$(stringify!($module),)*];

            pub fn name(&self) -> &'static str {
                match self { $(Self::$settings(_) => stringify!($module),)* }
            }

            /// Fills in the defaults that follow from other settings.
            pub fn fill_in(&mut self) {
                match self { $(Self::$settings(settings) => settings.fill_in(),)* }
            }

            pub fn settings(&self) -> &dyn Settings {
                match self { $(Self::$settings(step) => &step.settings,)* }
            }

            pub fn options(&self) -> &StepOptions {
                match self { $(Self::$settings(step) => &step.options,)* }
            }
        }
    };
}

steps! {
    repair::Repair,
    normalize::Normalize,
    ascii::Ascii,
    repeats::Repeats,
    gibberish::Gibberish,
    length::Length,
    language::Language,
    gopher_quality::GopherQuality,
    gopher_repetition::GopherRepetition,
    c4::C4,
    fineweb::Fineweb,
    pii::Pii,
    exact_dedup::ExactDedup,
    near_dedup::NearDedup,
    decontaminate::Decontaminate,
    filter::Filter,
    quantile::Quantile,
    sample::Sample,
    signals::Signals,
    set::Set,
    replace::Replace,
    extract::Extract,
    url_filter::UrlFilter,
    classify::Classify,
    external::External,
    line_dedup::LineDedup,
    substring_dedup::SubstringDedup,
    semantic_dedup::SemanticDedup,
}

impl Step {
    /// The error's pointer is relative to the step's settings.
    pub fn check(&self) -> Result<()> {
        if self.options().flag.is_some() && !self.settings().can_remove() {
            let detail = format!("This `{}` removes nothing, so it has no `flag`.", self.name());
            return Err(Error::invalid("/flag", detail));
        }
        self.settings().check()
    }

    /// Returns, for each of a job's `steps`, the fields that it reads and that no document has yet
    /// been seen to have. A flag is rightly absent when nothing is flagged, and so is left out.
    pub fn missing_fields(steps: &[Self]) -> Vec<MissingFields> {
        let of_step = |(index, step): (usize, &Self)| {
            let is_flag = |field: &str| {
                let mut flags = steps[..index].iter().flat_map(|step| &step.options().flag);
                flags.any(|flag| flag.as_str() == field)
            };
            let mut fields = step.settings().named_fields();
            fields.extend(step.options().when.iter().flat_map(Expression::fields));
            MissingFields::new(fields.into_iter().filter(|field| !is_flag(field)))
        };
        steps.iter().enumerate().map(of_step).collect()
    }

    /// Returns the name that each of a job's `steps` has in its ledger.
    pub fn ledger_names(steps: &[Self]) -> Vec<String> {
        let name = |(index, step): (usize, &Self)| match steps[..=index]
            .iter()
            .filter(|other| other.name() == step.name())
            .count()
        {
            1 => step.name().to_owned(),
            count => format!("{}_{count}", step.name()),
        };
        steps.iter().enumerate().map(name).collect()
    }

    /// Returns whether a step can have this name in a ledger.
    pub fn is_ledger_name(name: &str) -> bool {
        let is_count = |count: &str| count.parse::<u8>().is_ok_and(|count| count > 1);
        let counted = name.rsplit_once('_').filter(|(_, count)| is_count(count));
        Self::NAMES.contains(&counted.map_or(name, |(name, _)| name))
    }

    /// Returns whether the step needs all-MiniLM-L6-v2.
    pub fn needs_embedding_model(&self) -> bool {
        self.embeds() || matches!(self, Self::SemanticDedup(step) if step.model.is_none())
    }

    /// Returns whether the step is `gibberish` by embeddings.
    pub fn embeds(&self) -> bool {
        matches!(self, Self::Gibberish(step) if step.method == Method::Embedding)
    }
}

//! `profile` describes the fields of a corpus, so that thresholds can be chosen.

mod stages;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::stages::{CountValues, DescribeFields};
use super::shared::{Context, OperationSpec, StageRunner, TARGET_TASKS, into_tasks};
use crate::error::Result;
use crate::expression::{FieldExpression, MissingFields};
use crate::inspect::profile::{Column, MAX_FIELDS, Profile, Scope, Summaries};

/// Caps the groups times their fields, since the database holds the result.
const MAX_DESCRIBED_FIELDS: usize = 2000;

/// Describes each field: its types, presence, quantiles and commonest values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProfileSpec {
    /// Also describe the documents of each of this field's commonest values.
    pub by: Option<FieldExpression>,
    /// The field whose hosts are counted.
    pub url_field: FieldExpression,
}

impl Default for ProfileSpec {
    fn default() -> Self {
        Self { by: None, url_field: "url".to_owned().try_into().expect("it is a name") }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ProfileResult {
    #[serde(flatten)]
    pub whole: Profile,
    /// With `by`, the largest groups, largest first.
    pub groups: Vec<GroupProfile>,
    pub seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GroupProfile {
    /// The value of `by`. Null for the documents that lack it.
    pub value: serde_json::Value,
    #[serde(flatten)]
    pub profile: Profile,
}

impl OperationSpec for ProfileSpec {
    type Result = ProfileResult;

    fn stages() -> Vec<StageRunner> {
        vec![StageRunner::of::<CountValues>(), StageRunner::of::<DescribeFields>()]
    }

    fn run(&self, context: &mut Context) -> Result<ProfileResult> {
        let summaries = self.summarize(context, Scope::Whole { by: self.by.clone() })?;
        if summaries.fields_left_out > 0 {
            context.warn(format!(
                "`profile` describes the {MAX_FIELDS} fields that most documents have, and left \
                 out {} more.",
                summaries.fields_left_out
            ));
        }
        let whole = summaries.profile(0);
        let groups = self.describe_groups(context, &summaries, &whole)?;
        Ok(ProfileResult { whole, groups, seconds: context.seconds() })
    }
}

impl ProfileSpec {
    /// This takes a second scan, since only the first shows which groups are the largest.
    fn describe_groups(
        &self,
        context: &mut Context,
        summaries: &Summaries,
        whole: &Profile,
    ) -> Result<Vec<GroupProfile>> {
        let Some((by, groups)) = self.by.clone().zip(summaries.find(0, &Column::Group)) else {
            return Ok(Vec::new());
        };
        let largest =
            groups.commonest.iter().take(MAX_DESCRIBED_FIELDS / whole.fields.len().max(1));
        let values: Vec<_> = largest.map(|(value, _)| value.clone()).collect();
        if groups.distinct > values.len() as u64 {
            context.warn(format!(
                "`{}` has {} values, and `profile` describes the {} commonest.",
                *by,
                groups.distinct,
                values.len()
            ));
        }
        let fields = whole.fields.iter().map(|field| field.name.clone()).collect();
        let summaries =
            self.summarize(context, Scope::Groups { by, values: values.clone(), fields })?;
        let group =
            |(index, value): (usize, _)| GroupProfile { value, profile: summaries.profile(index) };
        Ok(values.iter().map(|value| value.to_json()).enumerate().map(group).collect())
    }

    fn summarize(&self, context: &mut Context, scope: Scope) -> Result<Summaries> {
        let count = CountValues {
            slices: into_tasks(&context.corpus()?, TARGET_TASKS),
            scope,
            url_field: self.url_field.clone(),
            redactor: context.redactor.clone(),
            missing_fields: self.named_fields(),
        };
        let mut counts = Vec::new();
        let mut missing = self.named_fields();
        for (file, observed) in context.stages.run(&count)? {
            counts.extend(file);
            missing.merge(&observed);
        }
        if matches!(count.scope, Scope::Whole { .. }) {
            context.warn_all(missing.warnings("profile", "no document"));
        }
        let describe = DescribeFields { counts, partitions: count.partitions() };
        let mut summaries = Summaries::default();
        context.stages.run(&describe)?.into_iter().for_each(|part| summaries.merge(part));
        Ok(summaries)
    }

    /// Many corpora have no addresses, so the default `url_field` need not exist.
    fn named_fields(&self) -> MissingFields {
        let url_field = Some(&self.url_field).filter(|field| **field != Self::default().url_field);
        MissingFields::new(self.by.iter().chain(url_field).flat_map(|field| field.fields()))
    }
}

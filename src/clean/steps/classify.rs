//! Sets a field to a model's score.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::{FieldName, Judge, Page, Settings, StepContext, Verdict};
use crate::corpus::quoted;
use crate::error::{Error, Result, excerpt};
use crate::models::fasttext::Scratch;
use crate::models::{ModelInfo, best};
use crate::name::Name;

const MAX_LISTED_LABELS: usize = 30;

/// Scores each document with a fastText or BERT model, and removes none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Classify {
    pub model: Name,
    /// The field gets this label's probability. Without one, it gets a regression's value, or else
    /// the best label, whose probability goes in `FIELD_score`.
    #[serde(default)]
    pub label: Option<String>,
    /// By default, the model's name.
    #[serde(default)]
    pub field: Option<FieldName>,
}

impl Classify {
    /// Returns the output that goes in the field, or `None` if the best label does.
    fn output(&self, info: &ModelInfo) -> Result<Option<usize>> {
        let detail = match &self.label {
            Some(label) => {
                let label = label.strip_prefix("__label__").unwrap_or(label);
                match info.labels.iter().position(|known| known == label) {
                    Some(index) => return Ok(Some(index)),
                    None => format!("has no label `{}`", excerpt(label, 60)),
                }
            }
            None if !info.is_regression => return Ok(None),
            None if info.labels.len() == 1 => return Ok(Some(0)),
            None => "gives several values, so name one in `label`".into(),
        };
        let labels = info.labels.iter().take(MAX_LISTED_LABELS).format("`, `");
        let more = if info.labels.len() > MAX_LISTED_LABELS { " and more" } else { "" };
        let detail = format!("The model `{}` {detail}. It has `{labels}`{more}.", self.model);
        Err(Error::invalid("/label", detail))
    }

    fn field(&self) -> &str {
        self.field.as_ref().map_or(self.model.as_str(), FieldName::as_str)
    }
}

impl Settings for Classify {
    fn check(&self) -> Result<()> {
        FieldName::check(self.field())
            .map_err(|why| Error::invalid("/field", format!("Give `field`: {why}.")))
    }

    fn can_remove(&self) -> bool {
        false
    }

    fn model(&self) -> Option<&Name> {
        Some(&self.model)
    }

    fn check_model(&self, info: &ModelInfo) -> Result<()> {
        info.check_classifies()?;
        self.output(info).map(drop)
    }

    fn judge<'a>(&'a self, context: StepContext<'a>) -> Judge<'a> {
        let mut scratch = Scratch::default();
        let score_field = format!("{}_score", self.field());
        Box::new(move |pages, _| {
            let model = context.models.model(context.index)?;
            let output = self.output(&model.info)?;
            let annotate = |(page, scores): (&Page, Vec<f32>)| {
                Verdict::annotate(page, |fields| match output {
                    Some(index) => fields.set(self.field(), format!("{:?}", scores[index])),
                    None => {
                        let index = best(&scores);
                        fields.set(self.field(), quoted(&model.info.labels[index]));
                        fields.set(&score_field, format!("{:?}", scores[index]));
                    }
                })
            };
            let texts = pages.iter().map(|page| page.text).collect_vec();
            Ok(pages.iter().zip(model.scores(&texts, &mut scratch)?).map(annotate).collect())
        })
    }
}

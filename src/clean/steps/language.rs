//! Detects each document's language.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use whatlang::Lang;

use crate::clean::rules::at_least;
use crate::clean::{DocumentStep, Page, Rejection, Share, Verdict};
use crate::corpus::quoted;
use crate::error::{Error, Result, excerpt};

/// The code for text in which no language is detected.
const UNDETERMINED: &str = "und";

/// Sets the metadata fields `language` and `language_score`, and may keep only some languages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Language {
    /// The ISO 639-3 codes to keep, such as `eng` and `cmn`. With none, all are kept.
    pub keep: Vec<String>,
    /// Documents whose language is detected with less confidence than this are removed.
    pub min_score: Share,
    /// Whether to set the two fields.
    pub annotate: bool,
}

impl Default for Language {
    fn default() -> Self {
        Self { keep: Vec::new(), min_score: Share(0.0), annotate: true }
    }
}

impl DocumentStep for Language {
    fn check_settings(&self) -> Result<()> {
        let is_known = |code: &String| {
            code == UNDETERMINED || Lang::all().iter().any(|lang| lang.code() == code)
        };
        let Some(index) = self.keep.iter().position(|code| !is_known(code)) else { return Ok(()) };
        let known = Lang::all()
            .iter()
            .map(|lang| format!("{} ({})", lang.code(), lang.eng_name()))
            .sorted()
            .join(", ");
        Err(Error::invalid(
            format!("/keep/{index}"),
            format!(
                "`{}` is not among the ISO 639-3 codes that can be told: {known}.",
                excerpt(&self.keep[index], 20)
            ),
        ))
    }

    fn apply(&self, page: &Page) -> Verdict {
        let (code, score) = page.language().map_or((UNDETERMINED, 0.0), |info| {
            (info.lang().code(), (info.confidence() * 1000.0).round() / 1000.0)
        });
        if !self.keep.is_empty() && !self.keep.iter().any(|kept| kept == code) {
            return Verdict::Remove(Rejection {
                value: Some(score),
                ..Rejection::new(format!("language_{code}"))
            });
        }
        match at_least("low_score", score, self.min_score) {
            Ok(()) if self.annotate => Verdict::annotate(page, |fields| {
                fields.set_and_keep_old("language", quoted(code));
                fields.set_and_keep_old("language_score", format!("{score:?}"));
            }),
            rules => rules.into(),
        }
    }
}

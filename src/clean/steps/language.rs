//! Detects each document's language.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use whatlang::Lang;

use crate::clean::rules::at_least;
use crate::clean::text::language_code::LanguageCode;
use crate::clean::{Judge, Page, Rejection, Settings, Share, StepContext, Verdict, page_by_page};
use crate::corpus::quoted;
use crate::error::{Error, Result, excerpt};
use crate::models::fasttext::Scratch;
use crate::models::{ModelInfo, best};
use crate::name::Name;

/// The code for text in which no language is detected.
const UNDETERMINED: &str = "und";
/// In `min_score`, this stands for the languages that are not listed.
const OTHERS: &str = "default";
const MAX_LISTED_CODES: usize = 200;

/// Sets the metadata fields `language` and `language_score`, and may keep only some languages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Language {
    /// The ISO 639-3 codes to keep, such as `eng` and `cmn`. With none, all are kept.
    pub keep: Vec<String>,
    /// Documents whose language is detected with less confidence than this are removed.
    pub min_score: MinScore,
    /// Whether to set the fields.
    pub annotate: bool,
    /// A model such as GlotLID or lid.176, in place of the built-in detector of 70 languages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Name>,
}

/// One score, or one for each language's code, with `default` for the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, try_from = "Value")]
pub enum MinScore {
    All(Share),
    ByLanguage(BTreeMap<String, Share>),
}

/// An untagged enum would hide why a score is invalid.
impl TryFrom<Value> for MinScore {
    type Error = serde_json::Error;

    fn try_from(value: Value) -> serde_json::Result<Self> {
        match value {
            Value::Object(_) => serde_json::from_value(value).map(Self::ByLanguage),
            _ => serde_json::from_value(value).map(Self::All),
        }
    }
}

impl MinScore {
    fn of(&self, code: &LanguageCode) -> Share {
        match self {
            Self::All(score) => *score,
            Self::ByLanguage(scores) => {
                let mut keys = code.spellings().chain([OTHERS]);
                keys.find_map(|key| scores.get(key)).copied().unwrap_or_default()
            }
        }
    }
}

impl Default for Language {
    fn default() -> Self {
        Self { keep: Vec::new(), min_score: MinScore::All(Share(0.0)), annotate: true, model: None }
    }
}

impl Language {
    /// Checks that the settings name only `known` codes, which `listed` spells out.
    fn check_codes(&self, known: &[LanguageCode], listed: impl Fn() -> String) -> Result<()> {
        let kept =
            self.keep.iter().enumerate().map(|(index, code)| (format!("/keep/{index}"), code));
        let scored = match &self.min_score {
            MinScore::All(_) => Vec::new(),
            MinScore::ByLanguage(scores) => scores.keys().filter(|code| *code != OTHERS).collect(),
        };
        let mut named = kept.chain(scored.into_iter().map(|code| ("/min_score".into(), code)));
        let is_known = |code: &str| {
            code == UNDETERMINED || known.iter().flat_map(LanguageCode::spellings).contains(code)
        };
        let Some((pointer, code)) = named.find(|(_, code)| !is_known(code)) else { return Ok(()) };
        let language = code.split(['_', '-']).next().unwrap_or("").to_lowercase();
        let longer = isolang::Language::from_639_1(&language).map(|it| it.to_639_3());
        let meant = Some(longer.unwrap_or(&language)).filter(|meant| is_known(meant));
        let detail = format!(
            "`{}` is not among the ISO 639-3 codes that can be told.{} They are: {}.",
            excerpt(code, 20),
            meant.map(|meant| format!(" Did you mean `{meant}`?")).unwrap_or_default(),
            listed()
        );
        Err(Error::invalid(pointer, detail))
    }

    fn verdict(&self, page: &Page, code: &LanguageCode, score: f64) -> Verdict {
        let is_kept = |spelling: &str| self.keep.iter().any(|kept| kept == spelling);
        if !self.keep.is_empty() && !code.spellings().any(is_kept) {
            return Verdict::Remove(Rejection {
                value: Some(score),
                ..Rejection::new(format!("language_{}", code.language()))
            });
        }
        match at_least("low_score", score, self.min_score.of(code)) {
            Ok(()) if self.annotate => Verdict::annotate(page, |fields| {
                fields.set_and_keep_old("language", quoted(code.language()));
                fields.set_and_keep_old("language_score", format!("{score:?}"));
                if let Some(script) = code.script() {
                    fields.set_and_keep_old("language_script", quoted(script));
                }
            }),
            rules => rules.into(),
        }
    }

    pub(super) fn apply(&self, page: &Page) -> Verdict {
        let (code, score) = page.language().map_or((UNDETERMINED, 0.0), |info| {
            (info.lang().code(), (info.confidence() * 1000.0).round() / 1000.0)
        });
        self.verdict(page, &LanguageCode::new(code), score)
    }
}

impl Settings for Language {
    fn check(&self) -> Result<()> {
        if self.model.is_some() {
            return Ok(());
        }
        let known = Lang::all().iter().map(|lang| LanguageCode::new(lang.code())).collect_vec();
        self.check_codes(&known, || {
            let listed =
                Lang::all().iter().map(|lang| format!("{} ({})", lang.code(), lang.eng_name()));
            listed.sorted().join(", ") + ". A `model` can tell more"
        })
    }

    fn model(&self) -> Option<&Name> {
        self.model.as_ref()
    }

    fn check_model(&self, info: &ModelInfo) -> Result<()> {
        info.check_classifies()?;
        let known = LanguageCode::of_labels(&info.labels).map_err(|label| {
            let detail =
                format!("The model's label `{}` is no language's code.", excerpt(label, 60));
            Error::invalid("/model", detail)
        })?;
        self.check_codes(&known, || match known.len() {
            ..=MAX_LISTED_CODES => known.iter().map(LanguageCode::language).sorted().join(", "),
            _ => "see the model's `labels`".into(),
        })
    }

    fn judge<'a>(&'a self, context: StepContext<'a>) -> Judge<'a> {
        if self.model.is_none() {
            return page_by_page(|page| Ok(self.apply(page)));
        }
        let mut scratch = Scratch::default();
        Box::new(move |pages, _| {
            let model = context.models.model(context.index)?;
            let codes = LanguageCode::of_labels(&model.info.labels).map_err(Error::internal)?;
            let judge = |(page, scores): (&Page, Vec<f32>)| {
                // A model names some language even for a text of digits.
                if !page.text.contains(char::is_alphabetic) {
                    return self.verdict(page, &LanguageCode::new(UNDETERMINED), 0.0);
                }
                let index = best(&scores);
                self.verdict(page, &codes[index], (f64::from(scores[index]) * 1e6).round() / 1e6)
            };
            let texts = pages.iter().map(|page| page.text).collect_vec();
            Ok(pages.iter().zip(model.scores(&texts, &mut scratch)?).map(judge).collect())
        })
    }
}

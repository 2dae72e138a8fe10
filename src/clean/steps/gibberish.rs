//! Removes text that is in no language. `clean::gibberish` has the classifiers.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::gibberish::{Classifier, Method};
use crate::clean::rules::Meter;
use crate::clean::{Judge, Page, Rejection, Settings, Share, StepContext, Verdict, page_by_page};
use crate::error::{Error, Result};
use crate::name::Name;

/// Lines are judged from this length on, since those of a mixed document are often short.
const MIN_LINE_CHARS: usize = 25;

/// Removes gibberish, judged by windows from all over the document.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gibberish {
    pub method: Method,
    /// A text whose score is over this is gibberish.
    pub threshold: Share,
    /// Shorter documents are kept without being judged.
    pub min_chars: u32,
    /// Remove only the gibberish lines of a document.
    pub lines: bool,
    /// With `embedding`, have it judge every document, and not only those that the n-grams leave in
    /// doubt.
    pub embed_all: bool,
    /// Two corpora to fit the classifier to.
    pub examples: Option<Examples>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = GibberishExamples)]
pub struct Examples {
    pub clean: Name,
    pub gibberish: Name,
}

impl Default for Gibberish {
    fn default() -> Self {
        Self {
            method: Method::default(),
            threshold: Share(0.5),
            min_chars: 40,
            lines: false,
            embed_all: false,
            examples: None,
        }
    }
}

impl Settings for Gibberish {
    fn check(&self) -> Result<()> {
        if self.embed_all && self.method != Method::Embedding {
            return Err(Error::invalid(
                "/embed_all",
                "`embed_all` needs `\"method\": \"embedding\"`.",
            ));
        }
        if self.examples.as_ref().is_some_and(|examples| examples.clean == examples.gibberish) {
            return Err(Error::invalid(
                "/examples/gibberish",
                "The clean and the gibberish examples must be two corpora.",
            ));
        }
        Ok(())
    }

    fn corpora(&self) -> Vec<(String, &Name)> {
        let Some(Examples { clean, gibberish }) = &self.examples else { return Vec::new() };
        vec![("/examples/clean".into(), clean), ("/examples/gibberish".into(), gibberish)]
    }

    fn judge<'a>(&'a self, context: StepContext<'a>) -> Judge<'a> {
        let classifier = self.classifier(context);
        let judge = move |text: &str| match self.lines {
            true => self.judge_lines(&classifier, text),
            false => self.judge_whole(&classifier, text),
        };
        if self.method == Method::Ngram {
            return page_by_page(move |page| judge(page.text));
        }
        // Embedding is so slow that even one shard is worth all threads.
        Box::new(move |pages, _| {
            let texts: Vec<_> = pages.iter().map(|page| page.text).collect();
            texts.into_par_iter().map(&judge).collect()
        })
    }
}

impl Gibberish {
    fn classifier<'a>(&self, StepContext { models, index, .. }: StepContext<'a>) -> Classifier<'a> {
        Classifier {
            method: self.method,
            threshold: self.threshold.0,
            embed_all: self.embed_all,
            models,
            weights: models.weights(index),
        }
    }

    /// Measures the score of a text that is long enough to judge.
    pub(super) fn measure(
        &self,
        context: StepContext,
        page: &Page,
        meter: &mut Meter,
    ) -> Result<()> {
        if let Some(score) =
            Self::score(&self.classifier(context), page.text, self.min_chars as usize)?
        {
            meter.measure("gibberish", score);
        }
        Ok(())
    }

    /// Returns the score of `text`, if it is long enough to judge.
    fn score(classifier: &Classifier, text: &str, min_chars: usize) -> Result<Option<f64>> {
        let is_long_enough = text.trim().chars().take(min_chars.max(1)).count() >= min_chars.max(1);
        is_long_enough.then(|| classifier.score(text)).transpose()
    }

    fn removal(&self, score: f64) -> Verdict {
        Verdict::Remove(Rejection::measured("gibberish", score, self.threshold.0))
    }

    fn judge_whole(&self, classifier: &Classifier, text: &str) -> Result<Verdict> {
        let score = Self::score(classifier, text, self.min_chars as usize)?;
        Ok(score
            .filter(|score| *score > self.threshold.0)
            .map_or(Verdict::Keep, |score| self.removal(score)))
    }

    fn judge_lines(&self, classifier: &Classifier, text: &str) -> Result<Verdict> {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let scores = lines
            .iter()
            .map(|line| Self::score(classifier, line, MIN_LINE_CHARS.min(self.min_chars as usize)));
        let scores = scores.collect::<Result<Vec<_>>>()?;
        let is_bad = |score: &f64| *score > self.threshold.0;
        if scores.iter().flatten().all(is_bad) {
            return self.judge_whole(classifier, text);
        }
        // A line that is too short to judge is removed only from between two removed lines.
        let mut kept = String::new();
        let mut undecided = String::new();
        let mut after_bad = false;
        for (line, score) in lines.into_iter().zip(&scores) {
            let Some(is_bad) = score.as_ref().map(is_bad) else {
                undecided.push_str(line);
                continue;
            };
            kept.extend([
                if is_bad && after_bad { "" } else { &undecided },
                if is_bad { "" } else { line },
            ]);
            undecided.clear();
            after_bad = is_bad;
        }
        Ok(Verdict::rewrite(text, kept + &undecided))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::clean::tests::{KRUTI_DEV, PROSE, assert_gives, step};

    #[test]
    fn gibberish_goes_whole_or_by_the_line() {
        assert_eq!(step(json!({"gibberish": {}}), KRUTI_DEV), Err("gibberish gibberish".into()));
        assert_eq!(
            step(json!({"gibberish": {"lines": true}}), &[KRUTI_DEV; 3].join("\n")),
            Err("gibberish gibberish".into())
        );
        let mixed = format!("{PROSE}\n{KRUTI_DEV}\nizrki\n{KRUTI_DEV}\nFinis\n{PROSE}");
        assert_gives(json!({"gibberish": {}}), &[(&mixed, &mixed), ("iz/kku", "iz/kku"), ("", "")]);
        assert_gives(
            json!({"gibberish": {"lines": true}}),
            &[(&mixed, &format!("{PROSE}\nFinis\n{PROSE}"))],
        );
        let prefaced = format!("{}\n{}", &PROSE[..300], KRUTI_DEV.repeat(40));
        assert_eq!(step(json!({"gibberish": {}}), &prefaced), Err("gibberish gibberish".into()));
    }
}

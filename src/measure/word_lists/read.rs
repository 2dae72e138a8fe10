//! Reads an annotated word list from a corpus in which each document's text is a word.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::cognitive::Stimulus;
use super::morphology::GoldWord;
use crate::corpus::{Corpus, Fields};
use crate::error::{Code, Result};
use crate::name::Name;
use crate::store::Store;

const MAX_LIST_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MorphologySpec {
    pub corpus: Name,
    /// The metadata field with the morphemes: a list, or a string such as `un @@do` or `un|do`.
    #[serde(default = "morphemes")]
    pub morphemes: String,
}

/// The settings name metadata fields, and each one's default is its own name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CognitiveSpec {
    pub corpus: Name,
    /// The field is `W`, `word`, true or 1 for a word, and `N`, `NW`, `nonword`, `non-word`, false
    /// or 0 for a non-word.
    #[serde(default = "lexicality")]
    pub lexicality: String,
    #[serde(default = "reaction_time")]
    pub reaction_time: String,
    #[serde(default = "accuracy")]
    pub accuracy: String,
}

macro_rules! own_names {
    ($($field:ident)*) => { $(fn $field() -> String { stringify!($field).into() })* };
}
own_names!(morphemes lexicality reaction_time accuracy);

/// Returns the documents that `parse` accepts, and warns that the others lack `what`.
fn read<T>(
    store: &Store,
    (name, corpus): (&Name, &Corpus),
    what: &str,
    warnings: &mut Vec<String>,
    parse: impl Fn(&str, &mut Fields) -> Option<T>,
) -> Result<Vec<T>> {
    let totals = corpus.totals();
    let mut words = Vec::new();
    if totals.text_bytes > MAX_LIST_BYTES {
        return Err(Code::TooLarge.error(format!(
            "A word list may have {} MiB of text, and `{name}` has more.",
            MAX_LIST_BYTES >> 20
        )));
    }
    corpus.scan(store, |_, documents| {
        for document in documents.iter() {
            words.extend(parse(document.text.trim(), &mut Fields::parse(document.meta)?));
        }
        Ok(())
    })?;
    match totals.documents - words.len() as u64 {
        _ if words.is_empty() => {
            let detail = format!(
                "No document of `{name}` is a word with {what}. Its `/documents` shows the fields \
                 that it has."
            );
            return Err(Code::NoDocuments.error(detail));
        }
        0 => {}
        others => warnings.push(format!(
            "{others} of the {} words of `{name}` were left out, for lack of {what}.",
            totals.documents
        )),
    }
    Ok(words)
}

impl MorphologySpec {
    pub fn read(
        &self,
        store: &Store,
        corpus: &Corpus,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<GoldWord>> {
        let what = format!("morphemes in `{}` that spell the word", self.morphemes);
        let parse =
            |word: &str, meta: &mut Fields| GoldWord::parse(word, &meta.take(&self.morphemes)?);
        read(store, (&self.corpus, corpus), &what, warnings, parse)
            .map_err(|error| error.at("/evaluate/morphology"))
    }
}

impl CognitiveSpec {
    pub fn read(
        &self,
        store: &Store,
        corpus: &Corpus,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Stimulus>> {
        let Self { lexicality, reaction_time, accuracy, .. } = self;
        let what =
            format!("numbers in `{reaction_time}` and `{accuracy}`, and W or N in `{lexicality}`");
        let parse = |text: &str, meta: &mut Fields| {
            let mut label = |field| Some(Fields::label(&meta.take(field)?)?.trim().to_lowercase());
            let is_word = match &*label(lexicality)? {
                "w" | "word" | "true" | "1" | "1.0" => true,
                "n" | "nw" | "nonword" | "non-word" | "non_word" | "false" | "0" | "0.0" => false,
                _ => return None,
            };
            let mut number =
                |field| label(field)?.parse().ok().filter(|number: &f64| number.is_finite());
            let reaction_time = number(reaction_time)?;
            let accuracy = number(accuracy)?;
            (!text.is_empty()).then(|| Stimulus {
                text: text.into(),
                is_word,
                reaction_time,
                accuracy,
            })
        };
        read(store, (&self.corpus, corpus), &what, warnings, parse)
            .map_err(|error| error.at("/evaluate/cognitive"))
    }
}

//! Turns the labels of a model that identifies languages into ISO 639-3 codes.

/// A code such as `eng`, or with its script, as in `srp_Cyrl`.
#[derive(Debug, PartialEq)]
pub struct LanguageCode(String);

impl LanguageCode {
    pub fn new(code: &str) -> Self {
        Self(code.into())
    }

    /// Converts a model's labels, or returns one that is no code.
    pub fn of_labels(labels: &[String]) -> Result<Vec<Self>, &str> {
        // A model with two-letter codes was trained on Wikipedia, and has a few codes of its own.
        let has_wikipedia_codes = labels.iter().any(|label| label.len() == 2);
        let convert = |label: &str| {
            let (language, script) = label.split_at(label.find('_').unwrap_or(label.len()));
            let language = match language {
                "als" if has_wikipedia_codes => "gsw",
                "bh" => "bho",
                "eml" => "egl",
                "sh" => "hbs",
                _ if !language.bytes().all(|byte| byte.is_ascii_lowercase()) => return None,
                _ if language.len() == 3 => language,
                _ => isolang::Language::from_639_1(language)?.to_639_3(),
            };
            Some(Self(format!("{language}{script}")))
        };
        labels.iter().map(|label| convert(label).ok_or(label.as_str())).collect()
    }

    pub fn language(&self) -> &str {
        self.0.split('_').next().unwrap_or(&self.0)
    }

    pub fn script(&self) -> Option<&str> {
        Some(self.0.split_once('_')?.1)
    }

    /// Returns the ways in which settings may name it, the most exact first.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        [&*self.0, self.language()].into_iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(labels: &str) -> Result<String, String> {
        let labels: Vec<_> = labels.split(' ').map(String::from).collect();
        let codes = LanguageCode::of_labels(&labels)?;
        Ok(itertools::join(codes.into_iter().map(|code| code.0), " "))
    }

    #[test]
    fn labels_become_iso_639_3_codes() {
        assert_eq!(codes("en gd nn ast als bh zh").unwrap(), "eng gla nno ast gsw bho zho");
        assert_eq!(codes("als_Latn srp_Cyrl").unwrap(), "als_Latn srp_Cyrl");
        assert_eq!(codes("en positive").unwrap_err(), "positive");
    }
}

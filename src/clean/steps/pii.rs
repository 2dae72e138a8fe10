//! Puts placeholders where e-mail addresses, public IP addresses and secrets were. `clean::pii`
//! finds them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::pii::Masker;
use crate::clean::{Judge, Page, Settings, StepContext, StepTally, Verdict};
use crate::corpus::{Fields, MAX_FIELD_DEPTH};
use crate::error::{Result, check_within};

const MAX_FIELDS: usize = 256;

/// Replaces personal data with a placeholder for its kind: `<EMAIL>`, `<IP_ADDRESS>` or `<SECRET>`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pii {
    pub emails: bool,
    /// Replace public IP addresses. Private ones are always left alone.
    pub ip_addresses: bool,
    /// Replace private keys, the tokens of well-known services, and passwords and keys that their
    /// name or a URL gives away.
    pub secrets: bool,
    /// The metadata fields to mask too, with dots for nested ones. `*` stands for all.
    pub fields: Vec<String>,
}

impl Default for Pii {
    fn default() -> Self {
        Self { emails: true, ip_addresses: true, secrets: true, fields: Vec::new() }
    }
}

impl Settings for Pii {
    fn check(&self) -> Result<()> {
        check_within("fields", self.fields.len(), 0..=MAX_FIELDS)
    }

    fn can_remove(&self) -> bool {
        false
    }

    fn judge<'a>(&'a self, _: StepContext<'a>) -> Judge<'a> {
        Box::new(|pages, tally| Ok(pages.iter().map(|page| self.mask(page, tally)).collect()))
    }
}

impl Pii {
    fn mask(&self, page: &Page, tally: &mut StepTally) -> Verdict {
        let masked = self.masker().mask(page.text).0;
        let text = (masked != page.text).then(|| masked.into_owned());
        let mut unmasked = Vec::new();
        let meta = self.mask_object(page.row.document.meta, "", 0, &mut unmasked);
        unmasked.iter().for_each(|field| tally.count_unmasked(field, 1));
        // A document is counted as changed wherever its personal data was.
        tally.changed += u64::from(text.is_none() && meta.is_some());
        Verdict::Edit { text, meta }
    }

    pub fn masker(&self) -> Masker {
        Masker { emails: self.emails, ip_addresses: self.ip_addresses, secrets: self.secrets }
    }

    /// Returns the object `json` if a field of it was masked. The other fields that need it go in
    /// `unmasked`. The JSON is masked as text, so that everything else stays as it was written.
    fn mask_object(
        &self,
        json: &str,
        prefix: &str,
        depth: usize,
        unmasked: &mut Vec<String>,
    ) -> Option<String> {
        if self.masker().mask(json).1 == 0 {
            return None;
        }
        let mut fields = Fields::parse(json).ok()?;
        let mut is_changed = false;
        for (key, value) in &mut fields.0 {
            let path = format!("{prefix}{key}");
            // A list is masked whole, whichever field of its items is named.
            let is_named = self.fields.iter().any(|field| match field.strip_prefix(&path) {
                Some("" | ".*") => true,
                Some(inner) if inner.starts_with('.') => value.starts_with('['),
                _ => field == "*",
            });
            let masked = match value.starts_with('{') && !is_named && depth < MAX_FIELD_DEPTH {
                true => self.mask_object(value, &format!("{path}."), depth + 1, unmasked),
                false => match self.mask_value(key, value) {
                    Some(_) if !is_named => {
                        // A name may itself be an address.
                        unmasked.push(self.masker().mask(&path).0.into());
                        None
                    }
                    masked => masked,
                },
            };
            if let Some(masked) = masked {
                *value = masked.into();
                is_changed = true;
            }
        }
        is_changed.then(|| fields.to_json())
    }

    fn mask_value(&self, key: &str, value: &str) -> Option<String> {
        // The field's name may be all that gives a secret away.
        let name = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let lead = format!("\"{name}\": ");
        match self.masker().mask(&format!("{lead}{value}")).0 {
            Cow::Owned(masked) => masked.strip_prefix(&lead).map(String::from),
            Cow::Borrowed(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn named_fields_are_masked_and_the_others_reported() {
        let meta =
            r#"{"a":{"ip":"93.184.216.34","to":["jo@example.org"]},"n":1.50,"pwd":"s3cr3t!"}"#;
        let edit = |fields: &[&str]| {
            let fields = fields.iter().map(|field| field.to_string()).collect();
            let mut unmasked = Vec::new();
            let changed = Pii { fields, ..Pii::default() }.mask_object(meta, "", 0, &mut unmasked);
            (changed, unmasked.join(" "))
        };
        assert_eq!(edit(&[]), (None, "a.ip a.to pwd".into()));
        let masked = meta.replace("jo@example.org", "<EMAIL>");
        assert_eq!(edit(&["a.to"]), (Some(masked.clone()), "a.ip pwd".into()));
        let masked = masked.replace("93.184.216.34", "<IP_ADDRESS>").replace("s3cr3t!", "<SECRET>");
        assert_eq!(edit(&["*"]), (Some(masked.clone()), String::new()));
        assert_eq!(edit(&["a", "pwd"]).0, Some(masked.clone()));
        assert_eq!(edit(&["a.*", "pwd"]).0, Some(masked));
        assert_eq!(edit(&["a.to.name"]).1, "a.ip pwd");
    }
}

//! Keeps what a job's `pii` steps replace out of everything else that the job stores or shows.

use std::borrow::Cow;
use std::cell::OnceCell;

use serde::{Deserialize, Serialize};

use super::MAX_EXCERPT_CHARS;
use crate::clean::Step;
use crate::clean::pii::Masker;
use crate::corpus::read::Skipped;
use crate::error::excerpt;

/// Far more text is masked than is quoted, since an address that is cut in half is not recognized.
const MAX_REDACTED_BYTES: usize = 32 << 10;

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_REDACTED_BYTES)]
}

/// Masks the text that a job quotes. It changes nothing for a job without `pii`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Redactor(Option<Masker>);

impl Redactor {
    /// Replaces each kind of data that any of the `steps` does, wherever that step stands.
    pub fn new(steps: &[Step]) -> Self {
        let settings = steps.iter().filter_map(|step| match step {
            Step::Pii(settings) => Some(settings.masker()),
            _ => None,
        });
        Self(settings.reduce(|a, b| Masker {
            emails: a.emails || b.emails,
            ip_addresses: a.ip_addresses || b.ip_addresses,
            secrets: a.secrets || b.secrets,
        }))
    }

    pub fn is_active(&self) -> bool {
        self.0.is_some()
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.map_or(text.into(), |pii| pii.mask(text).0)
    }

    /// Returns a function that quotes parts of `document`. Half of a key is not recognized, so a
    /// part is shown only if it reads the same in the masked document.
    pub fn quoter(&self, document: &str) -> impl Fn(&str) -> String {
        let masked = OnceCell::new();
        move |part| {
            let quote = self.redact(start_of(part));
            let shown: String = quote.chars().take(MAX_EXCERPT_CHARS).collect();
            match self.is_active() && !masked.get_or_init(|| self.redact(document)).contains(&shown)
            {
                true => "<SECRET>".into(),
                false => excerpt(&quote, MAX_EXCERPT_CHARS),
            }
        }
    }

    /// Masks the messages about a file, which may quote it.
    pub fn redact_messages(&self, skipped: &mut Skipped, warnings: &mut [String]) {
        let reasons = skipped.examples.iter_mut().map(|example| &mut example.reason);
        reasons.chain(warnings).for_each(|message| *message = self.redact(message).into());
    }

    /// Returns the start of the text to quote for a document that earlier steps have turned from
    /// `original` into `current`.
    pub fn redact_document<'a>(&self, original: &'a str, current: &'a str) -> Cow<'a, str> {
        let Some(pii) = &self.0 else { return current.into() };
        let (masked, found) = pii.mask(start_of(current));
        if std::ptr::eq(original, current) {
            return masked;
        }
        // A step such as `lowercase` leaves a key readable to people and not to the patterns.
        let (masked_original, found_in_original) = pii.mask(start_of(original));
        if found_in_original > found { masked_original } else { masked }
    }
}

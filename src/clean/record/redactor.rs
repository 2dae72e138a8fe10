//! Keeps what a job's `pii` steps replace out of everything else that the job stores or shows.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::clean::Step;
use crate::clean::pii::Masker;
use crate::corpus::read::Skipped;

/// This is far more than any quotation takes, since half of an address is not recognized.
const MAX_REDACTED_BYTES: usize = 32 << 10;

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_REDACTED_BYTES)]
}

/// It changes nothing for a job without `pii`.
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

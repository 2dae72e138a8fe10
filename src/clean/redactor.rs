//! Keeps what a job's `pii` steps replace out of everything else that the job stores or shows.

use std::borrow::Cow;

use super::Step;
use super::steps::Pii;

/// It changes nothing for a job without `pii`.
#[derive(Clone, Default)]
pub struct Redactor(Option<Pii>);

impl Redactor {
    /// Replaces each kind of data that any of the `steps` does, wherever that step stands.
    pub fn new(steps: &[Step]) -> Self {
        let settings = steps.iter().filter_map(|step| match step {
            Step::Pii(settings) => Some(settings.clone()),
            _ => None,
        });
        Self(settings.reduce(|a, b| Pii {
            emails: a.emails || b.emails,
            ip_addresses: a.ip_addresses || b.ip_addresses,
            secrets: a.secrets || b.secrets,
        }))
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.as_ref().map_or(text.into(), |pii| pii.mask(text).0)
    }

    /// Returns the text to quote for a document that earlier steps have turned from `original` into
    /// `current`. It is cut only afterwards, since half of an address or a key is not recognized.
    pub fn redact_document<'a>(&self, original: &'a str, current: &'a str) -> Cow<'a, str> {
        let Some(pii) = &self.0 else { return current.into() };
        let (masked, found) = pii.mask(current);
        if std::ptr::eq(original, current) {
            return masked;
        }
        // A step such as `lowercase` leaves a key readable to people and not to the patterns.
        let (masked_original, found_in_original) = pii.mask(original);
        if found_in_original > found { masked_original } else { masked }
    }
}

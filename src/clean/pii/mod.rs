//! Finds e-mail addresses, public IP addresses and secrets, and puts placeholders in their place.

mod context;
mod emails;
mod escapes;
mod ip_addresses;
mod named_secrets;
mod private_keys;
mod randomness;
mod tokens;
mod top_level_domains;

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Selects what is masked.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Masker {
    pub emails: bool,
    pub ip_addresses: bool,
    pub secrets: bool,
}

impl Masker {
    /// Returns the text with its placeholders, and how many were put in.
    pub fn mask(self, text: &str) -> (Cow<'_, str>, usize) {
        let found = self.find(text);
        if found.is_empty() {
            return (text.into(), 0);
        }
        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        for (range, placeholder) in &found {
            masked.extend([&text[copied..range.start], placeholder]);
            copied = range.end;
        }
        ((masked + &text[copied..]).into(), found.len())
    }

    /// Returns ranges that are in order and do not overlap, each with its placeholder.
    fn find(self, text: &str) -> Vec<(Range<usize>, &'static str)> {
        let decoded = escapes::decode_in_place(text);
        let mut secrets = Vec::new();
        if self.secrets {
            secrets.extend(private_keys::find(text, &decoded));
            secrets.extend(tokens::find(&decoded));
            secrets.extend(named_secrets::find(&decoded));
            // A password may hold what only looks like an escape.
            if let Cow::Owned(_) = decoded {
                secrets.extend(named_secrets::find(text));
            }
        }
        let secrets = merged(secrets.into_iter().map(|range| (range, "<SECRET>")).collect());
        // A password before `@host` is not an address.
        let is_free = |range: &Range<usize>| {
            let next = secrets.partition_point(|(secret, _)| secret.end <= range.start);
            secrets.get(next).is_none_or(|(secret, _)| secret.start >= range.end)
        };
        let mut found = Vec::new();
        if self.emails {
            found.extend(emails::find(&decoded).filter(is_free).map(|range| (range, "<EMAIL>")));
        }
        if self.ip_addresses {
            let addresses = ip_addresses::find(&decoded).filter(is_free);
            found.extend(addresses.map(|range| (range, "<IP_ADDRESS>")));
        }
        found.extend(secrets);
        merged(found)
    }
}

/// Sorts the ranges, and joins each to an earlier one that it overlaps.
fn merged<T>(mut found: Vec<(Range<usize>, T)>) -> Vec<(Range<usize>, T)> {
    found.sort_by_key(|(range, _)| range.start);
    found.dedup_by(|(next, _), (previous, _)| {
        let overlaps = next.start < previous.end;
        previous.end = if overlaps { previous.end.max(next.end) } else { previous.end };
        overlaps
    });
    found
}

#[cfg(test)]
mod tests;

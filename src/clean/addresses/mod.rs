//! Matches web addresses against lists of domains, of paths and of words.

mod list;
#[cfg(test)]
mod tests;

use aho_corasick::AhoCorasick;
use itertools::Itertools;
pub use list::AddressList;
use percent_encoding::percent_decode_str;
use url::Position;

use crate::corpus::parse_address;

/// An address in the form in which it is compared: in lower case, and without its scheme, user,
/// port and fragment.
#[derive(Debug, PartialEq)]
pub struct Address {
    /// The host is in Punycode, and has no dot at its end.
    host: String,
    /// The path and the query, with their escapes undone and no slash at the end.
    path: String,
}

impl Address {
    pub fn parse(address: &str) -> Option<Self> {
        let url = parse_address(address)?;
        let path = percent_decode_str(&url[Position::BeforePath..Position::AfterQuery]);
        Some(Self {
            host: url.host_str()?.trim_end_matches('.').to_ascii_lowercase(),
            path: path.decode_utf8_lossy().trim_end_matches('/').to_lowercase(),
        })
    }
}

/// Words and phrases to look for in addresses.
pub struct Words(AhoCorasick);

/// Returns the words of `text`, each between spaces.
fn spaced(text: &str) -> String {
    let words = text.split(|character: char| !character.is_alphanumeric());
    format!(" {} ", words.filter(|word| !word.is_empty()).format(" "))
}

impl Words {
    pub fn new(words: &[String]) -> Self {
        let patterns = words.iter().map(|word| spaced(&word.to_lowercase()));
        Self(AhoCorasick::new(patterns).expect("a request is far below the automaton's limits"))
    }

    /// Returns the index of a word that the address has.
    pub fn find(&self, address: &Address) -> Option<usize> {
        if self.0.patterns_len() == 0 {
            return None;
        }
        let host = url::quirks::domain_to_unicode(&address.host);
        Some(self.0.find(&spaced(&(host + &address.path)))?.pattern().as_usize())
    }
}

//! Removes documents by their address. `clean::addresses` has the matching.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::addresses::{Address, AddressList, Words};
use crate::clean::{Against, Judge, Page, Rejection, Settings, StepContext, page_by_page};
use crate::error::{Error, Result};
use crate::expression::{Expression, FieldExpression};
use crate::name::Name;

const MAX_WORDS: usize = 10_000;

/// Removes documents by the domain, the path or the words of their address.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UrlFilter {
    /// Corpora with a domain or an address on each line. The documents that match one are removed.
    pub blocklist: Option<Against>,
    /// The same, but the documents that match none are removed.
    pub allowlist: Option<Against>,
    /// A document is removed if its address has one of these as a whole word, in any letter case.
    pub words: Vec<String>,
    /// The field that holds the address.
    pub field: FieldExpression,
}

impl Default for UrlFilter {
    fn default() -> Self {
        let field = "url".to_owned().try_into().expect("it is a field's name");
        Self { blocklist: None, allowlist: None, words: Vec::new(), field }
    }
}

impl UrlFilter {
    /// Returns the list that is given, with the name of its setting.
    pub fn list(&self) -> Option<(&'static str, &Against)> {
        let blocklist = self.blocklist.as_ref().map(|list| ("blocklist", list));
        blocklist.or(self.allowlist.as_ref().map(|list| ("allowlist", list)))
    }

    fn rules(
        &self,
        page: &Page,
        list: Option<&AddressList>,
        words: &Words,
    ) -> Result<(), Rejection> {
        let is_allowlist = self.allowlist.is_some();
        let value = self.field.evaluate(&page.row);
        let Some(address) = value.and_then(|value| Address::parse(value.as_text()?)) else {
            return if is_allowlist { Err(Rejection::new("no_url")) } else { Ok(()) };
        };
        match list.and_then(|list| list.find(&address)) {
            None if is_allowlist => return Err(Rejection::new("not_allowed")),
            Some(entry) if !is_allowlist => {
                let reason = if entry.has_path { "blocked_url" } else { "blocked_domain" };
                return Err(Rejection::matched(reason, entry.text));
            }
            _ => {}
        }
        let word = words.find(&address).map(|index| &self.words[index]);
        word.map_or(Ok(()), |word| Err(Rejection::matched("blocked_word", word)))
    }
}

impl Settings for UrlFilter {
    fn check(&self) -> Result<()> {
        if self.blocklist.is_some() && self.allowlist.is_some() {
            let detail = "Give `blocklist` or `allowlist`. To apply both, list two steps.";
            return Err(Error::invalid("/allowlist", detail));
        }
        if self.list().is_none() && self.words.is_empty() {
            return Err(Error::invalid("", "Give `blocklist`, `allowlist` or `words`."));
        }
        if self.words.len() > MAX_WORDS {
            return Err(Error::invalid("/words", format!("List at most {MAX_WORDS} words.")));
        }
        match self.words.iter().position(|word| !word.contains(char::is_alphanumeric)) {
            Some(index) => {
                Err(Error::invalid(format!("/words/{index}"), "A word needs a letter or a digit."))
            }
            None => Ok(()),
        }
    }

    fn expressions(&self) -> Vec<&Expression> {
        vec![&self.field]
    }

    fn corpora(&self) -> Vec<(String, &Name)> {
        self.list().map(|(setting, list)| list.with_pointers(setting)).unwrap_or_default()
    }

    fn judge<'a>(&'a self, context: StepContext<'a>) -> Judge<'a> {
        let list = context.models.address_lists.get(&context.index);
        let words = Words::new(&self.words);
        page_by_page(move |page| Ok(self.rules(page, list, &words).into()))
    }
}

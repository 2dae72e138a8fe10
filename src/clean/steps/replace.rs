//! Replaces each match of a regular expression.

use regex::Regex;
use regex_automata::Input;
use regex_automata::hybrid::dfa::DFA;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::verdict::{grew_too_much, growth_limit};
use crate::clean::{Judge, Page, Settings, StepContext, Verdict, page_by_page};
use crate::error::{Code, Error, Result, excerpt};
use crate::expression::ascii_classes;

/// One search reads the text at most once, but the next may read most of it again. This caps how
/// often a document is read in all, which keeps the time linear.
const MAX_READINGS: usize = 256;

/// Replaces each match of `pattern` in the text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Replace {
    /// A regular expression, without look-around or backreferences.
    pub pattern: String,
    /// `$1` and `${name}` stand for a group, and `$$` for a dollar sign. By default, nothing.
    #[serde(default)]
    pub with: String,
}

impl Settings for Replace {
    fn check(&self) -> Result<()> {
        let regex = self.regex()?;
        if regex.captures_len() > 1 && self.with.contains(r"\1") {
            return Err(Error::invalid("/with", r"In `with`, a group is `${1}`, and not `\1`."));
        }
        let references = crate::clean::step::regex(r"\$\$|\$\{([^}]*)\}|\$([0-9A-Za-z_]+)");
        for found in references.captures_iter(&self.with) {
            let Some(name) = found.get(1).or(found.get(2)).map(|name| name.as_str()) else {
                continue;
            };
            let is_group = name.parse().is_ok_and(|number: usize| number < regex.captures_len())
                || regex.capture_names().any(|known| known == Some(name));
            if !is_group {
                let detail = format!(
                    "The pattern has no group `{}`. Write `$$` for a dollar sign, and `${{1}}` for \
                     a group that a letter follows.",
                    excerpt(name, 40)
                );
                return Err(Error::invalid("/with", detail));
            }
        }
        Ok(())
    }

    fn judge<'a>(&'a self, _: StepContext<'a>) -> Judge<'a> {
        let regex = self.regex();
        // The library's DFA has no word boundaries but those of ASCII.
        let dfa = ascii_classes(&self.pattern, false).ok().and_then(|pattern| {
            let config = DFA::config().skip_cache_capacity_check(true);
            DFA::builder().configure(config).build(&pattern).ok()
        });
        page_by_page(move |page| {
            self.replace(regex.as_ref().map_err(Error::clone)?, dfa.as_ref(), page)
        })
    }
}

impl Replace {
    fn regex(&self) -> Result<Regex> {
        let invalid =
            |why: String| Error::invalid("/pattern", format!("`pattern` is invalid: {why}."));
        if let Err(error) = regex_syntax::ast::parse::Parser::new().parse(&self.pattern) {
            let position = self.pattern[..error.span().start.offset].chars().count() + 1;
            return Err(invalid(format!("{} at position {position}", error.kind())));
        }
        Regex::new(&self.pattern).map_err(|error| invalid(error.to_string()))
    }

    fn replace(&self, regex: &Regex, dfa: Option<&DFA>, page: &Page) -> Result<Verdict> {
        let text = page.text;
        let mut replaced = String::new();
        let mut copied = 0;
        let mut matches = 0;
        let has_groups = self.with.contains('$');
        for found in regex.find_iter(text) {
            matches += 1;
            if matches == MAX_READINGS && dfa.is_some_and(|dfa| rereads(dfa, text)) {
                return Err(Code::TooLarge.error(format!(
                    "`replace` would read the document `{}` over {MAX_READINGS} times, since its \
                     pattern looks far past the end of each match. Bound the part that does, as in \
                     `.{{0,100}}` for `.*`.",
                    excerpt(page.id(), 200)
                )));
            }
            replaced.push_str(&text[copied..found.start()]);
            match has_groups.then(|| regex.captures_at(text, found.start())).flatten() {
                Some(groups) => groups.expand(&self.with, &mut replaced),
                None => replaced.push_str(&self.with),
            }
            copied = found.end();
            if replaced.len() > growth_limit(text.len()) {
                return Err(grew_too_much("replace", page.id()));
            }
        }
        Ok(if matches == 0 {
            Verdict::Keep
        } else {
            Verdict::rewrite(text, replaced + &text[copied..])
        })
    }
}

/// Returns whether finding every match reads `text` more than [`MAX_READINGS`] times.
fn rereads(dfa: &DFA, text: &str) -> bool {
    let mut cache = dfa.create_cache();
    let mut start = 0;
    let mut read = 0;
    while start < text.len() && read <= MAX_READINGS * text.len() {
        let before = cache.search_total_len();
        let found = dfa.try_search_fwd(&mut cache, &Input::new(text).range(start..));
        let Ok(Some(found)) = found else { return false };
        // The count begins anew when the cache is cleared.
        read += cache.search_total_len().checked_sub(before).unwrap_or(cache.search_total_len());
        start = found.offset().max(start + 1);
    }
    start < text.len()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::clean::tests::{assert_gives, try_step};

    #[test]
    fn groups_and_lines_are_replaced() {
        let share = json!({"replace": {"pattern": "(?m)^Share this:.*\\n", "with": ""}});
        assert_gives(share, &[("a\nShare this: x\nb Share this: y\n", "a\nb Share this: y\n")]);
        let swap = json!({"replace": {"pattern": r"(\w+) (?<b>\w+)", "with": "${b} $1$$"}});
        assert_gives(swap, &[("café noir", "noir café$")]);
    }

    #[test]
    fn a_pattern_that_would_take_quadratic_time_is_refused_and_an_ordinary_one_is_not() {
        let text = "A".repeat(20_000);
        let replace =
            |pattern| try_step(json!({"replace": {"pattern": pattern, "with": "b"}}), &text);
        assert!(replace(".*[^A-Z]|[A-Z]").unwrap_err().detail.contains("over 256 times"));
        assert_eq!(replace("A"), Ok(Ok("b".repeat(20_000))));
        assert_eq!(replace("(A+)+B"), Ok(Ok(text.clone())));
    }

    #[test]
    fn a_document_cannot_be_made_to_grow_without_limit() {
        let step = json!({"replace": {"pattern": "", "with": "x".repeat(1000)}});
        assert!(try_step(step, &"a".repeat(1000)).unwrap_err().detail.contains("too large"));
    }
}

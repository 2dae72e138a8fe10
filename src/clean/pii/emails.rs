//! Finds e-mail addresses in any script, and not the other things that have an `@`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::context::{QUOTES, line_after, line_around, line_before};
use super::top_level_domains::{UNSPACED, is_classic, is_known};
use crate::clean::step::regex;
use crate::clean::text::code::is_code_line;
use crate::clean::text::letters::{Letter, letter};
use crate::clean::text::script::{is_dense, is_unspaced};

/// In a script without spaces, a longer run before the `@` is a sentence that ends with the name.
const MAX_UNSPACED_NAME_CHARS: usize = 4;

static AT_SIGNS: LazyLock<Regex> = LazyLock::new(|| regex("@+|＠"));
/// Matches the version of a package, the attribute of an object, and the end of a file's name.
static NOT_A_DOMAIN: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?xi) ^(?:self|this|cls|np|jnp|torch|tf)\.
        | \.(?: png|jpe?g|gif|svg|webp|avif|ico|pdf|js|mjs|ts|css|html|json|xml|ya?ml|txt|po|zip|gz
              | service|socket|timer|target|mount|slice )$",
    )
});
static VERSION: LazyLock<Regex> = LazyLock::new(|| regex(r"^v?\d+\.[\dx]"));
static MAIL_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i)mail|contact|author|maintainer|sender|recipient|user|admin|\b(?:from|to|cc)\b|<$")
});

pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    AT_SIGNS.find_iter(text).filter_map(|at| {
        let before = line_before(text, at.start());
        let after = line_after(text, at.end());
        let name = name_at_end(before)?;
        let domain = domain_at_start(after)?;
        let candidate = Candidate {
            before: &before[..before.len() - name.len()],
            name,
            domain,
            after: &after[domain.len()..],
            line: line_around(text, at.start()),
        };
        candidate.is_address().then(|| at.start() - name.len()..at.end() + domain.len())
    })
}

/// Korean has spaces, but joins its particles to the word before.
fn joins_next_word(c: char) -> bool {
    is_unspaced(c) || is_dense(c)
}

fn is_letter(c: char, is_unspaced_script: bool) -> bool {
    !matches!(letter(c), Letter::Gap) && joins_next_word(c) == is_unspaced_script
}

fn name_at_end(text: &str) -> Option<&str> {
    if text.ends_with(joins_next_word) {
        let chars = text.char_indices().rev().take_while(|(_, c)| is_letter(*c, true));
        return chars.take(MAX_UNSPACED_NAME_CHARS).last().map(|(start, _)| &text[start..]);
    }
    let is_in_name = |c| is_letter(c, false) || "._+-".contains(c);
    let mut lead = text.trim_end_matches(is_in_name);
    // Any other apostrophe than that of `O'Neil` may open a string.
    if let Some(initial) = lead.strip_suffix(['\'', '’'])
        && let Some(earlier) = initial.strip_suffix(['o', 'O', 'd', 'D'])
        && !earlier.ends_with(char::is_alphabetic)
    {
        lead = earlier.trim_end_matches(is_in_name);
    }
    // An ellipsis may lead up to the address.
    let name = text[lead.len()..].rsplit("..").next()?.trim_start_matches(['.', '+', '-']);
    Some(name).filter(|name| name.contains(char::is_alphanumeric))
}

/// Returns the labels up to the last known ending. Without one, it returns them all.
fn domain_at_start(text: &str) -> Option<&str> {
    let mut start = 0;
    let mut known_end = None;
    let mut any_end = None;
    loop {
        let rest = &text[start..];
        let is_unspaced_script = rest.starts_with(joins_next_word);
        let length = rest.find(|c| !is_letter(c, is_unspaced_script) && c != '-');
        let label = &rest[..length.unwrap_or(rest.len())];
        if label.is_empty() || label.starts_with('-') {
            break;
        }
        let ending = match UNSPACED.iter().find(|ending| label.starts_with(**ending)) {
            Some(ending) => ending,
            None if label.starts_with("xn--") => label.trim_end_matches('-'),
            None => label.split('-').next()?,
        };
        // A capital after a domain in lower case begins the next sentence.
        let begins_sentence = known_end.is_some()
            && ending.starts_with(char::is_uppercase)
            && ending.ends_with(char::is_lowercase);
        if start > 0 && !begins_sentence {
            known_end = is_known(ending).then_some(start + ending.len()).or(known_end);
            let is_word = ending.len() > 1 && ending.bytes().all(|byte| byte.is_ascii_alphabetic());
            any_end = is_word.then_some(start + ending.len()).or(any_end);
        }
        if !rest[label.len()..].starts_with('.') {
            break;
        }
        start += label.len() + 1;
    }
    known_end.or(any_end).map(|end| &text[..end])
}

struct Candidate<'a> {
    before: &'a str,
    name: &'a str,
    domain: &'a str,
    after: &'a str,
    line: &'a str,
}

impl Candidate<'_> {
    fn is_address(&self) -> bool {
        let Self { before, name, domain, after, line } = *self;
        let ending = domain.rsplit('.').next().unwrap_or_default();
        let is_template = before.ends_with('$') || (before.ends_with('%') && name.len() == 1);
        let url_part = before.rsplit_once("://").map(|(_, user)| user);
        let is_password =
            url_part.is_some_and(|user| user.ends_with(':') && !user.contains([' ', '/']));
        // `git@host` is a login that everyone shares.
        if is_template || is_password || name == "git" || NOT_A_DOMAIN.is_match(domain) {
            return false;
        }
        if is_classic(ending) {
            return true;
        }
        if VERSION.is_match(domain) {
            return false;
        }
        // In code, an address is in a string or a comment. Anything else is a matrix product.
        let is_bare_code =
            is_code_line(line) && !before.contains(QUOTES) && !before.contains(['#', '/', '*']);
        let is_short = name.chars().count() < 3;
        let is_call = after.starts_with(['(', '[', '_']) && (is_short || !is_known(ending));
        let is_doubtful = !is_known(ending) && (is_short || name.contains(char::is_uppercase));
        MAIL_WORDS.is_match(before) || !(is_bare_code || is_call || is_doubtful)
    }
}

//! Finds the secrets that only their place gives away: after a name such as `api_key`, or in a URL.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::context::{QUOTES, line_around, line_before};
use super::randomness::{is_random, random_parts};
use crate::clean::step::regex;
use crate::clean::text::code::{is_code, is_code_line};

const MIN_KEY_CHARS: usize = 16;
const MIN_PASSWORD_CHARS: usize = 6;
const MAX_VALUE_BYTES: usize = 4096;

static NAME_ENDS: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?xi-u) (?: pass(?:word|wd|phrase)? | pwd | secret | token | key(?:_base)? | bearer
                    | auth(?:orization)? | credentials? ) \b",
    )
});
static PASSWORD_NAME: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i-u)(?:pass(?:word|wd|phrase)|pwd|(?:[_.-]|db)pass)$|(?-i:^PASS$)"));
/// Most things that are called a key are not secret, so that word needs another before it.
static KEY_NAME: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?xi-u) (?: secret | token | bearer | auth(?:orization)? | credentials? | (?-i:[A-Z]_KEY)
        | (?: api | access | secret | private | account | auth | app | application | client
            | consumer | encryption | signing | master | license | subscription | shared | service
            | session | admin ) [_.\x20-]? key(?:_base)? )$",
    )
});
static NOT_SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i-u)public|pub_|publishable|page_?token|next_?token|continuation|gpg|cache|site_?key")
});
static NOT_A_SETTER: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i-u)split|parse|strip|\.pass$"));
/// Matches what stands between a name and its value in code, configuration, commands and logs.
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?x-u) ^["'\]]{0,8}
        (?: ,?\s{1,40}["']*value["']* | :\x20&?\w{1,10}\x20 )?
        [\x20\t]{0,40} (?<sign> => | [:=]{1,9} | [,(>] | [\x20\t] ) [\x20\t]{0,40}
        (?: [bru@]? (?<quote> ["'`]{1,8} ) )?
        (?: (?i:bearer|basic|token) \x20{1,3} )?"#,
    )
});
/// Matches a value that is filled in later, or that is the code after a string's end.
static NOT_A_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x) ^[$%<\[{+,.;:)/~] | \$[{(] | \{\w*\} | \{\{ | %[s(] | :// | \.\.\. | \*\*\*
        | (?i:xxxx) | ^0x | ^\d+$ | _password$",
    )
});
static URL_PASSWORDS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#":/{2,18}[^\s:/"'`<>\\]{0,64}:{1,5}([^\s/"'`<>\\]{0,127}[^\s/"'`<>\\@])@+[\w\[]"#)
});
static NOT_A_URL_PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?xi) ^[$\[{(] | \$[{(] | \{\w*\} | ^%[s(] | ^\d+[?\#,;|)&]
        | ^(?: [x*.]+ | [a-z_-]*(?:password|secret|token|_key) | pass | passwd | pwd? | repo )$",
    )
});

pub fn find(text: &str) -> Vec<Range<usize>> {
    let is_code = LazyCell::new(|| is_code(text));
    let mut found = Vec::new();
    let mut searched = 0;
    while let Some(name) = NAME_ENDS.find_at(text, searched) {
        searched = name.end();
        let Some(assignment) = Assignment::after(text, name.end()) else { continue };
        let is_secret = assignment.is_secret(|| *is_code);
        // Searching a value that has no end would read it again for each name in it.
        if is_secret || assignment.value.len() > MAX_VALUE_BYTES / 2 {
            searched = assignment.range.end;
        }
        found.extend(is_secret.then_some(assignment.range));
    }
    let passwords = URL_PASSWORDS.captures_iter(text).filter_map(|url| url.get(1));
    let passwords = passwords.filter(|password| !NOT_A_URL_PASSWORD.is_match(password.as_str()));
    found.extend(passwords.map(|password| password.range()));
    found
}

struct Assignment<'a> {
    name: &'a str,
    is_password: bool,
    /// The name is a command's flag, or a parameter of a URL or of a connection string.
    is_parameter: bool,
    sign: &'a str,
    is_quoted: bool,
    value: &'a str,
    range: Range<usize>,
    line: &'a str,
}

impl<'a> Assignment<'a> {
    fn after(text: &'a str, name_end: usize) -> Option<Self> {
        let rest = &text[name_end..];
        if !rest.starts_with(|c| "\"'] \t\n=:,(>".contains(c)) {
            return None;
        }
        let before = line_before(text, name_end);
        let lead =
            before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_.-".contains(c));
        let name = &before[lead.len()..];
        let is_password = PASSWORD_NAME.is_match(name);
        if !(is_password || KEY_NAME.is_match(before)) || NOT_SECRET_NAME.is_match(name) {
            return None;
        }
        let separator = SEPARATOR.captures(rest)?;
        let start = name_end + separator.get_match().end();
        let quote = separator.name("quote").and_then(|quote| quote.as_str().chars().next_back());
        let is_in_url = lead.ends_with(['?', '&']);
        let ends_value = |c: char| {
            !c.is_ascii_graphic()
                || QUOTES.contains(&c)
                || c == '\\'
                || (quote.is_none() && (",;<>)]}".contains(c) || (is_in_url && c == '&')))
        };
        let candidate = &text[start..text.floor_char_boundary(start + MAX_VALUE_BYTES)];
        let whole = candidate.split(ends_value).next()?;
        let is_quoted = quote.is_some_and(|quote| candidate[whole.len()..].starts_with(quote));
        let value = if is_quoted { whole } else { whole.trim_end_matches(['.', ':']) };
        Some(Self {
            name,
            is_password,
            is_parameter: (is_in_url && rest.starts_with('='))
                || name.starts_with('-')
                || (lead.ends_with(';') && name.starts_with(char::is_uppercase)),
            sign: separator.name("sign")?.as_str(),
            is_quoted,
            value,
            range: start..start + value.len(),
            line: line_around(text, name_end),
        })
    }

    fn is_secret(&self, is_code_file: impl Fn() -> bool) -> bool {
        let value = self.value;
        let min_chars = if self.is_password { MIN_PASSWORD_CHARS } else { MIN_KEY_CHARS };
        if value.len() < min_chars || (!self.is_quoted && value.contains(['(', '[', '{'])) {
            return false;
        }
        // A call's argument is a secret only if it is a string that the call sets or sends.
        if self.sign == "(" && (!self.is_quoted || NOT_A_SETTER.is_match(self.name)) {
            return false;
        }
        let has_digit = |part: &str| part.contains(|c: char| c.is_ascii_digit());
        // No identifier looks like this, so it is a secret wherever it stands.
        let is_generated =
            random_parts(value).any(|part| part.len() >= if has_digit(part) { 12 } else { 24 });
        if is_generated
            && !value.contains("xxxxxxxx")
            && !value.starts_with("0x")
            && !value.contains("://")
            && is_random(value)
        {
            return !value.contains(['{', '<'])
                || (self.is_quoted && !NOT_A_LITERAL.is_match(value));
        }
        let is_upper_case = !self.name.contains(char::is_lowercase);
        let is_assigned = self.sign.starts_with([':', '=', '>'])
            || self.is_parameter
            || (self.is_quoted && (is_upper_case || self.sign == "("));
        let is_literal = self.is_quoted
            || self.is_parameter
            || (is_upper_case && self.line.contains(&format!("{}={value}", self.name)))
            || !(is_code_line(self.line) || is_code_file());
        is_assigned && is_literal && !NOT_A_LITERAL.is_match(value) && self.has_secret_shape()
    }

    fn has_secret_shape(&self) -> bool {
        let value = self.value;
        let has = |is_kind: fn(&u8) -> bool| value.as_bytes().iter().any(is_kind);
        let has_digit = has(u8::is_ascii_digit);
        let has_both_cases = has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
        let has_symbol =
            value[..value.len() - 1].contains(['!', '@', '#', '$', '%', '^', '&', '*']);
        let is_one_word = value.bytes().all(|byte| byte.is_ascii_alphanumeric());
        match self.is_password {
            true => has(u8::is_ascii_alphabetic) && (has_digit || has_symbol || is_random(value)),
            false => {
                is_random(value) || (has_digit && has_both_cases && (is_one_word || has_symbol))
            }
        }
    }
}

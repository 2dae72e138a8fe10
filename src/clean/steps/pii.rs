//! Puts placeholders where e-mail addresses, public IP addresses and secret keys were.

use std::borrow::Cow;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::step::regex;
use crate::clean::{DocumentStep, Page, Verdict};

/// Matches only formats with a prefix of their own, so that hashes and identifiers are left alone.
static SECRETS: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?x-u)
        -----BEGIN[\x20A-Z]*\x20PRIVATE\x20KEY(?:\x20BLOCK)?-----
          [[:ascii:]--[\-]]{32}(?:[[:ascii:]--[\-]]|-[[:ascii:]--[\-]])*
          -----END[\x20A-Z]*\x20PRIVATE\x20KEY(?:\x20BLOCK)?-----
        | \b(?: (?:AKIA|ASIA)[A-Z0-9]{16}\b                          # AWS
              | gh[pousr]_[A-Za-z0-9]{36,} | github_pat_\w{60,}      # GitHub
              | glpat-[\w-]{20,}                                     # GitLab
              | xox[abeprs]-[0-9][A-Za-z0-9-]{20,}                   # Slack
              | AIza[\w-]{35}                                        # Google
              | [rs]k_live_[A-Za-z0-9]{20,}                          # Stripe
              | sk-(?:proj|ant|svcacct)-[\w-]{32,} | sk-[A-Za-z0-9]{40,}  # OpenAI and Anthropic
              | hf_[A-Za-z0-9]{34}\b | npm_[A-Za-z0-9]{36}\b | pypi-AgE[\w-]{50,}
        )"#,
    )
});
/// Matches JSON web tokens. It is separate from `SECRETS`, since a start without an end would be
/// scanned again for each match of the other patterns.
static WEB_TOKENS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u)\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}"));
static EMAILS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"[\p{Latin}0-9_][\p{Latin}0-9._%+'-]*@(?:[\p{Latin}0-9][\p{Latin}0-9-]*\.)+[A-Za-z]{2,}")
});
static IP_ADDRESSES: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?-u)\d+(?:\.\d+){3,}|[23][[:xdigit:]]{3}(?:::?[[:xdigit:]]{1,4}){1,7}(?:::)?")
});
/// Matches the words before a number that only looks like an address.
static NUMBERING: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?i)(?:version|release|build|firmware|section|",
        r"\b(?:ver|v|sec|chapter|clause|paragraph|article|figure|table|oid)|§)",
        r#"s?[\s.:="'(]*$"#
    ))
});
static NETWORKING: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?i)\b(?:ip|ipv4|dns|host|server|nameserver|address|addr|ping|ssh|proxy|gateway|",
        r"connect\w*)\b|://"
    ))
});

/// Replaces personal data with a placeholder for its kind: `<EMAIL>`, `<IP_ADDRESS>` or `<SECRET>`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pii {
    pub emails: bool,
    /// Replace public IP addresses. Private ones are always left alone.
    pub ip_addresses: bool,
    /// Replace private keys, and the tokens of well-known services.
    pub secrets: bool,
}

impl Default for Pii {
    fn default() -> Self {
        Self { emails: true, ip_addresses: true, secrets: true }
    }
}

impl DocumentStep for Pii {
    fn apply(&self, page: &Page) -> Verdict {
        Verdict::rewrite(page.text, self.mask(page.text).0)
    }
}

impl Pii {
    /// Returns the text with its placeholders, and how many were put in.
    pub fn mask<'a>(&self, text: &'a str) -> (Cow<'a, str>, usize) {
        let mut masked = (Cow::from(text), 0);
        if self.secrets {
            masked = replace(masked, &WEB_TOKENS, "<SECRET>", |_, _| true);
            masked = replace(masked, &SECRETS, "<SECRET>", |_, _| true);
        }
        if self.emails && text.contains('@') {
            masked = replace(masked, &EMAILS, "<EMAIL>", is_email);
        }
        if self.ip_addresses {
            masked = replace(masked, &IP_ADDRESSES, "<IP_ADDRESS>", is_public_address);
        }
        masked
    }
}

fn replace<'a>(
    (text, mut count): (Cow<'a, str>, usize),
    pattern: &Regex,
    placeholder: &str,
    confirm: fn(&str, Range<usize>) -> bool,
) -> (Cow<'a, str>, usize) {
    let mut replaced = String::new();
    let mut copied = 0;
    for found in pattern.find_iter(&text).filter(|found| confirm(&text, found.range())) {
        replaced.extend([&text[copied..found.start()], placeholder]);
        copied = found.end();
        count += 1;
    }
    (if copied == 0 { text } else { (replaced + &text[copied..]).into() }, count)
}

fn is_email(text: &str, found: Range<usize>) -> bool {
    const FILE_TYPES: [&str; 14] = [
        "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico", "pdf", "js", "css", "html",
        "json", "service",
    ];
    let ending = text[found.clone()].rsplit('.').next().unwrap_or_default();
    // `git@host` is a login that everyone shares.
    !FILE_TYPES.iter().any(|kind| kind.eq_ignore_ascii_case(ending))
        && !text[found].starts_with("git@")
}

fn is_public_address(text: &str, found: Range<usize>) -> bool {
    let before = &text[text.ceil_char_boundary(found.start.saturating_sub(40))..found.start];
    let address = &text[found.clone()];
    let after = &text[found.end..];
    let is_inside_a_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if before.ends_with(is_inside_a_word) || after.starts_with(is_inside_a_word) {
        return false;
    }
    if let Ok(v6) = address.parse::<Ipv6Addr>() {
        return v6.segments()[..2] != [0x2001, 0xdb8]
            && v6.segments().iter().filter(|group| **group != 0).count() >= 3;
    }
    let Ok(v4) = address.parse::<Ipv4Addr>() else { return false };
    let [first, second, ..] = v4.octets();
    let is_shared = first == 100 && (64..128).contains(&second);
    let is_special = v4.is_private()
        || v4.is_loopback()
        || v4.is_link_local()
        || v4.is_documentation()
        || is_shared
        || !(1..224).contains(&first);
    // The numbers in `Chrome/120.0.0.0` and `tool-1.2.3.4` are versions.
    let follows_a_name =
        before.strip_suffix(['/', '-']).is_some_and(|name| name.ends_with(char::is_alphabetic));
    // Four small numbers are a version or a section far more often than an address.
    let is_small = v4.octets().iter().all(|octet| *octet < 32);
    !is_special
        && !follows_a_name
        && !NUMBERING.is_match(before)
        && (!is_small || NETWORKING.is_match(before))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::clean::tests::{assert_gives, assert_unchanged};

    #[test]
    fn personal_data_becomes_placeholders_and_look_alikes_stay() {
        // The secrets are assembled here, so that no scanner takes this file for a leak.
        let key = format!(
            "-----BEGIN RSA {0}-----\n{1}\n-----END RSA {0}-----",
            "PRIVATE KEY",
            "MIIB".repeat(20)
        );
        let tokens =
            format!("AKIA{} ghp_{} sk-proj-{}", "A1".repeat(8), "a1".repeat(18), "a-B".repeat(12));
        assert_gives(
            json!({"pii": {}}),
            &[
                ("Write to jo.o'neil+x@mail.example.com.", "Write to <EMAIL>."),
                (
                    "iptables 93.184.216.34; configure 93.184.216.34",
                    "iptables <IP_ADDRESS>; configure <IP_ADDRESS>",
                ),
                ("2a00:1450:4001:81b::200e: refused", "<IP_ADDRESS>: refused"),
                ("请联系jo@example.org谢谢", "请联系<EMAIL>谢谢"),
                (
                    "from 93.184.216.34:80, DNS 8.8.8.8, 2606:4700:4700::1111.",
                    "from <IP_ADDRESS>:80, DNS <IP_ADDRESS>, <IP_ADDRESS>.",
                ),
                (
                    &format!("k = \"{key}\"; {tokens}"),
                    "k = \"<SECRET>\"; <SECRET> <SECRET> <SECRET>",
                ),
            ],
        );
        let look_alikes = [
            "Version 1.2.3.4",
            "section 4.1.2.3",
            "see 4.1.2.3",
            "logo@2x.png",
            "Chrome/120.0.60.99",
            "version: 52.0.2.100",
            "1.3.6.1.4.1.311",
            "git@example.org:a/b",
            "127.0.0.1 192.168.1.1 10.0.0.1 255.255.255.0 192.0.2.1 2001:db8::1:2",
            "2024:10:11",
            "sk-learn",
            "999.1.1.1",
        ];
        assert_unchanged(&[serde_json::from_value(json!({"pii": {}})).unwrap()], &look_alikes);
    }
}

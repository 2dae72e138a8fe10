//! Finds the tokens whose own prefix gives them away.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::clean::step::regex;

static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x-u)
          (?:AKIA|ASIA)[A-Z0-9]{16}\b                                    # AWS
        | gh[pousr]_[A-Za-z0-9]{36,} | github_pat_\w{60,}                # GitHub
        | gl(?:pat|dt|rt|ptt)-[\w-]{20,}                                 # GitLab
        | (?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{20,}                    # Slack
        | AIza[\w-]{35} | GOCSPX-[\w-]{28} | ya29\.[\w-]{40,}            # Google
        | (?:[rs]k_live|whsec)_[A-Za-z0-9]{20,}                          # Stripe
        | sk-(?:proj|ant|svcacct|admin|or)-[\w-]{32,} | sk-[A-Za-z0-9]{32,}  # OpenAI and the like
        | hf_[A-Za-z0-9]{34}\b | gsk_[A-Za-z0-9]{52}\b                   # Hugging Face, Groq
        | npm_[A-Za-z0-9]{36}\b | pypi-AgE[\w-]{50,} | dckr_pat_[\w-]{27,}   # Package registries
        | SG\.[\w-]{22}\.[\w-]{43}                                       # SendGrid
        | (?:SK|dapi|shp(?:at|ss|ca)_)[0-9a-f]{32}\b               # Twilio, Databricks, Shopify
        | do[opr]_v1_[0-9a-f]{64} | sq0(?:csp|atp)-[\w-]{22,}            # DigitalOcean, Square
        | AGE-SECRET-KEY-1[A-Z0-9]{58}",
    )
});
/// These stand apart from `TOKENS`, since a start without an end would be scanned again for each
/// match of the other patterns. Where one has a group, only that is secret.
static OTHERS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        // JSON Web Tokens
        r"(?-u)eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}",
        r"(?-u)hooks\.slack\.com/+services/+(T\w+/+B\w+/+\w{24})",
        r"(?-u)discord(?:app)?\.com/+api/+webhooks/+\d+/+([\w-]{60,})",
        // Telegram's bots
        r"(?-u):(AA[\w-]{33})(?:[[:ascii:]--[\w-]]|$)",
    ]
    .map(regex)
});

pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let starts_word =
        |found: &Range<usize>| !text[..found.start].ends_with(|c: char| c.is_ascii_alphanumeric());
    let others = OTHERS.iter().flat_map(|pattern| pattern.captures_iter(text));
    let others = others.map(|found| found.get(1).unwrap_or(found.get_match()));
    let all = TOKENS.find_iter(text).chain(others).map(|found| found.range());
    // Manuals show a token's shape with a row of `x`.
    all.filter(starts_word).filter(|found| !text[found.clone()].ends_with("xxxxxxxx"))
}

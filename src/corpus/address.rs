//! Reads a web address as people and crawlers write it.

use url::Url;

/// Parses an address that has a host. Its scheme may be left out, and wget puts it in `<` and `>`.
pub fn parse_address(address: &str) -> Option<Url> {
    let address = address.trim().trim_start_matches('<').trim_end_matches('>');
    // A query may hold another address, whose scheme is not this one's.
    let has_scheme = address.split_once("://").is_some_and(|(scheme, _)| !scheme.contains('/'));
    let url = match has_scheme {
        true => Url::parse(address),
        false => Url::parse(&format!("http://{address}")),
    };
    url.ok().filter(Url::has_host)
}

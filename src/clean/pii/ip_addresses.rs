//! Finds public IP addresses, and not the versions, sections and amounts that have their shape.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::context::{line_after, line_before};
use crate::clean::step::regex;

/// The first numbers of a version or a section are under this.
const SMALL: u8 = 32;

static CANDIDATES: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?-u)\d+(?:\.\d+){3,}|[23][[:xdigit:]]{3}(?:::?[[:xdigit:]]{1,4}){1,7}(?:::)?")
});
/// Matches the words that name a version or a section, in the web's main languages.
const NUMBERING: &str = r"(?:
    versi(?:on|ón|ó|one|oni|e|unea|ons|ones|onen)?\b | version | vers[ãa]o | wersj\w+ | verz[ei]\w*
    | sürüm\w* | верси\w+ | версі\w+ | έκδοσ\w+ | إصدار | نسخه | גרסה | संस्करण | phiên\x20bản
    | 版本号? | バージョン | 버전 | เวอร์ชั่?น | release | build | firmware | §
    | se(?:ction|cción|cció|c?ção|zione) | abschnitt
    | odjeljak | sekcj\w+ | раздел\w* | розділ\w* | 第
    | \b(?: ver|v|rev|revision|sec|chapter|clause|paragraph|article|figure|table|oid|(?-i:E\.?C) )
    )s?";
static NUMBERED_DIRECTLY: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(r#"(?xi) {NUMBERING} [\s.:：="'`(\[*_>|]* $ | [\w\]] [=~<>]= $"#))
});
static NUMBERED_NEARBY: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(
        r#"(?xi) (?:{NUMBERING}|upgrad\w+|updat\w+|driver)\b .{{0,24}} $
        | [\w\]] (?: [/@_-] | \x20?[=~<>]=\x20? ) $ | [\^~] $ | ^\#+\x20\[? $"#
    ))
});
static VERSION_SUFFIX: LazyLock<Regex> = LazyLock::new(|| regex(r"^[-+.][A-Za-z]|^\] ?[-–(]"));
static HEADING_AFTER: LazyLock<Regex> = LazyLock::new(|| regex(r"^\.\s+\S"));
static NETWORKING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?xi) (?: (?:\b|_)(?: ip|ips|ipv4|dns|host|hostname|server|nameserver|address|addr
                             | ping|ssh|scp|proxy|gateway|resolver|connect\w*|client
                             | src|dst|root )(?:\b|_)
                  | (?-i:IP) ) .{0,40} $ | :/+ (?:\w+@)? $",
    )
});
static PORT: LazyLock<Regex> = LazyLock::new(|| regex(r"^:+\d{2,5}\b|^ port \d|^ - - \["));
static CURRENCY_BEFORE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?:[\p{Sc}&&[^$]]|[A-Z]\$|\b(?:Rp|IDR|EUR|USD|VND|TL|CHF|COP|CLP|kr)\.?)\s?$|\$$")
});
static AMOUNT_AFTER: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?xi) ^,(?:\d\d\b[^.,]|\d\d$|-)
        | ^\s? (?: \p{Sc} | (?:de\x20|di\x20)? (?: euro?s? | usd | idr | vnd | vnđ | đ
              | đồng | rupiah | dol\w+ | dól\w+ | pesos | reais | lei | li[rs][ae] | tl | kr | zł
              | ft | руб\w* | bytes | einwohner\w* | habitant\w+ | person\w+
              | menschen | km ) \b )",
    )
});

pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_address = |found: &regex::Match| {
        let before = line_before(text, found.start());
        let after = line_after(text, found.end());
        let is_in_word = |c: char| c.is_ascii_alphanumeric();
        !before.ends_with(is_in_word)
            && !after.starts_with(is_in_word)
            && match found.as_str().parse() {
                Ok(v4) => is_public(v4) && is_meant_as_address(v4, before, after),
                Err(_) => found.as_str().parse().is_ok_and(is_public_v6),
            }
    };
    CANDIDATES.find_iter(text).filter(is_address).map(|found| found.range())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    address.segments()[..2] != [0x2001, 0xdb8]
        && address.segments().iter().filter(|group| **group != 0).count() >= 3
}

fn is_public(address: Ipv4Addr) -> bool {
    let [first, second, ..] = address.octets();
    let is_shared = first == 100 && (64..128).contains(&second);
    (1..224).contains(&first)
        && !(address.is_private()
            || address.is_loopback()
            || address.is_link_local()
            || address.is_documentation()
            || is_shared)
}

/// The more that the numbers look like a version, the less it takes to leave them alone.
fn is_meant_as_address(address: Ipv4Addr, before: &str, after: &str) -> bool {
    let [first, second, third, last] = address.octets();
    let has_thousands = [second, third, last].iter().all(|group| *group >= 100);
    if has_thousands && (CURRENCY_BEFORE.is_match(before) || AMOUNT_AFTER.is_match(after)) {
        return false;
    }
    let networking = NETWORKING.is_match(before);
    if NUMBERED_DIRECTLY.is_match(before) && !(networking && before.ends_with("==")) {
        return false;
    }
    let is_heading = before.trim_matches([' ', '#']).is_empty() && HEADING_AFTER.is_match(after);
    if is_heading && second.max(third).max(last) < SMALL {
        return false;
    }
    // Browsers have versions such as 120.0.60.99.
    let may_be_version = first < SMALL || second == 0;
    let is_numbered = NUMBERED_NEARBY.is_match(before) || VERSION_SUFFIX.is_match(after);
    let is_in_path = before.ends_with('/') && before.rsplit(' ').next().is_some_and(is_url);
    let looks_like_version =
        first < SMALL && (last == 0 || (second < SMALL && (third < SMALL || last < SMALL)));
    match () {
        () if !may_be_version || PORT.is_match(after) => true,
        () if is_in_path && !VERSION_SUFFIX.is_match(after) && !looks_like_version => true,
        () if is_numbered => networking && !before.ends_with(['/', '-', '_', '^', '~']),
        () => networking || !looks_like_version,
    }
}

fn is_url(word: &str) -> bool {
    word.contains("://") || word.starts_with('/')
}

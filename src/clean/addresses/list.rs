//! A list of millions of domains and addresses, in little more memory than its text takes.

use std::net::IpAddr;

use bytesize::ByteSize;
use itertools::Itertools;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Address;
use crate::corpus::Corpus;
use crate::error::{Code, Result, excerpt};
use crate::store::Store;

/// The limit keeps each entry's offset within 32 bits.
const MAX_LIST_BYTES: u64 = 1 << 30;
const MAX_ENTRY_BYTES: usize = 2048;
const MAX_HOST_BYTES: usize = 253;

#[derive(Default)]
pub struct AddressList {
    /// The entries as they were written, each with a line end.
    text: String,
    /// Each entry's hash and its offset in `text`, sorted.
    index: Vec<(u32, u32)>,
    longest_path: usize,
    /// How many lines are no entry, and the first of them.
    unusable: Option<(u64, String)>,
}

pub struct Entry<'a> {
    pub text: &'a str,
    pub has_path: bool,
}

fn hash(host: &str, path_hash: u64) -> u32 {
    xxh3_64_with_seed(host.as_bytes(), path_hash) as u32
}

/// Returns a line's entries, without a comment. A hosts file has an address first, and then any
/// number of names.
fn entries_in(line: &str) -> impl Iterator<Item = &str> {
    let line = match line.split_once('#') {
        // An ad blocker's rule such as `a.org##.ad` hides a part of a page, and blocks no domain.
        Some((before, after)) if is_hiding_rule(before, after) => line.trim(),
        // Within a path, it begins a fragment.
        Some((before, _)) if !before.contains('/') || before.ends_with([' ', '\t']) => {
            before.trim()
        }
        _ => line.trim(),
    };
    let (whole, hosts) = match line.split_once([' ', '\t']) {
        Some((first, hosts)) if first.parse::<IpAddr>().is_ok() => ("", hosts),
        _ => (line, ""),
    };
    [whole].into_iter().chain(hosts.split_ascii_whitespace()).filter(|entry| !entry.is_empty())
}

fn is_hiding_rule(before: &str, after: &str) -> bool {
    before.ends_with(|last: char| last.is_alphanumeric())
        && after.trim_start_matches(['@', '?', '$', '%']).starts_with('#')
}

/// Returns whether the entry is already in the form in which it is compared, as nearly all are.
fn is_plain_domain(entry: &str) -> bool {
    let is_plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.' | b'_');
    entry.bytes().all(is_plain) && !entry.starts_with('.') && !entry.ends_with('.')
}

fn parse_entry(entry: &str) -> Option<Address> {
    if is_plain_domain(entry) {
        return Some(Address { host: entry.into(), path: String::new() });
    }
    // Other tools need one of these marks to cover a domain's subdomains.
    let entry = entry.trim_start_matches(['*', '.', '|']).trim_end_matches('^');
    let entry = entry.strip_suffix("/*").unwrap_or(entry);
    // Without its wildcard or its fragment, an entry would match other pages than were meant.
    let address = Address::parse(entry).filter(|_| !entry.contains(['*', '#']))?;
    (is_plain_domain(&address.host) || address.host.starts_with('[')).then_some(address)
}

impl AddressList {
    /// Estimates the memory for the list in `corpus`. An entry seldom has under eight bytes.
    pub fn memory_bytes(corpus: &Corpus) -> u64 {
        2 * corpus.totals().text_bytes + corpus.totals().documents
    }

    /// Checks that a job with this much `memory` can hold the list.
    pub fn check(corpus: &Corpus, memory: u64) -> Result<()> {
        let needed = ByteSize(Self::memory_bytes(corpus));
        if corpus.totals().text_bytes > MAX_LIST_BYTES {
            return Err(Code::TooLarge.error("A list may have 1 GiB. Split it over several steps."));
        }
        if needed.0 > memory {
            return Err(Code::TooLarge.error(format!(
                "The list may need {needed} of memory, and a job has {}. Raise `--memory-limit`.",
                ByteSize(memory)
            )));
        }
        Ok(())
    }

    pub fn read(store: &Store, corpus: &Corpus) -> Result<Self> {
        let totals = corpus.totals();
        let mut list = Self {
            text: String::with_capacity((totals.text_bytes + totals.documents) as usize),
            index: Vec::with_capacity(totals.documents as usize),
            ..Self::default()
        };
        corpus.scan(store, |_, documents| {
            documents.iter().for_each(|document| list.add_lines(document.text));
            Ok(())
        })?;
        Ok(list.sorted())
    }

    pub(super) fn add_lines(&mut self, lines: &str) {
        for entry in lines.lines().flat_map(entries_in) {
            let Some(Address { host, path }) =
                parse_entry(entry).filter(|_| entry.len() <= MAX_ENTRY_BYTES)
            else {
                self.unusable.get_or_insert_with(|| (0, excerpt(entry, 80))).0 += 1;
                continue;
            };
            self.longest_path = self.longest_path.max(path.len());
            self.index.push((hash(&host, xxh3_64(path.as_bytes())), self.text.len() as u32));
            self.text.extend([entry, "\n"]);
        }
    }

    pub(super) fn sorted(mut self) -> Self {
        self.index.sort_unstable();
        self
    }

    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// Says which lines were left out, in a clause.
    pub fn unusable_lines(&self) -> Option<String> {
        let (count, first) = self.unusable.as_ref()?;
        Some(match count {
            1 => format!("the line `{first}` is neither a domain nor an address"),
            _ => format!("{count} lines are neither a domain nor an address, such as `{first}`"),
        })
    }

    /// Returns the entry for the address's domain or one above it, and for no path or a part of its
    /// path that ends where a folder or a parameter does.
    pub fn find(&self, address: &Address) -> Option<Entry<'_>> {
        let Address { host, path } = address;
        let ends = path.match_indices(['/', '?', '&']).map(|(end, _)| end).chain([path.len()]);
        let ends = [0].into_iter().chain(ends).dedup().take_while(|end| *end <= self.longest_path);
        let paths = ends.map(|end| (&path[..end], xxh3_64(&path.as_bytes()[..end]))).collect_vec();
        // The parts of an IP address are no domains.
        let is_numeric = host.parse::<IpAddr>().is_ok();
        let dots = host.match_indices('.').map(|(dot, _)| dot + 1).filter(|_| !is_numeric);
        let domains = [0].into_iter().chain(dots).map(|start| &host[start..]);
        let domains = domains.filter(|domain| domain.len() <= MAX_HOST_BYTES);
        domains.cartesian_product(paths).find_map(|(domain, (path, path_hash))| {
            let hash = hash(domain, path_hash);
            let candidates = &self.index[self.index.partition_point(|(other, _)| *other < hash)..];
            let mut texts = (candidates.iter().take_while(|(other, _)| *other == hash))
                .filter_map(|(_, offset)| self.text[*offset as usize..].lines().next());
            let is_same = |text: &&str| {
                parse_entry(text).is_some_and(|entry| entry.host == domain && entry.path == path)
            };
            Some(Entry { text: texts.find(is_same)?, has_path: !path.is_empty() })
        })
    }
}

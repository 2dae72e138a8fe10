//! A sorted index of byte strings. It finds the strings that are prefixes of a text, and those that
//! have the text as a prefix.

const NONE: u32 = u32::MAX;

pub struct PrefixIndex {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
    /// Maps each pair of bytes to the first entry that begins with that pair or a later one.
    starts: Vec<u32>,
    longest: usize,
}

struct Entry {
    /// The first eight bytes settle most comparisons.
    head: u64,
    start: usize,
    length: u32,
    id: u32,
    /// Points to the longest other entry that is a prefix of this one.
    parent: u32,
}

fn head(bytes: &[u8]) -> u64 {
    let padded = || std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
    u64::from_be_bytes(bytes.first_chunk().copied().unwrap_or_else(padded))
}

impl PrefixIndex {
    /// Indexes `tokens`, each of which is a string and its id. Empty strings are left out.
    pub fn new<'a>(tokens: impl IntoIterator<Item = (&'a [u8], u32)>) -> Self {
        let mut tokens: Vec<_> =
            tokens.into_iter().filter(|(bytes, _)| !bytes.is_empty()).collect();
        // Of two equal strings the lower id comes last, and so is found first.
        tokens.sort_unstable_by_key(|(bytes, id)| (*bytes, std::cmp::Reverse(*id)));
        let longest = tokens.iter().map(|(bytes, _)| bytes.len()).max().unwrap_or(0);
        let mut all = Self { bytes: Vec::new(), entries: Vec::new(), starts: Vec::new(), longest };
        for (bytes, id) in tokens {
            let parent = all.climb((all.entries.len() as u32).wrapping_sub(1), bytes);
            let start = all.bytes.len();
            let length = bytes.len() as u32;
            all.entries.push(Entry { head: head(bytes), start, length, id, parent });
            all.bytes.extend(bytes);
        }
        for (entry, index) in all.entries.iter().zip(0..) {
            all.starts.resize((entry.head >> 48) as usize + 1, index);
        }
        all.starts.resize((1 << 16) + 1, all.entries.len() as u32);
        all
    }

    /// Returns the length of the longest string.
    pub fn longest(&self) -> usize {
        self.longest
    }

    fn string(&self, entry: &Entry) -> &[u8] {
        &self.bytes[entry.start..][..entry.length as usize]
    }

    /// Walks from the entry `at` up through its parents, and returns the first that is a prefix of
    /// `text`.
    fn climb(&self, mut at: u32, text: &[u8]) -> u32 {
        while let Some(entry) =
            self.entries.get(at as usize).filter(|e| !text.starts_with(self.string(e)))
        {
            at = entry.parent;
        }
        at
    }

    /// Counts the entries that sort before `text` or equal it.
    fn rank(&self, text: &[u8]) -> usize {
        let head = head(text);
        let [start, end] = [0, 1].map(|next| self.starts[(head >> 48) as usize + next] as usize);
        let is_before =
            |entry: &Entry| entry.head < head || (entry.head == head && self.string(entry) <= text);
        start + self.entries[start..end].partition_point(is_before)
    }

    /// Returns the length and id of each string that is a prefix of `text`, the longest first.
    pub fn prefixes_of(&self, text: &[u8]) -> impl Iterator<Item = (usize, u32)> {
        let entry = |at: u32| (at != NONE).then(|| &self.entries[at as usize]);
        let longest = entry(self.climb((self.rank(text) as u32).wrapping_sub(1), text));
        std::iter::successors(longest, move |child| entry(child.parent))
            .map(|found| (found.length as usize, found.id))
    }

    /// Returns the ids of the strings that begin with `text` and are longer.
    pub fn extending(&self, text: &[u8]) -> impl Iterator<Item = u32> {
        let later = self.entries[self.rank(text)..].iter();
        later.take_while(move |entry| self.string(entry).starts_with(text)).map(|entry| entry.id)
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;

    use super::PrefixIndex;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn it_finds_what_a_scan_finds(
            tokens in prop::collection::hash_set("(aaaaaaa)?[\0a]{1,5}", 0..40),
            text in "(aaaaaaa)?[\0a]{0,6}",
        ) {
            let tokens = tokens.iter().sorted().zip(0..).collect_vec();
            let index = PrefixIndex::new(tokens.iter().map(|(token, id)| (token.as_bytes(), *id)));
            let shorter = tokens.iter().rev().filter(|(token, _)| text.starts_with(*token));
            let shorter = shorter.map(|(token, id)| (token.len(), *id)).collect_vec();
            prop_assert_eq!(index.prefixes_of(text.as_bytes()).collect_vec(), shorter);
            let longer =
                tokens.iter().filter(|(token, _)| token.starts_with(&text) && **token != text);
            let longer = longer.map(|(_, id)| *id).collect_vec();
            prop_assert_eq!(index.extending(text.as_bytes()).collect_vec(), longer);
        }
    }
}

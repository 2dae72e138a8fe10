//! Normalizes with SentencePiece's table of replacements in SentencePiece's own way, which always
//! takes the longest match. The library looks up whole graphemes instead.

/// The table is a double-array trie in the layout of darts-clone, and then the replacements, each
/// of which ends with a NUL.
pub struct Charsmap {
    units: Vec<u32>,
    replacements: String,
}

impl Charsmap {
    pub fn new(table: &[u8]) -> Option<Self> {
        let (trie_bytes, rest) = table.split_first_chunk()?;
        let (trie, replacements) =
            rest.split_at_checked(u32::from_le_bytes(*trie_bytes) as usize)?;
        let units = trie.as_chunks().0.iter().map(|unit| u32::from_le_bytes(*unit)).collect();
        Some(Self { units, replacements: String::from_utf8(replacements.into()).ok()? })
    }

    pub fn apply(&self, text: &str, out: &mut String) {
        let mut copied = 0;
        let mut at = 0;
        while at < text.len() {
            match self.longest_match(&text[at..]) {
                Some((length, replacement)) => {
                    out.extend([&text[copied..at], replacement]);
                    at += length;
                    copied = at;
                }
                None => at = text.ceil_char_boundary(at + 1),
            }
        }
        out.push_str(&text[copied..]);
    }

    fn longest_match(&self, text: &str) -> Option<(usize, &str)> {
        const IS_VALUE: u32 = 1 << 31;
        const HAS_VALUE: u32 = 1 << 8;
        let offset = |unit: u32| ((unit >> 10) << ((unit & (1 << 9)) >> 6)) as usize;
        let mut children = offset(*self.units.first()?);
        let mut longest = None;
        for (byte, length) in text.bytes().zip(1..) {
            let node = children ^ usize::from(byte);
            let is_child = |unit: &&u32| byte != 0 && **unit & (IS_VALUE | 0xff) == u32::from(byte);
            let Some(&unit) = self.units.get(node).filter(is_child) else { break };
            children = node ^ offset(unit);
            if unit & HAS_VALUE != 0 && text.is_char_boundary(length) {
                longest = Some((length, self.units.get(children)? & !IS_VALUE));
            }
        }
        let (length, start) = longest?;
        Some((length, self.replacements.get(start as usize..)?.split('\0').next()?))
    }
}

//! Normalizes with SentencePiece's table of replacements in SentencePiece's own way, which always
//! takes the longest match. The library looks up whole graphemes instead.

const IS_VALUE: u32 = 1 << 31;
const HAS_VALUE: u32 = 1 << 8;

/// The table is a double-array trie in the layout of darts-clone, and then the replacements, each
/// of which ends with a NUL.
pub struct Charsmap {
    units: Vec<u32>,
    replacements: String,
    /// Marks the ASCII bytes that no match has, unless it goes on beyond ASCII.
    is_idle: [bool; 256],
}

impl Charsmap {
    pub fn new(table: &[u8]) -> Option<Self> {
        let (trie_bytes, rest) = table.split_first_chunk()?;
        let (trie, replacements) =
            rest.split_at_checked(u32::from_le_bytes(*trie_bytes) as usize)?;
        let units = trie.as_chunks().0.iter().map(|unit| u32::from_le_bytes(*unit)).collect();
        let replacements = String::from_utf8(replacements.into()).ok()?;
        let mut table = Self { units, replacements, is_idle: [false; 256] };
        let is_leaf = |first: u8| {
            let node = table.child(table.root(), first);
            node.is_none_or(|(children, has_value)| {
                !has_value && (0..0x80).all(|second| table.child(children, second).is_none())
            })
        };
        table.is_idle = std::array::from_fn(|byte| byte < 0x80 && is_leaf(byte as u8));
        Some(table)
    }

    pub fn apply(&self, text: &str, out: &mut String) {
        let mut copied = 0;
        let mut at = 0;
        while at < text.len() {
            let idle =
                text.as_bytes()[at..].iter().take_while(|byte| self.is_idle[usize::from(**byte)]);
            at += idle.count().saturating_sub(1);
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

    fn root(&self) -> usize {
        self.units.first().map_or(0, |unit| offset(*unit))
    }

    /// Returns where the children of the node for `byte` are, and whether a match ends at it.
    fn child(&self, children: usize, byte: u8) -> Option<(usize, bool)> {
        let node = children ^ usize::from(byte);
        let unit = *self.units.get(node)?;
        let is_child = byte != 0 && unit & (IS_VALUE | 0xff) == u32::from(byte);
        is_child.then(|| (node ^ offset(unit), unit & HAS_VALUE != 0))
    }

    fn longest_match(&self, text: &str) -> Option<(usize, &str)> {
        let mut children = self.root();
        let mut longest = None;
        for (byte, length) in text.bytes().zip(1..) {
            let Some((next, has_value)) = self.child(children, byte) else { break };
            children = next;
            if has_value && text.is_char_boundary(length) {
                longest = Some((length, self.units.get(children)? & !IS_VALUE));
            }
        }
        let (length, start) = longest?;
        Some((length, self.replacements.get(start as usize..)?.split('\0').next()?))
    }
}

fn offset(unit: u32) -> usize {
    ((unit >> 10) << ((unit & (1 << 9)) >> 6)) as usize
}

//! Most normalizers treat nearly every character alone. So the slow, exact normalizer is asked
//! about each character once, and again only about the words in which a neighbour matters.

use std::sync::OnceLock;

/// Says whether a character's neighbours can change what it becomes.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    None,
    /// They can, if it and the character before it take fewer than this many bytes.
    Previous(u8),
    /// They can, even across a space after it.
    Next,
}

type Exact = Box<dyn Fn(&str) -> String + Send + Sync>;

pub struct CharMap {
    exact: Exact,
    context: Box<dyn Fn(char) -> Context + Send + Sync>,
    /// Holds what each byte becomes, or [`LOOK_UP`] if that is not one ASCII byte in any context.
    bytes: [u8; 256],
    /// Each block covers 256 code points, and is filled when the text first has one of them.
    blocks: Vec<OnceLock<Box<Block>>>,
}

const LOOK_UP: u8 = u8::MAX;

struct Block {
    /// Most characters stay as they are in any context, and need no look at their entry.
    is_kept: [bool; 256],
    entries: [(Box<str>, Context); 256],
}

impl CharMap {
    /// `exact` must give the same text whether or not its input is first cut before a space,
    /// unless the character before that space has [`Context::Next`].
    pub fn new(
        exact: impl Fn(&str) -> String + Send + Sync + 'static,
        context: impl Fn(char) -> Context + Send + Sync + 'static,
    ) -> Self {
        let mut map = Self {
            exact: Box::new(exact),
            context: Box::new(context),
            bytes: [LOOK_UP; 256],
            blocks: (0..=char::MAX as u32 >> 8).map(|_| OnceLock::new()).collect(),
        };
        for byte in 0..0x80u8 {
            let (text, context) = map.entry(byte.into());
            if let ([only], Context::None) = (text.as_bytes(), context) {
                map.bytes[usize::from(byte)] = *only;
            }
        }
        map
    }

    #[inline]
    fn block(&self, c: char) -> &Block {
        self.blocks[c as usize >> 8].get_or_init(|| {
            // A block is all surrogates or has none.
            let member = |low: usize| char::from_u32(c as u32 & !0xff | low as u32).unwrap_or(c);
            let entries: [(Box<str>, _); 256] = std::array::from_fn(|low| {
                ((self.exact)(&member(low).to_string()).into(), (self.context)(member(low)))
            });
            let is_kept = std::array::from_fn(|low| {
                entries[low].0.chars().eq([member(low)]) && entries[low].1 == Context::None
            });
            Box::new(Block { is_kept, entries })
        })
    }

    fn entry(&self, c: char) -> (&str, Context) {
        let (text, context) = &self.block(c).entries[c as usize & 0xff];
        (text, *context)
    }

    /// Appends the normal form of `text` to `out`.
    pub fn apply(&self, mut text: &str, out: &mut String) {
        out.reserve(text.len());
        while let Some(at) = self.map_until_context(text, out) {
            // The word's first characters were mapped alone, and that is taken back.
            let start = text[..at].rfind(' ').unwrap_or(0);
            let mapped: usize = text[start..at].chars().map(|c| self.entry(c).0.len()).sum();
            out.truncate(out.len() - mapped);
            let joins_next = |c: char| self.entry(c).1 == Context::Next;
            let mut spaces = text[at..].match_indices(' ').map(|(offset, _)| at + offset);
            let end = spaces.find(|&end| !text[..end].ends_with(joins_next)).unwrap_or(text.len());
            out.push_str(&(self.exact)(&text[start..end]));
            text = &text[end..];
        }
    }

    /// Maps characters one by one, and returns the position of the first whose context matters.
    fn map_until_context(&self, text: &str, out: &mut String) -> Option<usize> {
        let mapped = |byte: &u8| self.bytes[usize::from(*byte)];
        let mut rest = text;
        loop {
            let ascii = rest.as_bytes().iter().position(|byte| mapped(byte) == LOOK_UP);
            let (ascii, later) = rest.split_at(ascii.unwrap_or(rest.len()));
            // SAFETY: each of these bytes maps to a whole string of one byte, which is ASCII.
            unsafe { out.as_mut_vec() }.extend(ascii.as_bytes().iter().map(mapped));
            let is_kept = |c: char| !c.is_ascii() && self.block(c).is_kept[c as usize & 0xff];
            rest = later.trim_start_matches(is_kept);
            out.push_str(&later[..later.len() - rest.len()]);

            let c = rest.chars().next()?;
            let at = text.len() - rest.len();
            let (replacement, context) = self.entry(c);
            let previous = || text[..at].chars().next_back().map_or(0, char::len_utf8);
            match context {
                Context::Next => return Some(at),
                Context::Previous(bytes) if previous() + c.len_utf8() < bytes.into() => {
                    return Some(at);
                }
                _ => out.push_str(replacement),
            }
            rest = &rest[c.len_utf8()..];
        }
    }
}

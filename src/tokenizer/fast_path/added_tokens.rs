//! Finds a file's added tokens in a text, by the library's rules.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Anchored, Input, Match, MatchKind, StartKind};
use itertools::Itertools;
use regex::Regex;

use crate::error::Result;
use crate::tokenizer::files::schema::AddedToken;

const MAX_START_BYTES: usize = 3;

static WORD_CHAR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w").expect("it is valid"));

pub enum Part<'a> {
    /// Holds a text that is not empty, and whether nothing comes before it.
    Text(&'a str, bool),
    Added(u32),
}

pub struct AddedTokens {
    /// Finds the first bytes of the tokens, which are usually few enough for a vector search.
    starts: AhoCorasick,
    /// Finds the longest token at a position.
    anchored: AhoCorasick,
    tokens: Vec<(AddedToken, u32)>,
    all_are_special: bool,
}

impl AddedTokens {
    /// Each token comes with its id, and its content must be as the text will spell it.
    pub fn new(tokens: Vec<(AddedToken, u32)>) -> Option<Self> {
        let contents = tokens.iter().map(|(token, _)| &token.content);
        let shortest = contents.clone().map(String::len).min().unwrap_or(0).min(MAX_START_BYTES);
        let starts = contents.clone().map(|content| &content.as_bytes()[..shortest]).unique();
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest);
        Some(Self {
            starts: builder.build(starts).ok()?,
            anchored: builder.start_kind(StartKind::Anchored).build(contents).ok()?,
            all_are_special: tokens.iter().all(|(token, _)| token.special),
            tokens,
        })
    }

    fn find_iter(&self, text: &str) -> impl Iterator<Item = Match> {
        let mut from = 0;
        std::iter::from_fn(move || {
            loop {
                let start = self.starts.find(Input::new(text).range(from..))?.start();
                let found =
                    self.anchored.find(Input::new(text).range(start..).anchored(Anchored::Yes));
                from = found.map_or(start + 1, |found| found.end());
                if found.is_some() {
                    return found;
                }
            }
        })
    }

    pub fn is_empty(&self) -> bool {
        self.tokens.is_empty()
    }

    /// Calls `visit` with the parts of `text`, in order.
    pub fn split(
        &self,
        text: &str,
        allow_special: bool,
        mut visit: impl FnMut(Part) -> Result<()>,
    ) -> Result<()> {
        let is_word = |c: char| WORD_CHAR.is_match(c.encode_utf8(&mut [0; 4]));
        let must_search = !self.is_empty() && (allow_special || !self.all_are_special);
        let mut done = 0;
        // A special token that does not count still hides the other tokens inside it.
        for found in self.find_iter(if must_search { text } else { "" }) {
            let (token, id) = &self.tokens[found.pattern()];
            let mut start = found.start().max(done);
            let mut end = found.end().max(done);
            let is_in_word = || {
                text[..found.start()].ends_with(is_word) || text[found.end()..].starts_with(is_word)
            };
            if (token.special && !allow_special) || (token.single_word && is_in_word()) {
                continue;
            }
            if token.lstrip {
                start = done + text[done..start].trim_end().len();
            }
            if token.rstrip {
                end = text.len() - text[end..].trim_start().len();
            }
            if done < start {
                visit(Part::Text(&text[done..start], done == 0))?;
            }
            visit(Part::Added(*id))?;
            done = end;
        }
        if done < text.len() { visit(Part::Text(&text[done..], done == 0)) } else { Ok(()) }
    }
}

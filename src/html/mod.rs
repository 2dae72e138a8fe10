//! Extracts a page's main content from its HTML.
//!
//! The page is parsed into a [`dom`], and laid out as blocks of text by [`layout`]. The [`model`]
//! chooses the blocks that are content, and [`render`] writes them.

mod charset;
pub mod dom;
pub mod layout;
pub mod model;
pub mod render;
#[cfg(test)]
mod tests;

pub use charset::decode;
use dom::{Dom, TooManyNodes};
use layout::Layout;
use model::Model;
pub use render::TextFormat;

use crate::memory::TextCost;

/// Covers the tree, the text twice over, and the features of a block for each tag.
pub const MEMORY_COST: TextCost = TextCost { per_tag: 1200, ..TextCost::new(8, 0) };

/// Servers put warnings before a page, but not this many.
const MAX_PREAMBLE_BYTES: usize = 2048;
const MAX_TRAILER_BYTES: usize = 100;
const INLINE_TAGS: [&str; 6] = ["<b>", "<i>", "<em>", "<strong>", "<code>", "<a "];

#[derive(Debug, PartialEq)]
pub struct Extracted {
    pub title: Option<String>,
    pub text: String,
}

/// Why a page gives no text.
#[derive(Debug, PartialEq)]
pub enum NoText {
    NoContent,
    TooManyNodes,
}

impl NoText {
    /// Returns the name that a ledger has for it.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::NoContent => "no_content",
            Self::TooManyNodes => "too_many_elements",
        }
    }
}

pub fn extract(html: &str, format: TextFormat) -> Result<Extracted, NoText> {
    let dom = Dom::parse(html).map_err(|TooManyNodes| NoText::TooManyNodes)?;
    let layout = Layout::of(&dom);
    let is_content = Model::built_in().choose(&dom, &layout);
    let text = render::render(&layout, &is_content, format);
    if text.is_empty() {
        return Err(NoText::NoContent);
    }
    Ok(Extracted { title: layout.head.title, text })
}

/// A page, or a part of one, may begin with these.
const ELEMENTS: &str = "a abbr address area article aside audio b base bdi bdo big blockquote body \
    br button canvas caption center cite code col colgroup dd del details dfn dialog dir div dl dt \
    em embed fieldset figcaption figure font footer form frame frameset h1 h2 h3 h4 h5 h6 head \
    header hgroup hr html i iframe img input ins kbd label legend li link main map mark marquee \
    math menu meta nav nobr noscript object ol option p picture pre q ruby s samp script search \
    section select small source span strike strong style sub summary sup svg table tbody td \
    template textarea tfoot th thead time title tr tt u ul var video";

/// Tells what follows a `<` in HTML from a name in a chat log, or an address in a mail.
fn is_tag(rest: &str) -> bool {
    let name = rest.split(|c: char| c.is_whitespace() || "/>".contains(c)).next().unwrap_or(rest);
    let is_custom = name.starts_with(char::is_alphabetic)
        && name.contains('-')
        && name.chars().all(|c| c.is_alphanumeric() || c == '-');
    let is_known = ELEMENTS.split(' ').any(|known| known == name);
    rest.starts_with(['!', '?', '/']) || is_known || is_custom
}

/// Tells a page, or a part of one, from text that has been extracted already. Blank text counts as
/// a page without content.
pub fn is_html(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}').trim();
    let head = text[..text.floor_char_boundary(MAX_PREAMBLE_BYTES)].to_ascii_lowercase();
    let has_any = |tags: &[&str]| tags.iter().any(|tag| head.contains(tag));
    let is_closed = text.ends_with('>');
    if head.strip_prefix('<').is_some_and(is_tag) {
        // Prose may begin with a word in bold, but a page that was cut short has blocks too.
        let is_inline = INLINE_TAGS.iter().any(|tag| head.starts_with(tag));
        return is_closed || !is_inline || has_any(&["<p", "<div", "<br", "<t"]);
    }
    let first_line = head.lines().next().unwrap_or("");
    // A cache may sign a page after its end.
    let tail = &text[text.floor_char_boundary(text.len().saturating_sub(MAX_TRAILER_BYTES))..];
    text.is_empty()
        || (has_any(&["<!doctype html"]) && tail.contains("</html>"))
        || (is_closed && (has_any(&["<html", "<body"]) || first_line.contains("</")))
}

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
use dom::Dom;
pub use dom::TooManyNodes;
use layout::Layout;
use model::Model;
pub use render::TextFormat;

#[derive(Debug, PartialEq)]
pub struct Extracted {
    pub title: Option<String>,
    /// The main content, which is empty if the page has none.
    pub text: String,
}

pub fn extract(html: &str, format: TextFormat) -> Result<Extracted, TooManyNodes> {
    let dom = Dom::parse(html)?;
    let layout = Layout::of(&dom);
    let is_content = Model::built_in().choose(&dom, &layout);
    let text = render::render(&layout, &is_content, format);
    Ok(Extracted { title: layout.head.title, text })
}

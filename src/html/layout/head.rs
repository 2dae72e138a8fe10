//! What a page says about itself.

use html5ever::local_name;

use super::{Kind, Layout, collapsed};
use crate::html::dom::{DOCUMENT, Dom};

/// A `<title>` that is never closed takes the whole page.
const MAX_BYTES: usize = 1000;

#[derive(Default)]
pub struct Head {
    /// The `<title>`, else the Open Graph title, else the first top heading.
    pub title: Option<String>,
    pub description: Option<String>,
    /// Whether the page's Open Graph type is `article`.
    pub is_article: bool,
}

fn tidy(text: &str) -> Option<String> {
    let text = collapsed([&text[..text.floor_char_boundary(MAX_BYTES)]]);
    (!text.is_empty()).then_some(text)
}

impl Head {
    pub(super) fn of(dom: &Dom, layout: &Layout) -> Self {
        let mut head = Self::default();
        let mut open_graph_title = None;
        // A stray element ends the `<head>` early, so the whole tree is searched.
        for id in DOCUMENT..dom.node_count() as u32 {
            let Some(element) = dom.element(id).filter(|element| element.is_html()) else {
                continue;
            };
            match *element.tag() {
                local_name!("title") if head.title.is_none() => {
                    head.title = dom.texts(id).next().and_then(|text| tidy(text.trim_start()));
                }
                local_name!("meta") => {
                    let name = element.attribute(local_name!("property"));
                    let name = name.or(element.attribute(local_name!("name")));
                    let content = element.attribute(local_name!("content")).unwrap_or("");
                    match name {
                        Some("og:title") => open_graph_title = tidy(content),
                        Some("og:type") => head.is_article = content == "article",
                        Some("description" | "og:description") => head.description = tidy(content),
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        head.title = head.title.or(open_graph_title).or_else(|| {
            tidy(layout.text(layout.blocks.iter().find(|block| block.kind == Kind::Heading(1))?))
        });
        head
    }
}

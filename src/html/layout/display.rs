//! How a browser would show an element, as far as its tag and attributes tell.

use html5ever::local_name;

use super::Style;
use crate::html::dom::{Dom, Element, NodeId};

#[derive(Clone, Copy, PartialEq)]
pub enum Display {
    None,
    Inline,
    Styled(Style),
    Link,
    Superscript,
    Subscript,
    LineBreak,
    Image,
    /// A field of a form.
    Control,
    /// An inline element whose text does not run on into its neighbours'.
    InlineBlock,
    Block,
    Heading(u8),
    Preformatted,
    Quote,
    List,
    Item,
    Table,
    Row,
    Cell,
}

impl Display {
    pub fn of(element: &Element) -> Self {
        let by_tag = match &**element.tag() {
            "div" | "p" | "section" | "article" | "main" | "header" | "footer" | "nav"
            | "aside" | "body" | "address" | "center" | "details" | "summary" | "dialog" | "dl"
            | "dt" | "dd" | "fieldset" | "legend" | "figure" | "figcaption" | "form" | "hgroup"
            | "hr" | "caption" | "search" | "noscript" => Self::Block,
            "a" if element.attribute(local_name!("href")).is_some() => Self::Link,
            "li" => Self::Item,
            "ul" | "ol" | "menu" | "dir" => Self::List,
            "head" | "title" | "script" | "style" | "template" | "svg" | "iframe" | "object"
            | "canvas" | "video" | "audio" | "datalist" | "noembed" | "noframes" | "rp" | "rt" => {
                Self::None
            }
            "img" => Self::Image,
            "br" => Self::LineBreak,
            "b" | "strong" => Self::Styled(Style::Strong),
            "i" | "em" => Self::Styled(Style::Emphasis),
            "code" | "tt" | "kbd" | "samp" => Self::Styled(Style::Code),
            "sup" => Self::Superscript,
            "sub" => Self::Subscript,
            "input" | "select" | "textarea" => Self::Control,
            "button" | "label" => Self::InlineBlock,
            tag @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                Self::Heading(tag.as_bytes()[1] - b'0')
            }
            "pre" | "listing" | "xmp" | "plaintext" => Self::Preformatted,
            "blockquote" => Self::Quote,
            "table" => Self::Table,
            "tr" => Self::Row,
            "td" | "th" => Self::Cell,
            _ => Self::Inline,
        };
        // Editors paste code as a `<div>` in this style. They also give `pre-wrap` to plain prose.
        match by_tag {
            Self::Block if style(element, "white-space") == Some("pre") => Self::Preformatted,
            _ => by_tag,
        }
    }

    pub fn is_block(self) -> bool {
        use Display::*;
        matches!(self, Block | Heading(_) | Preformatted | Quote | List | Item | Table | Row | Cell)
    }
}

fn style<'a>(element: &'a Element, property: &str) -> Option<&'a str> {
    element.attribute(local_name!("style"))?.split(';').find_map(|declaration| {
        let (name, value) = declaration.split_once(':')?;
        let value = value.split('!').next()?;
        name.trim().eq_ignore_ascii_case(property).then(|| value.trim())
    })
}

/// Returns whether the element is hidden from some readers, at least until a script shows it.
pub fn is_hidden(element: &Element) -> bool {
    element.attribute(local_name!("hidden")).is_some()
        || element.attribute(local_name!("aria-hidden")) == Some("true")
        || style(element, "display") == Some("none")
        || style(element, "visibility") == Some("hidden")
}

/// Returns whether the element's class is one that common style sheets show to screen readers only.
pub fn is_only_spoken(element: &Element) -> bool {
    element.classes().any(|class| {
        matches!(class, "sr-only" | "visually-hidden" | "visuallyhidden" | "screen-reader-text")
    })
}

/// Returns whether a `<code>` stands alone and has several lines. A style sheet then keeps them.
pub fn is_listing(dom: &Dom, code: NodeId) -> bool {
    let is_blank = |id: NodeId| dom.text(id).is_some_and(|text| text.trim_ascii().is_empty());
    dom.children(dom.parent(code)).all(|id| id == code || is_blank(id))
        && dom.texts(code).flat_map(|text| text.matches('\n')).nth(1).is_some()
}

/// Returns whether the element holds nothing but the numbers that a highlighter puts beside code.
pub fn is_line_numbers(dom: &Dom, id: NodeId, element: &Element) -> bool {
    let is_named_so = |class: &str| {
        matches!(class, "ln" | "lnt")
            || ["lineno", "linenos", "linenumber", "line-number", "line-numbers", "gutter"]
                .iter()
                .any(|name| class.ends_with(name))
    };
    let is_digits =
        |text: &str| text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b' ' | b'\n'));
    element.classes().any(is_named_so) && dom.texts(id).all(is_digits)
}

/// Returns whether the element is the sign, such as `¶`, that links a heading to itself.
pub fn is_permalink(dom: &Dom, id: NodeId, link: &Element) -> bool {
    let is_sign = |text: &str| matches!(text.trim(), "¶" | "#" | "§" | "🔗" | "\u{200b}" | "");
    link.attribute(local_name!("href")).is_some_and(|address| address.contains('#'))
        && dom.children(id).all(|child| dom.text(child).is_some_and(is_sign))
}

/// Returns the language that a highlighter's class names, on the element or just around or in it.
pub fn code_language(dom: &Dom, id: NodeId) -> Option<Box<str>> {
    let inner = dom.child_elements(id).next().map(|(child, _)| child);
    let outer = [dom.parent(id), dom.parent(dom.parent(id))];
    let is_name = |name: &&str| {
        (1..=20).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+#".contains(&byte))
            && !matches!(*name, "default" | "none")
    };
    let elements = inner.into_iter().chain([id]).chain(outer).filter_map(|id| dom.element(id));
    let names = elements.flat_map(Element::classes).flat_map(|class| {
        ["language-", "lang-", "highlight-"].iter().find_map(|prefix| class.strip_prefix(prefix))
    });
    names.into_iter().find(is_name).map(Box::from)
}

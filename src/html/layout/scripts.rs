//! Writes superscripts and subscripts as LaTeX does, so that 10⁶ does not become 106.

use super::collapsed;
use super::display::Display;
use crate::html::dom::{Data, Dom, NodeId};

/// Anything larger is small print, and not an exponent or an index.
const MAX_NODES: usize = 16;
const MAX_BYTES: usize = 48;

/// Returns `script` in braces, unless it is one character.
pub fn grouped(script: &str) -> String {
    match script.chars().count() {
        1 => script.to_owned(),
        _ => format!("{{{script}}}"),
    }
}

/// Returns the text for a `<sup>` or `<sub>` that follows `before`, or `None` if it is small print.
pub fn script(dom: &Dom, id: NodeId, before: &str, is_in_link: bool) -> Option<String> {
    if dom.descendants(id).nth(MAX_NODES).is_some() {
        return None;
    }
    let mut is_linked = is_in_link;
    let mut raw = String::new();
    append_children(dom, id, &mut raw, &mut is_linked)?;
    let text = collapsed([&*raw]);
    if text.len() > MAX_BYTES {
        return None;
    }
    let is_raised = Display::of(dom.element(id)?) == Display::Superscript;
    let is_ordinal = before.ends_with(|last: char| last.is_ascii_digit())
        && matches!(&*text, "st" | "nd" | "rd" | "th" | "er" | "re" | "e" | "ème" | "º" | "ª");
    let is_sign = text.chars().all(|sign| "®™©℠*†‡°$€£".contains(sign));
    let is_note = is_raised && is_linked && !is_in_link;
    let script = if is_ordinal || is_sign || text.starts_with('[') || text == "TM" {
        text
    } else if is_note {
        format!("[{text}]")
    } else {
        format!("{}{}", if is_raised { '^' } else { '_' }, grouped(&text))
    };
    let space = if raw.ends_with(char::is_whitespace) { " " } else { "" };
    Some(script + space)
}

fn append_children(dom: &Dom, id: NodeId, text: &mut String, is_linked: &mut bool) -> Option<()> {
    for child in dom.children(id) {
        match dom.data(child) {
            Data::Text(part) => text.push_str(part),
            Data::Element(element) => match Display::of(element) {
                Display::None => {}
                Display::Superscript | Display::Subscript => {
                    text.push_str(&script(dom, child, "", false)?);
                }
                display => {
                    *is_linked |= display == Display::Link;
                    append_children(dom, child, text, is_linked)?;
                }
            },
            Data::Document => {}
        }
    }
    Some(())
}

//! Linear models over words: those of an element's markup, and those of a block's text.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use html5ever::local_name;
use serde::{Deserialize, Serialize, Serializer};

use super::Page;
use super::outline::Totals;
pub use super::text::opening_words;
use crate::html::dom::Element;

/// Utility classes can run to hundreds, and say little.
const MAX_NAMES: usize = 8;

/// An element with more of the page's text than this is ignored, since it sets no block apart.
const MAX_TEXT_SHARE: f32 = 0.9;

#[derive(Default, Serialize, Deserialize)]
pub struct Vocabularies {
    pub markup: Vocabulary,
    pub text: Vocabulary,
}

/// Each word's evidence for content, in log-odds.
#[derive(Default, Serialize, Deserialize)]
pub struct Vocabulary(#[serde(serialize_with = "sorted")] pub HashMap<String, f32>);

fn sorted<S: Serializer>(weights: &HashMap<String, f32>, serializer: S) -> Result<S::Ok, S::Error> {
    weights.iter().collect::<BTreeMap<_, _>>().serialize(serializer)
}

/// Calls `visit` on each container's place and on each word of its markup.
pub fn markup_words(page: &Page, mut visit: impl FnMut(usize, &str)) {
    let lengths = Totals::of(page.lengths.iter().copied());
    let mut buffer = String::new();
    for (place, container) in page.outline.containers.iter().enumerate() {
        let tells = lengths.sum(&container.blocks) <= MAX_TEXT_SHARE * lengths.all();
        if let Some(element) = page.dom.element(container.node).filter(|_| tells) {
            element_words(element, &mut buffer, |word| visit(place, word));
        }
    }
}

/// Visits `<div`, `post`, `body` and `post-body` for `<div class="postBody">`.
fn element_words(element: &Element, buffer: &mut String, mut visit: impl FnMut(&str)) {
    buffer.clear();
    buffer.extend(["<", element.tag()]);
    visit(buffer);
    let attributes =
        [local_name!("id"), local_name!("role"), local_name!("itemprop"), local_name!("class")];
    let values = attributes.into_iter().filter_map(|name| element.attribute(name));
    for name in values.flat_map(str::split_ascii_whitespace).take(MAX_NAMES) {
        buffer.clear();
        let mut previous_start = None;
        for word in words_of_name(name).filter(|word| word.len() > 1) {
            buffer.push('-');
            let start = buffer.len();
            buffer.push_str(word);
            buffer[start..].make_ascii_lowercase();
            visit(&buffer[start..]);
            if let Some(previous_start) = previous_start.replace(start) {
                visit(&buffer[previous_start..]);
            }
        }
    }
}

/// Cuts a name at whatever is not a letter, and where a capital follows a small letter.
fn words_of_name(name: &str) -> impl Iterator<Item = &str> {
    let is_one_word = |first: &u8, next: &u8| {
        first.is_ascii_alphabetic()
            && (next.is_ascii_lowercase()
                || (next.is_ascii_uppercase() && first.is_ascii_uppercase()))
    };
    let mut end = 0;
    name.as_bytes().chunk_by(is_one_word).filter_map(move |word| {
        end += word.len();
        name.get(end - word.len()..end)
    })
}

/// Returns the factor by which each of a block's `words` counts.
pub fn text_scale(words: usize) -> f32 {
    1.0 / (words.max(1) as f32).sqrt()
}

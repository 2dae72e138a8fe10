//! Shows two texts side by side, with the words marked in which they differ.

use std::time::{Duration, Instant};

use itertools::Itertools;
use maud::{Markup, html};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use unicode_segmentation::UnicodeSegmentation;

use super::{count, size, text};

const MAX_COMPARED_BYTES: usize = 200_000;
/// After this long, the parts that are left are marked whole.
const MAX_TIME: Duration = Duration::from_millis(100);
/// A long run of equal text keeps this many bytes at each end.
const CONTEXT_BYTES: usize = 400;

fn folded(equal: &str) -> Markup {
    if equal.len() < 3 * CONTEXT_BYTES {
        return html! { (equal) };
    }
    let start = equal.floor_char_boundary(CONTEXT_BYTES);
    let end = equal.floor_char_boundary(equal.len() - CONTEXT_BYTES);
    let hidden = count(equal[start..end].chars().count() as u64);
    html! { (&equal[..start]) span.fold { (hidden) " equal characters" } (&equal[end..]) }
}

/// Each side has a caption and a text.
pub fn difference(old: (Markup, &str), new: (Markup, &str)) -> Markup {
    let is_cut = old.1.len().max(new.1.len()) > MAX_COMPARED_BYTES;
    let same = old.1.bytes().zip(new.1.bytes()).take_while(|(old, new)| old == new).count();
    let start =
        if is_cut { old.1.floor_char_boundary(same.saturating_sub(CONTEXT_BYTES)) } else { 0 };
    let [old_words, new_words] = [old.1, new.1].map(|whole| {
        let part = &whole[start..whole.floor_char_boundary(start + MAX_COMPARED_BYTES)];
        part.split_word_bounds().collect_vec()
    });
    let deadline = Some(Instant::now() + MAX_TIME);
    let edits = capture_diff_slices_deadline(Algorithm::Myers, &old_words, &new_words, deadline);
    let side = |is_new: bool| {
        html! { @for (tag, in_old, in_new) in edits.iter().map(|edit| edit.as_tag_tuple()) {
            @let part = if is_new { new_words[in_new].concat() } else {
                old_words[in_old].concat()
            };
            @if tag == DiffTag::Equal { (folded(&part)) }
            @else if part.is_empty() {}
            @else if is_new { ins { (part) } }
            @else { del { (part) } }
        } }
    };
    html! {
        @if old.1 == new.1 {
            p { "The two texts are the same." }
        } @else if is_cut {
            p.notice {
                "These texts are long, so only " (size(MAX_COMPARED_BYTES as u64))
                " of each are compared, from the first difference on."
            }
        }
        div.pair {
            figure { figcaption { (old.0) } (text(side(false))) }
            figure { figcaption { (new.0) } (text(side(true))) }
        }
    }
}

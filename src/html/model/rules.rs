//! Corrects the model's choice where its labels do not teach what a reader needs.

use std::ops::Range;

use itertools::izip;

use super::Page;
use crate::html::layout::Kind;

const MAX_NOTICE_LENGTH: f32 = 300.0;
/// A byline may lie between a headline and its text, so the text may be this many blocks ahead.
const HEADLINE_REACH: usize = 2;
/// A caption and a heading may lie between a table and the text around it.
const TABLE_REACH: usize = 3;

pub fn apply(page: &Page, is_content: &mut [bool]) {
    keep_figures(page, is_content);
    keep_headings(page, is_content);
    if is_only_a_notice(page, is_content) {
        is_content.fill(false);
    }
}

/// Keeps the headline of the content, which labels leave out, and any heading right before content.
fn keep_headings(page: &Page, is_content: &mut [bool]) {
    for (at, block) in page.layout.blocks.iter().enumerate().rev() {
        let reach = match block.kind {
            // A linked one is more often the name of the site.
            Kind::Heading(1) if block.counts.links == 0 => HEADLINE_REACH,
            Kind::Heading(_) => 1,
            _ => 0,
        };
        is_content[at] |= is_content[at + 1..].iter().take(reach).any(|is_kept| *is_kept);
    }
}

/// Returns whether all that was chosen is a few links, or a plea to turn scripts on.
fn is_only_a_notice(page: &Page, is_content: &[bool]) -> bool {
    let Page { layout, outline, lengths, .. } = page;
    let mut chosen = (0..is_content.len()).filter(|at| is_content[*at]);
    chosen.clone().map(|at| lengths[at]).sum::<f32>() < MAX_NOTICE_LENGTH
        && chosen.all(|at| {
            let block = &layout.blocks[at];
            outline.containers[outline.owners[at]].is_in_noscript()
                || 2 * block.counts.link_bytes > layout.text(block).len()
        })
}

fn is_among_content(is_content: &[bool], blocks: &Range<usize>) -> bool {
    is_content[..blocks.start].iter().rev().take(TABLE_REACH).any(|is_kept| *is_kept)
        && is_content[blocks.end..].iter().take(TABLE_REACH).any(|is_kept| *is_kept)
}

/// Keeps the code and the formulas that follow content, and all of a table that is mostly kept or
/// lies among content. Text reads badly without them.
fn keep_figures(page: &Page, is_content: &mut [bool]) {
    let mut start = 0;
    let is_one_table =
        |first: &Kind, next: &Kind| matches!(first, Kind::Row { .. }) && first == next;
    for blocks in page.layout.blocks.chunk_by(|first, next| is_one_table(&first.kind, &next.kind)) {
        let range = start..start + blocks.len();
        let is_kept = match blocks[0].kind {
            Kind::Row { .. } => {
                let rows = izip!(&is_content[range.clone()], &page.lengths[range.clone()]);
                rows.map(|(is_kept, length)| if *is_kept { *length } else { -length }).sum::<f32>()
                    >= 0.0
                    || is_among_content(is_content, &range)
            }
            _ if page.layout.is_technical(&blocks[0]) => {
                is_content[start] || (start > 0 && is_content[start - 1])
            }
            _ => is_content[start],
        };
        start = range.end;
        is_content[range].fill(is_kept);
    }
}

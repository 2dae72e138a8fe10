//! Lays out all the text that a page shows as a list of blocks, such as paragraphs and table rows.

mod display;
mod head;
mod math;
mod mathml;
mod scripts;
mod table;
mod walk;
mod writer;

use std::ops::Range;

pub use display::is_hidden;
pub use head::Head;

use super::dom::{Dom, NodeId};

#[derive(Default)]
pub struct Layout {
    pub head: Head,
    pub blocks: Vec<Block>,
    /// The blocks' texts, one after another.
    text: String,
    /// The offsets in `text` at which the style changes.
    styles: Vec<(usize, Style)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Paragraph,
    Heading(u8),
    Code {
        language: Option<Box<str>>,
    },
    /// A formula on a line of its own.
    Formula,
    Row {
        table: NodeId,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Style {
    #[default]
    Plain,
    Emphasis,
    Strong,
    Code,
    Formula,
    /// The separator of a row's cells.
    CellBorder,
}

/// What stands before the first block of a list's item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Marker {
    Bullet,
    Number(u32),
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub kind: Kind,
    range: Range<usize>,
    /// The innermost element that holds all of the text.
    pub owner: NodeId,
    pub marker: Option<Marker>,
    /// How many list items the block lies within.
    pub list_depth: u16,
    pub is_quoted: bool,
    pub counts: Counts,
}

/// What was met in a block, and since the block before it.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    pub link_bytes: usize,
    pub links: u32,
    /// The links that lead to a place on the same page, or nowhere.
    pub page_links: u32,
    pub elements: u32,
    pub images: u32,
    pub controls: u32,
}

impl Layout {
    pub fn of(dom: &Dom) -> Self {
        let mut layout = walk::lay_out(dom);
        layout.head = Head::of(dom, &layout);
        layout
    }

    pub fn text(&self, block: &Block) -> &str {
        &self.text[block.range.clone()]
    }

    /// Returns whether the block is code, or holds a formula.
    pub fn is_technical(&self, block: &Block) -> bool {
        matches!(block.kind, Kind::Code { .. })
            || self.runs(block).any(|(_, style)| style == Style::Formula)
    }

    /// Cuts the block's text where its style changes.
    pub fn runs(&self, block: &Block) -> impl Iterator<Item = (&str, Style)> {
        let Range { start, end } = block.range;
        let first = self.styles.partition_point(|(offset, _)| *offset <= start) - 1;
        let styles = &self.styles[first..];
        let ends = styles[1..].iter().map(|(offset, _)| *offset).chain([end]);
        styles.iter().zip(ends).take_while(move |((offset, _), _)| *offset < end).map(
            move |((offset, style), next)| (&self.text[start.max(*offset)..next.min(end)], *style),
        )
    }
}

/// Joins `parts`, with one space for each stretch of white space within.
fn collapsed<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    itertools::join(parts.into_iter().collect::<String>().split_whitespace(), " ")
}

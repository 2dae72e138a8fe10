//! Collects text into blocks, and treats white space as a browser does.

use super::{Block, Kind, Layout, Style};

/// What separates the text so far from the next. A stronger gap replaces a weaker one.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Gap {
    #[default]
    None,
    Space,
    Line,
}

#[derive(Default)]
pub struct Writer {
    layout: Layout,
    /// The block that is being written.
    pub block: Block,
    gap: Gap,
    /// The no-break spaces at the start of a line, with which old pages indent code.
    indent: usize,
}

/// Soft hyphens and zero-width spaces only tell a browser where it may break a line.
fn is_invisible(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{200b}' | '\u{feff}')
}

/// Returns the length of the start of `text` that needs no change.
fn plain_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut at = 0;
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'!'..=0xc1 => {}
            b' ' if at > 0 && matches!(bytes.get(at + 1), Some(b'!'..=b'~')) => {}
            _ => {
                let character = text[at..].chars().next().unwrap_or(' ');
                if character <= ' ' || character == '\u{a0}' || is_invisible(character) {
                    break;
                }
            }
        }
        at += 1;
    }
    at
}

impl Writer {
    /// Returns the text of the block so far.
    pub fn text(&self) -> &str {
        &self.layout.text[self.block.range.start..]
    }

    pub fn blocks(&mut self) -> &mut [Block] {
        &mut self.layout.blocks
    }

    /// Writes text in which white space collapses.
    pub fn flow(&mut self, mut text: &str, style: Style) {
        loop {
            let (plain, rest) = text.split_at(plain_length(text));
            self.write(plain, style);
            text = rest.trim_ascii_start();
            if text.len() < rest.len() {
                self.space();
                continue;
            }
            let Some(character) = text.chars().next() else { return };
            text = &text[character.len_utf8()..];
            let starts_line =
                self.gap == Gap::Line || (style == Style::Code && self.text().is_empty());
            if character == '\u{a0}' && starts_line {
                self.indent += 1;
            } else if !is_invisible(character) {
                self.space();
            }
        }
    }

    /// Writes text as it is.
    pub fn write(&mut self, text: &str, style: Style) {
        if text.is_empty() {
            return;
        }
        match std::mem::take(&mut self.gap) {
            _ if self.text().is_empty() => {}
            Gap::None => {}
            Gap::Space if self.text().ends_with(' ') => {}
            Gap::Space => self.layout.text.push(' '),
            Gap::Line => self.layout.text.push('\n'),
        }
        self.layout.text.extend(std::iter::repeat_n(' ', std::mem::take(&mut self.indent)));
        // Two borders in a row enclose an empty cell, so they are not joined.
        let last_style = self.layout.styles.last().map(|(_, style)| *style);
        if last_style != Some(style) || style == Style::CellBorder {
            self.layout.styles.push((self.layout.text.len(), style));
        }
        self.layout.text.push_str(text);
    }

    pub fn space(&mut self) {
        if self.gap == Gap::None {
            self.gap = Gap::Space;
        }
    }

    /// Starts a new line in the block. Returns whether that leaves the line before it empty.
    pub fn break_line(&mut self) -> bool {
        self.indent = 0;
        std::mem::replace(&mut self.gap, Gap::Line) == Gap::Line
    }

    /// Ends the block, and returns it unless it is blank.
    pub fn end_block(&mut self, kind: Kind) -> Option<&mut Block> {
        self.gap = Gap::None;
        self.indent = 0;
        let start = self.block.range.start;
        let text = self.text().trim_end();
        let is_border = |character: char| character == '|' && matches!(kind, Kind::Row { .. });
        if text.chars().all(|character| character.is_whitespace() || is_border(character)) {
            self.layout.text.truncate(start);
            let styles = &mut self.layout.styles;
            styles.truncate(styles.partition_point(|(offset, _)| *offset < start));
            return None;
        }
        // The first line of code keeps its indentation, but blank lines before it go.
        let blank = &text[..text.len() - text.trim_start().len()];
        let range = start + blank.rfind('\n').map_or(0, |at| at + 1)..start + text.len();
        let end = self.layout.text.len();
        let block =
            std::mem::replace(&mut self.block, Block { range: end..end, ..Block::default() });
        self.layout.blocks.push(Block { kind, range, ..block });
        self.layout.blocks.last_mut()
    }

    pub fn finish(self) -> Layout {
        self.layout
    }
}

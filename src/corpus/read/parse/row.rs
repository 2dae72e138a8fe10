//! One row of a CSV or TSV file.
//!
//! CSV readers take any quotation mark on trust. In a TSV that was written without quoting, a text
//! that opens with one then swallows the rows after it. So each quoted cell is checked here, and a
//! row that fails is read again with its quotation marks as plain text.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use crate::corpus::read::input::window::lines;

/// Stands for "none" in a table of one column: UTF-8 never has this byte.
pub const NO_DELIMITER: u8 = 0xff;

#[derive(Default)]
pub struct Row {
    pub cells: Vec<Vec<u8>>,
    /// How many bytes of the file it takes, its line end included.
    pub length: usize,
    pub quoting: Quoting,
    /// How far ahead reading it had to look.
    pub scanned: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Quoting {
    #[default]
    Valid,
    /// A quoted cell went on after its closing quotation mark.
    Irregular,
    /// A quoted cell ran to the end of the file.
    Unclosed,
}

impl Row {
    pub fn is_blank(&self) -> bool {
        self.width() == 0
    }

    /// Returns the number of cells, not counting blank ones at the end.
    pub fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.trim_ascii().is_empty()).map_or(0, |last| last + 1)
    }
}

pub struct RowReader {
    csv: Reader,
    pub delimiter: u8,
    /// Whether a space follows each delimiter, as in a table that was typed.
    pub spaced: bool,
    /// How many columns the table has, once that is known.
    pub columns: usize,
}

impl RowReader {
    pub fn new(delimiter: u8) -> Self {
        Self {
            csv: ReaderBuilder::new().delimiter(delimiter).build(),
            delimiter,
            spaced: false,
            columns: 0,
        }
    }

    /// Reads the row that `bytes` begins with. Unless the file has `ended`, `None` asks for more
    /// bytes.
    pub fn read(&mut self, bytes: &[u8], ended: bool) -> Option<Row> {
        let line = memchr::memchr2(b'\n', b'\r', bytes).or(ended.then_some(bytes.len()))?;
        let mut row = Row::default();
        if bytes[..line].contains(&b'"') {
            self.read_quoted(bytes, ended, &mut row)?;
            if row.quoting == Quoting::Valid
                && row.length > line
                && self.are_tsv_rows(&bytes[..row.length])
            {
                row.quoting = Quoting::Irregular;
            }
        }
        if row.cells.is_empty() || row.quoting != Quoting::Valid {
            let cell = |(index, cell): (usize, &[u8])| cell[self.padding(index, cell)..].to_vec();
            row.cells =
                bytes[..line].split(|byte| *byte == self.delimiter).enumerate().map(cell).collect();
            row.length = line;
        }
        row.length += match bytes[row.length..] {
            [b'\r', b'\n', ..] => 2,
            [b'\r'] if !ended => return None,
            [] => 0,
            _ => 1,
        };
        Some(row)
    }

    /// Reads cells until the row ends, or until one is wrongly quoted.
    fn read_quoted(&mut self, bytes: &[u8], ended: bool, row: &mut Row) -> Option<()> {
        self.csv.reset();
        let mut at = 0;
        let mut chunk = [0; 1024];
        loop {
            at += self.padding(row.cells.len(), &bytes[at..]);
            let start = at;
            let mut cell = Vec::new();
            let (end, is_last) = loop {
                if at == bytes.len() && !ended {
                    return None;
                }
                let at_end = at == bytes.len();
                let (result, read, written) = self.csv.read_field(&bytes[at..], &mut chunk);
                cell.extend(&chunk[..written]);
                at += read;
                match result {
                    ReadFieldResult::Field { record_end } => {
                        break (at - usize::from(!at_end), record_end);
                    }
                    ReadFieldResult::End => break (at, true),
                    ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
                }
            };
            let raw = &bytes[start..end];
            row.length = end;
            row.scanned = end;
            if raw.starts_with(b"\"") {
                // Spaces after the closing mark are not part of the cell.
                let spaces = raw.iter().rev().take_while(|byte| **byte == b' ').count();
                cell.truncate(cell.len() - spaces);
                let raw = &raw[..raw.len() - spaces];
                let quoted_length =
                    cell.len() + 2 + cell.iter().filter(|byte| **byte == b'"').count();
                if raw.len() != quoted_length || !raw.ends_with(b"\"") {
                    row.quoting = if raw.len() + 1 == quoted_length && end == bytes.len() {
                        Quoting::Unclosed
                    } else {
                        Quoting::Irregular
                    };
                    return Some(());
                }
            }
            row.cells.push(cell);
            if is_last {
                return Some(());
            }
        }
    }

    /// Returns whether each line of `bytes` is a whole row by itself, so that two stray marks only
    /// happen to pair up.
    fn are_tsv_rows(&self, bytes: &[u8]) -> bool {
        let is_row = |line: &[u8]| {
            !line.starts_with(b"\t") && line.split(|byte| *byte == b'\t').count() == self.columns
        };
        self.delimiter == b'\t' && self.columns > 1 && lines(bytes).all(is_row)
    }

    /// Counts the spaces that `bytes` begins with that are padding, and not part of the cell at
    /// `index`.
    fn padding(&self, index: usize, bytes: &[u8]) -> usize {
        if self.spaced && index > 0 {
            bytes.iter().take_while(|byte| **byte == b' ').count()
        } else {
            0
        }
    }
}

//! Tells a table of data from one that only arranges a page.

use html5ever::local_name;

use super::display::Display;
use crate::html::dom::{Data, Dom, Element, NodeId};

const MAX_CELL_BYTES: usize = 400;
const MAX_CELL_BREAKS: usize = 6;
/// Header cells are good evidence of data, and allow this many times more in a cell.
const ALLOWANCE_WITH_HEADERS: usize = 4;

const MAX_COLUMN_SPAN: usize = 8;
/// Cells span rows only in this many columns, which bounds the borders that one tag can cause.
const MAX_SPANNED_COLUMNS: usize = 16;

/// Gives each cell its column.
#[derive(Default)]
pub struct Grid {
    /// Counts, for each column, the rows that an earlier cell still covers.
    covered_rows: [usize; MAX_SPANNED_COLUMNS],
    last_column: usize,
    next_column: usize,
}

impl Grid {
    pub fn begin_row(&mut self) {
        let covered_rows = self.covered_rows.map(|rows| rows.saturating_sub(1));
        *self = Self { covered_rows, ..Self::default() };
    }

    /// Returns the number of borders before the row's next cell.
    pub fn place(&mut self, cell: &Element) -> usize {
        let span = |name| cell.attribute(name).and_then(|span| span.parse().ok()).unwrap_or(1);
        let covered = self.covered_rows.iter().skip(self.next_column).take_while(|rows| **rows > 0);
        let column = self.next_column + covered.count();
        self.next_column = column + span(local_name!("colspan")).clamp(1, MAX_COLUMN_SPAN);
        let own = self.covered_rows.iter_mut().take(self.next_column).skip(column);
        own.for_each(|rows| *rows = span(local_name!("rowspan")));
        column - std::mem::replace(&mut self.last_column, column)
    }
}

/// Returns whether each of the table's rows should be one line.
pub fn holds_data(dom: &Dom, table: NodeId) -> bool {
    let role = dom.element(table).and_then(|table| table.attribute(local_name!("role")));
    if matches!(role, Some("presentation" | "none")) {
        return false;
    }
    let mut allowance = 1;
    let mut has_columns = false;
    let mut cells_in_row = 0;
    let mut bytes = 0;
    let mut breaks = 0;
    // The search ends at a nested table, so that each node is looked at for one table only.
    for id in dom.descendants(table) {
        match dom.data(id) {
            Data::Element(element) => match Display::of(element) {
                Display::Table | Display::Preformatted | Display::Heading(1 | 2) => return false,
                Display::Row => cells_in_row = 0,
                Display::Cell => {
                    if *element.tag() == local_name!("th") {
                        allowance = ALLOWANCE_WITH_HEADERS;
                    }
                    cells_in_row += 1;
                    has_columns |= cells_in_row > 1;
                    bytes = 0;
                    breaks = 0;
                }
                display => {
                    breaks += usize::from(display.is_block() || display == Display::LineBreak)
                }
            },
            Data::Text(text) => bytes += text.trim_ascii().len(),
            Data::Document => {}
        }
        if bytes > allowance * MAX_CELL_BYTES || breaks > allowance * MAX_CELL_BREAKS {
            return false;
        }
    }
    has_columns
}

//! Tells a table of data from one that only arranges a page.

use html5ever::local_name;

use super::display::Display;
use crate::html::dom::{Data, Dom, NodeId};

const MAX_CELL_BYTES: usize = 400;
const MAX_CELL_BREAKS: usize = 6;
/// Header cells are good evidence of data, and allow this many times more in a cell.
const ALLOWANCE_WITH_HEADERS: usize = 4;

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

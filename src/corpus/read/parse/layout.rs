//! Finds a table's delimiter and header in its first rows.

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::Itertools;

use super::record;
use super::row::{NO_DELIMITER, Row, RowReader};
use crate::corpus::read::output::batch::Reason;
use crate::corpus::read::{Format, ReadOptions};

/// Caps the rows that are looked at, not counting blank ones.
const SAMPLE_ROWS: usize = 100;
/// Caps the rows above the header that may be titles.
const MAX_TITLE_ROWS: usize = 30;

pub struct Layout {
    pub reader: RowReader,
    /// The columns' names. Those that the header leaves blank are empty.
    pub names: Vec<String>,
    pub text_column: usize,
    /// The header's cells as they stand, and how many bytes it and the rows above it take.
    pub header: Option<(Vec<Vec<u8>>, usize)>,
    pub title_rows: usize,
    /// Whether it is plainly a table, whatever the file is called.
    pub is_convincing: bool,
    /// Whether it has several columns, and either begins the file or fits most rows.
    is_plausible: bool,
    /// How many rows of the sample fit the columns.
    fitting_rows: usize,
}

impl Layout {
    /// Tries each delimiter, and takes the header that the rows beneath it fit best.
    pub fn find(
        head: &[u8],
        claimed: Option<Format>,
        options: &ReadOptions,
    ) -> Result<Self, Reason> {
        let mut delimiters = [b',', b';', b'\t', b'|', NO_DELIMITER];
        if claimed == Some(Format::Tsv) {
            delimiters[..3].rotate_right(1);
        }
        let samples = delimiters.map(|delimiter| (delimiter, sample(head, delimiter)));
        let candidates = samples.iter().flat_map(|(delimiter, rows)| match &options.columns {
            Some(columns) => Vec::from_iter(Self::with_columns(*delimiter, rows, columns, options)),
            None => (0..rows.len().min(MAX_TITLE_ROWS + 1))
                .filter_map(|at| Self::with_header(*delimiter, rows, at, options))
                .collect(),
        });
        // A title may be the word "Text" alone, and one column fits any row, so plausible tables go
        // first.
        let rank =
            |layout: &Self| (layout.is_plausible, layout.fitting_rows, Reverse(layout.title_rows));
        candidates.rev().max_by_key(rank).ok_or_else(|| {
            if let Some(columns) = &options.columns {
                return format!("`columns` {}", record::no_text(columns.split(','), options));
            }
            let widest = samples
                .iter()
                .rev()
                .flat_map(|(_, rows)| rows.iter().take(1))
                .max_by_key(|(row, _)| row.width());
            let names = widest.map(|(row, _)| names_in(row)).unwrap_or_default();
            format!(
                "Its header {}, or name all columns in `columns` if it has no header",
                record::no_text(names.iter().map(String::as_str), options)
            )
        })
    }

    fn with_columns(
        delimiter: u8,
        rows: &[(Row, usize)],
        columns: &str,
        options: &ReadOptions,
    ) -> Option<Self> {
        let layout =
            Self::new(delimiter, columns.split(',').map(str::to_owned).collect(), rows, options)?;
        if layout.names.len() > 1 || delimiter == NO_DELIMITER {
            return Some(layout);
        }
        // One name was given, but rows that all have the same several cells are not one column.
        let is_wider = rows.len() > 1
            && rows
                .iter()
                .map(|(row, _)| row.cells.len())
                .all_equal_value()
                .is_ok_and(|cells| cells > 1);
        is_wider.then_some(Self { is_plausible: true, ..layout })
    }

    fn with_header(
        delimiter: u8,
        rows: &[(Row, usize)],
        at: usize,
        options: &ReadOptions,
    ) -> Option<Self> {
        let (header, end) = &rows[at];
        let mut layout = Self::new(delimiter, names_in(header), &rows[at + 1..], options)?;
        // In a table without a header, a cell may hold the word "content" too. A similar row above
        // it gives that away, whereas a title is narrower, has gaps or repeats, or is set off by a
        // blank row.
        let is_like_a_row = |(above, above_end): &(Row, usize)| {
            let cells = &above.cells[..above.width()];
            above_end + header.length == *end
                && cells.len() >= header.width()
                && cells.iter().all(|cell| !cell.is_empty())
                && cells.iter().all_unique()
        };
        let has_id = record::find(layout.names.iter().map(String::as_str), "id").is_some();
        let is_data = !has_id && rows[..at].last().is_some_and(is_like_a_row);
        if is_data || (header.cells.len() == 1) != (delimiter == NO_DELIMITER) {
            return None;
        }
        layout.is_plausible |= at == 0 && layout.names.len() > 1;
        let later_names = &header.cells[1..header.width()];
        layout.reader.spaced =
            !later_names.is_empty() && later_names.iter().all(|cell| cell.starts_with(b" "));
        let is_convincing = layout.is_convincing && at == 0;
        Some(Self {
            header: Some((header.cells.clone(), *end)),
            title_rows: at,
            is_convincing,
            ..layout
        })
    }

    fn new(
        delimiter: u8,
        names: Vec<String>,
        rows: &[(Row, usize)],
        options: &ReadOptions,
    ) -> Option<Self> {
        let (text_column, _) = record::find_text(names.iter().map(String::as_str), options)?;
        let fitting_rows = rows
            .iter()
            .filter(|(row, _)| (row.width()..=row.cells.len()).contains(&names.len()))
            .count();
        let is_plausible = names.len() > 1 && fitting_rows * 2 > rows.len();
        let is_convincing = is_plausible && fitting_rows * 10 >= rows.len() * 9;
        let reader = RowReader::new(delimiter);
        let names = distinct(names);
        Some(Self {
            reader,
            names,
            text_column,
            header: None,
            title_rows: 0,
            is_convincing,
            is_plausible,
            fitting_rows,
        })
    }
}

/// Returns the first rows that are not blank, each with where it ends.
fn sample(head: &[u8], delimiter: u8) -> Vec<(Row, usize)> {
    let mut reader = RowReader::new(delimiter);
    let mut end = 0;
    let rows = std::iter::from_fn(|| {
        let row = reader.read(head.get(end..).filter(|rest| !rest.is_empty())?, true)?;
        end += row.length;
        Some((row, end))
    });
    rows.filter(|(row, _)| !row.is_blank()).take(SAMPLE_ROWS).collect()
}

fn names_in(header: &Row) -> Vec<String> {
    // The quotes are trimmed here, since a name after a space is not read as quoted until `spaced`
    // is set.
    header.cells[..header.width()]
        .iter()
        .map(|cell| String::from_utf8_lossy(cell).trim().trim_matches('"').to_owned())
        .collect()
}

/// Numbers the names that repeat, so that no column hides another.
fn distinct(names: Vec<String>) -> Vec<String> {
    let mut taken: HashSet<_> = names.iter().cloned().collect();
    let mut counts = std::collections::HashMap::new();
    let rename = |name: String| {
        let name = name.trim().to_owned();
        let count = counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 || name.is_empty() {
            return name;
        }
        (*count..)
            .map(|n| format!("{name}_{n}"))
            .find(|new| taken.insert(new.clone()))
            .expect("numbers do not run out")
    };
    names.into_iter().map(rename).collect_vec()
}

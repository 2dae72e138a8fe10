//! CSV and TSV, as spreadsheets save them and people type them.

use std::sync::Arc;

use crate::corpus::Fields;
use crate::corpus::meta::quoted;
use crate::corpus::read::input::window::{Window, count_line_ends};
use crate::corpus::read::output::batch::{Batch, Reason, utf8};
use crate::corpus::read::output::notes::Remark;
use crate::corpus::read::output::sink::Sink;
use crate::corpus::read::parse::layout::Layout;
use crate::corpus::read::parse::record;
use crate::corpus::read::parse::row::{Quoting, Row};
use crate::corpus::read::reader::{HEAD_BYTES, MAX_RECORD_BYTES, Reader};
use crate::corpus::read::refusal::refusal;
use crate::error::Result;

struct Columns {
    names: Vec<String>,
    text: usize,
    /// TSV is often written without any quoting, so there a lone quotation mark is no damage.
    is_tsv: bool,
}

pub const READER: Reader = Reader { extensions: &["csv"], has_magic: None, read };

fn read(mut input: Window, sink: &mut Sink) -> Result<()> {
    let head = input.peek(HEAD_BYTES)?;
    let head = &head[..head.len().min(HEAD_BYTES)];
    if head.trim_ascii().is_empty() && head.len() < HEAD_BYTES {
        return Ok(());
    }
    let Layout { mut reader, names, text_column, header, title_rows, .. } =
        Layout::find(head, sink.claimed, sink.options).map_err(|why| refusal(why + "."))?;
    let (header, header_end) =
        header.unwrap_or_else(|| (names.iter().map(|name| name.clone().into()).collect(), 0));
    utf8(&header.concat()).map_err(|why| refusal(format!("In its header, {why}.")))?;
    let mut line = 1 + count_line_ends(input.advance(header_end));
    if title_rows > 0 {
        sink.warn(format!(
            "The header is on line {}. The {title_rows} rows above it were taken for a title, and \
             not read.",
            line - 1
        ))?;
        sink.submit(0, move |batch| {
            (1..=title_rows as u64)
                .for_each(|row| batch.pass_over(row, "it is a title above the header".into()))
        })?;
    }

    let columns = Arc::new(Columns { names, text: text_column, is_tsv: reader.delimiter == b'\t' });
    // Each document's metadata repeats the columns' names.
    let name_bytes: usize = columns.names.iter().map(String::len).sum();
    let mut read = 0;
    let mut scanned = 0;
    reader.columns = columns.names.len();
    while input.skip_bom().and(input.peek(1)).map(|ahead| !ahead.is_empty())? {
        let row = input.scan(MAX_RECORD_BYTES, |bytes, ended| reader.read(bytes, ended))?;
        let unclosed = || {
            refusal(format!(
                "The row on line {line} is over 256 MiB long, or has a quotation mark that is \
                 never closed."
            ))
        };
        let row = row.ok_or_else(unclosed)?;
        read += row.length;
        scanned += row.scanned;
        // A row that is read again after a long way ahead would otherwise make the time quadratic.
        if scanned > 4 * read + MAX_RECORD_BYTES {
            return Err(unclosed());
        }
        let number = line;
        let columns = columns.clone();
        line += count_line_ends(input.advance(row.length));
        if row.quoting == Quoting::Unclosed && !columns.is_tsv && !input.peek(1)?.is_empty() {
            sink.warn(format!(
                "A quotation mark on line {number} is never closed. The lines after it were read \
                 as rows, but may be the rest of its cell."
            ))?;
        }
        if row.cells == header && columns.names.len() > 1 {
            sink.submit(0, move |batch| batch.pass_over(number, "it repeats the header".into()))?;
        } else if !row.is_blank() {
            sink.submit(row.length + 32 * row.cells.len() + name_bytes, move |batch| {
                batch.record(number, |batch| keep(&row, &columns, number, batch))
            })?;
        }
    }
    Ok(())
}

fn keep(row: &Row, columns: &Columns, line: u64, batch: &mut Batch) -> Result<(), Reason> {
    let cells = row.width().max(row.cells.len().min(columns.names.len()));
    let wanted = columns.names.len();
    let is_malformed = row.quoting == Quoting::Irregular && cells != wanted;
    if is_malformed || (row.quoting == Quoting::Unclosed && !columns.is_tsv) {
        return Err("a quotation mark in it is never closed, or is not doubled".into());
    }
    if cells > wanted || cells <= columns.text {
        return Err(format!(
            "it has {cells} cells, but the table has {wanted} columns; a cell with a delimiter or \
             a line break must be quoted"
        ));
    }
    let text = utf8(&row.cells[columns.text])?;
    let mut fields = Fields::default();
    for (index, (name, cell)) in columns.names.iter().zip(&row.cells).enumerate() {
        if index != columns.text && !(name.is_empty() && cell.is_empty()) {
            let name =
                if name.is_empty() { format!("column_{}", index + 1).into() } else { name.into() };
            fields.0.push((name, quoted(utf8(cell)?).into()));
        }
    }
    batch.has_cells = true;
    let kept = record::keep(text, fields, line, batch);
    batch.has_cells = false;
    kept?;
    batch.remark_if(text.is_empty(), Remark::EmptyCell);
    batch.remark_if(cells < wanted, Remark::ShortRow);
    batch.remark_if(row.quoting != Quoting::Valid, Remark::LiteralQuotes);
    Ok(())
}

//! Writes the chosen blocks as plain text or as Markdown.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::layout::{Block, Kind, Layout, Marker, Style};

/// Deeper lists are not indented further, so that the text cannot outgrow its page by much.
const MAX_LIST_DEPTH: usize = 6;

/// How extracted text is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TextFormat {
    /// A line for each paragraph, heading, list item and table row.
    #[default]
    Text,
    /// The same, with Markdown's headings, emphasis, quotes, code fences and tables.
    Markdown,
}

pub fn render(layout: &Layout, is_content: &[bool], format: TextFormat) -> String {
    let blocks = layout.blocks.iter().zip(is_content).filter(|(_, is_content)| **is_content);
    let blocks = blocks.map(|(block, _)| block).collect_vec();
    let mut output = String::new();
    let mut items = OpenItems::default();
    for (index, block) in blocks.iter().enumerate() {
        let (marker, indent) = items.enter(block);
        let previous = index.checked_sub(1).map(|index| blocks[index]);
        if previous.is_some() {
            output.push('\n');
        }
        if format == TextFormat::Text {
            // Code is not indented with its item, which would change its meaning.
            if !matches!(block.kind, Kind::Code { .. }) {
                output += &marker;
            }
            output += layout.text(block);
            continue;
        }
        let quote = if block.is_quoted { "> " } else { "" };
        let continues = previous.is_some_and(|previous| continues(previous, block));
        if previous.is_some() && !continues {
            let is_one_quote = block.is_quoted && previous.is_some_and(|other| other.is_quoted);
            output += if is_one_quote { ">\n" } else { "\n" };
        }
        let text = markdown(layout, &blocks[index..], continues);
        let first_prefix = format!("{quote}{marker:indent$}");
        let prefix = format!("\n{quote}{:indent$}", "");
        for (number, line) in text.split('\n').enumerate() {
            let prefix = if number == 0 { &first_prefix } else { &prefix };
            output += if line.is_empty() { prefix.trim_end_matches(' ') } else { prefix };
            output += line;
        }
    }
    output
}

/// The list items that have been written and are still open, each with its depth on the page and
/// the column at which its text starts.
#[derive(Default)]
struct OpenItems(Vec<(u16, usize)>);

impl OpenItems {
    /// Returns the block's indented marker, if it has one, and the column at which its text starts.
    fn enter(&mut self, block: &Block) -> (String, usize) {
        let outer_depth = block.list_depth.saturating_sub(u16::from(block.marker.is_some()));
        self.0.retain(|(depth, _)| *depth <= outer_depth);
        self.0.truncate(MAX_LIST_DEPTH - usize::from(block.marker.is_some()));
        let indent = self.0.last().map_or(0, |(_, column)| *column);
        let marker = match block.marker {
            None => return (String::new(), indent),
            Some(Marker::Bullet) => format!("{:indent$}- ", ""),
            Some(Marker::Number(number)) => format!("{:indent$}{number}. ", ""),
        };
        let column = marker.len();
        self.0.push((block.list_depth, column));
        (marker, column)
    }
}

/// Returns whether `block` goes on with the table or the list of `previous`.
fn continues(previous: &Block, block: &Block) -> bool {
    match block.kind {
        Kind::Row { .. } => previous.kind == block.kind,
        _ => block.marker.is_some() && previous.marker.is_some(),
    }
}

/// Writes the first of `blocks`. The others tell how wide a table is.
fn markdown(layout: &Layout, blocks: &[&Block], continues: bool) -> String {
    let block = blocks[0];
    match &block.kind {
        Kind::Paragraph => inline(layout, block).split('\n').map(escape_start).join("\n"),
        Kind::Heading(level) => {
            format!("{} {}", "#".repeat(*level as usize), inline(layout, block))
        }
        Kind::Formula => layout.text(block).into(),
        Kind::Code { language } => {
            let code = layout.text(block);
            let fence = "`".repeat(3.max(longest_backticks(code) + 1));
            format!("{fence}{}\n{code}\n{fence}", language.as_deref().unwrap_or(""))
        }
        Kind::Row { .. } if continues => format!("| {} |", inline(layout, block)),
        Kind::Row { .. } => {
            let borders = |row: &&Block| {
                layout.runs(row).filter(|(_, style)| *style == Style::CellBorder).count()
            };
            // Markdown drops the cells of a row that is wider than the first.
            let rows = blocks.iter().take_while(|row| row.kind == block.kind);
            let most = rows.map(borders).max().unwrap_or(0);
            let padding = " |".repeat(most - borders(&block));
            format!("| {} |{padding}\n|{}", inline(layout, block), " --- |".repeat(most + 1))
        }
    }
}

fn longest_backticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

fn inline(layout: &Layout, block: &Block) -> String {
    let mut line = String::new();
    let is_row = matches!(block.kind, Kind::Row { .. });
    let is_heading = matches!(block.kind, Kind::Heading(_));
    for (run, style) in layout.runs(block) {
        let text = run.trim();
        let (before, after) = run.split_at(run.len() - run.trim_start().len());
        let has_word = text.contains(char::is_alphanumeric);
        let marked = match style {
            Style::CellBorder | Style::Formula => text.into(),
            Style::Code if !text.is_empty() => {
                let quotes = "`".repeat(longest_backticks(text) + 1);
                let padding = if quotes.len() > 1 { " " } else { "" };
                format!("{quotes}{padding}{text}{padding}{quotes}")
            }
            Style::Strong if has_word && !is_heading => format!("**{}**", escape(text)),
            Style::Emphasis if has_word => format!("*{}*", escape(text)),
            _ => escape(text),
        };
        line += before;
        line +=
            &if is_row && style != Style::CellBorder { marked.replace('|', r"\|") } else { marked };
        line += &after[text.len()..];
    }
    line
}

/// Escapes what Markdown would take for emphasis, code or a tag. Text with LaTeX in it is left
/// alone, since a backslash would change the formula.
fn escape(text: &str) -> String {
    if text.contains('\\') || text.matches('$').nth(1).is_some() {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    let mut previous = ' ';
    for (at, character) in text.char_indices() {
        let next = text[at + character.len_utf8()..].chars().next().unwrap_or(' ');
        let is_syntax = match character {
            '`' => true,
            '*' => !next.is_whitespace() || !previous.is_whitespace(),
            '_' => !previous.is_alphanumeric() && !next.is_whitespace() && next != '{',
            '<' => next.is_ascii_alphabetic() || matches!(next, '/' | '!' | '?'),
            _ => false,
        };
        if is_syntax {
            escaped.push('\\');
        }
        escaped.push(character);
        previous = character;
    }
    escaped
}

/// Escapes a line that Markdown would take for a heading or a quote.
fn escape_start(line: &str) -> String {
    let is_heading = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
    let backslash = if is_heading || line.starts_with('>') { "\\" } else { "" };
    format!("{backslash}{line}")
}

//! Walks a page's tree in order, and writes what each element shows.

use html5ever::local_name;

use super::display::{self, Display};
use super::math::{self, Formula};
use super::writer::Writer;
use super::{Kind, Layout, Marker, Style, scripts, table};
use crate::html::dom::{DOCUMENT, Data, Dom, Element, NodeId};

/// An item with more blocks than this, of which the first is short, is a post or a card.
const MAX_ITEM_BLOCKS: usize = 3;
const SHORT_BYTES: usize = 40;

/// What an element hands down to those in it.
#[derive(Clone, Copy, Default)]
struct Inherited {
    style: Style,
    is_link: bool,
    is_quoted: bool,
    heading: Option<u8>,
    /// The `<pre>` that the element lies in.
    code: Option<NodeId>,
    /// The nearest table, if it holds data.
    data_table: Option<NodeId>,
    is_in_row: bool,
    list_depth: u16,
}

struct OpenElement {
    id: NodeId,
    display: Display,
    inherited: Inherited,
    first_block: usize,
    /// In a numbered list, this is the next item's number.
    counter: Option<u32>,
}

struct Walk<'a> {
    dom: &'a Dom,
    writer: Writer,
    open: Vec<OpenElement>,
    /// How many elements have stayed open since the block's first text.
    open_throughout: usize,
    marker: Option<Marker>,
    /// A table of data has no table in it, so one is enough.
    grid: table::Grid,
}

pub fn lay_out(dom: &Dom) -> Layout {
    let root = OpenElement {
        id: DOCUMENT,
        display: Display::Block,
        inherited: Inherited::default(),
        first_block: 0,
        counter: None,
    };
    let mut walk = Walk {
        dom,
        writer: Writer::default(),
        open: vec![root],
        open_throughout: 1,
        marker: None,
        grid: table::Grid::default(),
    };
    let mut next = dom.first_child(DOCUMENT);
    while !walk.open.is_empty() {
        next = match next {
            Some(id) if walk.enter(id) => dom.first_child(id),
            Some(id) => dom.next_sibling(id),
            None => dom.next_sibling(walk.leave()),
        };
    }
    walk.writer.finish()
}

impl Walk<'_> {
    fn parent(&mut self) -> &mut OpenElement {
        self.open.last_mut().expect("the document is open")
    }

    fn inherited(&mut self) -> Inherited {
        self.parent().inherited
    }

    /// Handles a node, and returns whether its children are to be walked.
    fn enter(&mut self, id: NodeId) -> bool {
        match self.dom.data(id) {
            Data::Element(element) => {
                self.writer.block.counts.elements += 1;
                let display = match Display::of(element) {
                    Display::Styled(Style::Code)
                        if self.inherited().code.is_none() && display::is_listing(self.dom, id) =>
                    {
                        Display::Preformatted
                    }
                    display => display,
                };
                let has_content = !self.write_whole(id, element, display);
                if has_content {
                    self.open(id, element, display);
                }
                return has_content;
            }
            Data::Text(text) => self.text(text, None),
            Data::Document => {}
        }
        false
    }

    /// Handles an element whose children need no walk, and returns whether it is one.
    fn write_whole(&mut self, id: NodeId, element: &Element, display: Display) -> bool {
        let dom = self.dom;
        let inherited = self.inherited();
        // A hidden block may be a closed tab, so the model judges it. Hidden inline text is dropped
        // here, since the model judges only whole blocks.
        let is_inline = !display.is_block() || inherited.code.is_some();
        if let Some(formula) = Formula::of(dom, id, element) {
            self.formula(formula);
            return true;
        }
        if display::is_only_spoken(element) || (is_inline && display::is_hidden(element)) {
            if let Some(formula) = Formula::within(dom, id) {
                self.formula(formula);
            }
            return true;
        }
        let counts = &mut self.writer.block.counts;
        match display {
            Display::None => {}
            Display::Image => counts.images += 1,
            Display::Control => counts.controls += 1,
            Display::LineBreak => self.line_break(),
            Display::InlineBlock if inherited.code.is_some() => {}
            Display::Link if display::is_permalink(dom, id, element) => {
                counts.links += 1;
                self.writer.space();
            }
            Display::Superscript | Display::Subscript => {
                let before = self.writer.text();
                match scripts::script(dom, id, before, inherited.is_link) {
                    Some(script) => self.text(&script, None),
                    None => return false,
                }
            }
            _ => {
                return math::is_drawing(dom, id, element)
                    || display::is_line_numbers(dom, id, element);
            }
        }
        true
    }

    fn open(&mut self, id: NodeId, element: &Element, display: Display) {
        self.edge(display);
        let mut inherited = self.inherited();
        let mut counter = None;
        let is_one_block = inherited.code.is_some() || inherited.is_in_row;
        match display {
            Display::Styled(style) if inherited.style != Style::Code => inherited.style = style,
            Display::Link => {
                let address = element.attribute(local_name!("href")).unwrap_or("");
                let counts = &mut self.writer.block.counts;
                counts.links += 1;
                counts.page_links += u32::from(address.starts_with('#') || address.is_empty());
                inherited.is_link = true;
            }
            Display::Cell if inherited.is_in_row => self.cell(element),
            _ if is_one_block => {}
            Display::Heading(level) => inherited.heading = Some(level),
            Display::Preformatted => inherited.code = Some(id),
            Display::Quote => inherited.is_quoted = true,
            Display::Table => {
                inherited.data_table = table::holds_data(self.dom, id).then_some(id);
                self.grid = table::Grid::default();
            }
            Display::Row => {
                inherited.is_in_row = inherited.data_table.is_some();
                self.grid.begin_row();
            }
            Display::List if *element.tag() == local_name!("ol") => {
                let start = element.attribute(local_name!("start"));
                counter = Some(start.and_then(|start| start.trim().parse().ok()).unwrap_or(1));
            }
            Display::Item => {
                let number = self.parent().counter;
                self.parent().counter = number.map(|number| number.saturating_add(1));
                self.marker = Some(number.map_or(Marker::Bullet, Marker::Number));
                inherited.list_depth += 1;
            }
            _ => {}
        }
        let first_block = self.writer.blocks().len();
        self.open.push(OpenElement { id, display, inherited, first_block, counter });
    }

    /// Closes the innermost element, and returns it.
    fn leave(&mut self) -> NodeId {
        let OpenElement { id, display, inherited, first_block, .. } = *self.parent();
        let outer = self.open.iter().rev().nth(1).map(|outer| outer.inherited).unwrap_or_default();
        if inherited.code != outer.code || inherited.is_in_row != outer.is_in_row {
            self.end_block();
        } else {
            self.edge(display);
        }
        if inherited.list_depth > outer.list_depth {
            self.end_item(first_block, inherited.list_depth);
        }
        self.open.pop();
        self.open_throughout = self.open_throughout.min(self.open.len());
        id
    }

    /// Separates the text before an element's start or end from that after it.
    fn edge(&mut self, display: Display) {
        let inherited = self.inherited();
        match display {
            Display::InlineBlock => self.writer.space(),
            _ if !display.is_block() => {}
            Display::Cell if inherited.code.is_some() => {}
            _ if inherited.code.is_some() => {
                if !self.writer.text().ends_with('\n') {
                    self.writer.write("\n", Style::Plain);
                }
            }
            _ if inherited.is_in_row => self.writer.space(),
            _ => self.end_block(),
        }
    }

    fn cell(&mut self, cell: &Element) {
        for _ in 0..self.grid.place(cell) {
            self.writer.space();
            self.text("|", Some(Style::CellBorder));
            self.writer.space();
        }
    }

    fn line_break(&mut self) {
        let inherited = self.inherited();
        if inherited.code.is_some() {
            self.writer.write("\n", Style::Plain);
        } else if inherited.is_in_row || inherited.heading.is_some() {
            self.writer.space();
        } else if self.writer.break_line() {
            self.end_block();
        }
    }

    fn formula(&mut self, formula: Formula) {
        let inherited = self.inherited();
        let latex = formula.latex;
        if latex.is_empty() {
        } else if formula.is_displayed && inherited.code.is_none() && !inherited.is_in_row {
            self.end_block();
            self.text(&format!("$${latex}$$"), Some(Style::Formula));
            self.end_block_as(Kind::Formula);
        } else {
            self.text(&format!("${latex}$"), Some(Style::Formula));
        }
    }

    /// Writes text. If it comes with a style of its own, its white space stays.
    fn text(&mut self, text: &str, own_style: Option<Style>) {
        let inherited = self.inherited();
        let before = self.writer.text().len();
        match own_style {
            Some(style) => self.writer.write(text, style),
            None if inherited.code.is_some() => {
                self.writer.write(&text.replace('\u{a0}', " "), Style::Plain);
            }
            None => self.writer.flow(text, inherited.style),
        }
        let written = self.writer.text().len() - before;
        if written == 0 {
            return;
        }
        if before == 0 {
            self.open_throughout = self.open.len();
        }
        let block = &mut self.writer.block;
        block.owner = self.open[self.open_throughout - 1].id;
        block.counts.link_bytes += if inherited.is_link { written } else { 0 };
    }

    fn end_block(&mut self) {
        let inherited = self.inherited();
        self.end_block_as(match inherited {
            Inherited { code: Some(pre), .. } => {
                Kind::Code { language: display::code_language(self.dom, pre) }
            }
            Inherited { is_in_row: true, data_table: Some(table), .. } => Kind::Row { table },
            Inherited { heading: Some(level), .. } => Kind::Heading(level),
            _ => Kind::Paragraph,
        });
    }

    fn end_block_as(&mut self, kind: Kind) {
        let inherited = self.inherited();
        if let Some(block) = self.writer.end_block(kind) {
            block.marker = self.marker.take();
            block.list_depth = inherited.list_depth;
            block.is_quoted = inherited.is_quoted;
        }
    }

    /// Takes back the marker and the indentation of an item that only arranges the page.
    fn end_item(&mut self, first_block: usize, depth: u16) {
        self.marker = None;
        let blocks = &mut self.writer.blocks()[first_block..];
        let Some(first) = blocks.first().filter(|first| first.list_depth == depth) else { return };
        let own_blocks = blocks.iter().filter(|block| block.list_depth == depth);
        let is_card = first.range.len() < SHORT_BYTES && own_blocks.count() > MAX_ITEM_BLOCKS;
        if is_card || matches!(first.kind, Kind::Heading(_)) {
            blocks[0].marker = None;
            blocks.iter_mut().for_each(|block| block.list_depth -= 1);
        }
    }
}

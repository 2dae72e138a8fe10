//! Feeds html5gum's tokens to html5ever's tree builder.
//!
//! Both follow the HTML standard. This tokenizer hands over slices of the page, so the scripts,
//! comments and attributes that make up most of a page are never copied.

use html5ever::tendril::StrTendril;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{Doctype, Tag, TagKind, Token, TokenSink, TokenSinkResult};
use html5ever::tree_builder::{TreeBuilder, TreeBuilderOpts, TreeSink};
use html5ever::{Attribute, LocalName, QualName, local_name, ns};
use html5gum::{Emitter, State, Tokenizer};

use super::sink::Sink;
use super::{Dom, MAX_DEPTH, MAX_NODES, NodeId, TooManyNodes};

/// A tag makes an element and a text, and also reopens the formatting that was left unclosed.
const MAX_NODES_PER_TAG: usize = 8;
const MIN_NODE_LIMIT: usize = 20_000;

/// Caps each attribute that is not prose, since the tree builder copies those of a misnested
/// element, and each copy is read.
const MAX_CLASS_BYTES: usize = 512;

enum Event {
    Charset(StrTendril),
    TooManyNodes,
}

pub fn parse(html: &str) -> Result<Dom, TooManyNodes> {
    let tags = memchr::memchr_iter(b'<', html.as_bytes()).count();
    let limit = (MIN_NODE_LIMIT + MAX_NODES_PER_TAG * tags).min(MAX_NODES);
    let builder = tree_builder(tags.min(MAX_NODES) * 3 / 2);
    let html = html.strip_prefix('\u{feff}').unwrap_or(html);
    let mut events = Tokenizer::new_with_emitter(html, Feeder::new(&builder, limit));
    if events.any(|event| matches!(event, Ok(Event::TooManyNodes))) {
        return Err(TooManyNodes);
    }
    drop(events);
    Ok(builder.sink.finish())
}

/// Returns the labels that the page's `<meta>` elements give, parsing no further than is asked.
pub fn declared_charsets(html: &str) -> impl Iterator<Item = StrTendril> {
    let feeder = Feeder::new(Box::new(tree_builder(0)), html.len());
    Tokenizer::new_with_emitter(html, feeder).map_while(|event| match event {
        Ok(Event::Charset(label)) => Some(label),
        _ => None,
    })
}

type Builder = TreeBuilder<NodeId, Sink>;

fn tree_builder(expected_nodes: usize) -> Builder {
    // Some sites give crawlers their whole content in `<noscript>`.
    let options = TreeBuilderOpts { scripting_enabled: false, ..Default::default() };
    TreeBuilder::new(Sink::new(expected_nodes), options)
}

/// Returns the attribute's name, if the tree builder or the extractor reads it on this tag.
fn wanted_attribute(tag: &[u8], name: &[u8]) -> Option<LocalName> {
    Some(match (name, tag) {
        (b"class", _) => local_name!("class"),
        (b"id", _) => local_name!("id"),
        (b"role", _) => local_name!("role"),
        (b"style", _) => local_name!("style"),
        (b"hidden", _) => local_name!("hidden"),
        (b"aria-hidden", _) => local_name!("aria-hidden"),
        (b"itemprop", _) => local_name!("itemprop"),
        (b"href", b"a") => local_name!("href"),
        (b"alt", b"img") => local_name!("alt"),
        (b"src", b"img") => local_name!("src"),
        (b"start", b"ol") => local_name!("start"),
        (b"colspan", b"td" | b"th") => local_name!("colspan"),
        (b"rowspan", b"td" | b"th") => local_name!("rowspan"),
        (b"type", b"script" | b"input") => local_name!("type"),
        (b"alttext", b"math") => local_name!("alttext"),
        (b"display", b"math") => local_name!("display"),
        (b"encoding", _) => local_name!("encoding"),
        (b"open", b"mfenced") => local_name!("open"),
        (b"close", b"mfenced") => local_name!("close"),
        (b"color", b"font") => local_name!("color"),
        (b"face", b"font") => local_name!("face"),
        (b"size", b"font") => local_name!("size"),
        (b"charset", b"meta") => local_name!("charset"),
        (b"content", b"meta") => local_name!("content"),
        (b"http-equiv", b"meta") => local_name!("http-equiv"),
        (b"name", b"meta") => local_name!("name"),
        (b"property", b"meta") => local_name!("property"),
        _ => return None,
    })
}

fn tendril(bytes: &[u8]) -> StrTendril {
    match simdutf8::basic::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => (*String::from_utf8_lossy(bytes)).into(),
    }
}

struct Feeder<B> {
    builder: B,
    max_nodes: usize,
    event: Option<Event>,
    text: Vec<u8>,
    /// Whether the text belongs to a script or a style sheet.
    skips_text: bool,
    tag_kind: TagKind,
    tag_name: Vec<u8>,
    last_start_tag: Vec<u8>,
    is_self_closing: bool,
    attributes: Vec<Attribute>,
    attribute_name: Vec<u8>,
    attribute_value: Vec<u8>,
    doctype: Doctype,
}

impl<B: std::ops::Deref<Target = Builder>> Feeder<B> {
    fn new(builder: B, max_nodes: usize) -> Self {
        Self {
            builder,
            max_nodes,
            event: None,
            text: Vec::new(),
            skips_text: false,
            tag_kind: TagKind::StartTag,
            tag_name: Vec::new(),
            last_start_tag: Vec::new(),
            is_self_closing: false,
            attributes: Vec::new(),
            attribute_name: Vec::new(),
            attribute_value: Vec::new(),
            doctype: Doctype::default(),
        }
    }

    fn feed(&mut self, token: Token) -> TokenSinkResult<NodeId> {
        let result = self.builder.process_token(token, 1);
        if self.builder.sink.dom.borrow().node_count() > self.max_nodes {
            self.event = Some(Event::TooManyNodes);
        }
        result
    }

    fn feed_tag(&mut self, kind: TagKind, name: LocalName) -> TokenSinkResult<NodeId> {
        let attrs = std::mem::take(&mut self.attributes);
        let self_closing = std::mem::take(&mut self.is_self_closing);
        let tag = Tag { kind, name, self_closing, attrs, had_duplicate_attributes: false };
        self.feed(Token::TagToken(tag))
    }

    fn flush_text(&mut self) {
        if memchr::memchr(0, &self.text).is_some() {
            self.text.retain(|byte| *byte != 0);
        }
        if !self.text.is_empty() {
            let text = tendril(&self.text);
            self.text.clear();
            let _ = self.feed(Token::CharacterTokens(text));
        }
    }

    fn init_tag(&mut self, kind: TagKind) {
        self.tag_kind = kind;
        self.tag_name.clear();
        self.attributes.clear();
        self.attribute_name.clear();
        self.is_self_closing = false;
    }

    fn flush_attribute(&mut self) {
        if self.attribute_name.is_empty() {
            return;
        }
        let name = wanted_attribute(&self.tag_name, &self.attribute_name)
            .filter(|name| self.attributes.iter().all(|earlier| earlier.name.local != *name));
        if let Some(name) = name {
            let is_prose = matches!(
                name,
                local_name!("alt") | local_name!("alttext") | local_name!("content")
            );
            if !is_prose {
                self.attribute_value.truncate(MAX_CLASS_BYTES);
            }
            let value = tendril(&self.attribute_value);
            self.attributes.push(Attribute { name: QualName::new(None, ns!(), name), value });
        }
        self.attribute_name.clear();
        self.attribute_value.clear();
    }

    fn holds_formula(&self) -> bool {
        self.attributes.iter().any(|attribute| {
            attribute.name.local == local_name!("type") && attribute.value.starts_with("math/")
        })
    }
}

fn extend(part: &mut Option<StrTendril>, bytes: &[u8]) {
    part.get_or_insert_default().push_tendril(&tendril(bytes));
}

impl<B: std::ops::Deref<Target = Builder>> Emitter for Feeder<B> {
    type Token = Event;

    fn pop_token(&mut self) -> Option<Event> {
        self.event.take()
    }

    fn emit_string(&mut self, text: &[u8]) {
        if !self.skips_text {
            self.text.extend_from_slice(text);
        }
    }

    fn emit_eof(&mut self) {
        self.flush_text();
        let _ = self.feed(Token::EOFToken);
        self.builder.end();
    }

    fn init_start_tag(&mut self) {
        self.init_tag(TagKind::StartTag);
    }

    fn init_end_tag(&mut self) {
        self.init_tag(TagKind::EndTag);
    }

    fn push_tag_name(&mut self, part: &[u8]) {
        self.tag_name.extend_from_slice(part);
    }

    fn set_self_closing(&mut self) {
        self.is_self_closing = true;
    }

    fn init_attribute(&mut self) {
        self.flush_attribute();
    }

    fn push_attribute_name(&mut self, part: &[u8]) {
        self.attribute_name.extend_from_slice(part);
    }

    fn push_attribute_value(&mut self, part: &[u8]) {
        if wanted_attribute(&self.tag_name, &self.attribute_name).is_some() {
            self.attribute_value.extend_from_slice(part);
        }
    }

    fn emit_current_tag(&mut self) -> Option<State> {
        self.flush_attribute();
        self.flush_text();
        self.skips_text = false;
        let name = LocalName::from(std::str::from_utf8(&self.tag_name).unwrap_or("unknown"));
        if self.tag_kind == TagKind::EndTag {
            let _ = self.feed_tag(TagKind::EndTag, name);
            return None;
        }
        std::mem::swap(&mut self.last_start_tag, &mut self.tag_name);
        let holds_formula = self.holds_formula();
        self.builder.sink.last_depth.set(0);
        match self.feed_tag(TagKind::StartTag, name.clone()) {
            TokenSinkResult::RawData(RawKind::Rcdata) => return Some(State::RcData),
            TokenSinkResult::RawData(RawKind::Rawtext) => {
                self.skips_text = name != local_name!("xmp");
                return Some(State::RawText);
            }
            TokenSinkResult::RawData(_) => {
                self.skips_text = !holds_formula;
                return Some(State::ScriptData);
            }
            TokenSinkResult::Plaintext => return Some(State::PlainText),
            TokenSinkResult::EncodingIndicator(label) => {
                self.event.get_or_insert(Event::Charset(label));
            }
            _ if self.builder.sink.last_depth.get() > MAX_DEPTH && name != local_name!("br") => {
                let _ = self.feed_tag(TagKind::EndTag, name);
            }
            _ => {}
        }
        None
    }

    fn current_is_appropriate_end_tag_token(&mut self) -> bool {
        self.tag_kind == TagKind::EndTag && self.tag_name == self.last_start_tag
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&mut self) -> bool {
        self.builder.adjusted_current_node_present_but_not_in_html_namespace()
    }

    // The doctype decides whether a table ends the paragraph before it.
    fn init_doctype(&mut self) {
        self.doctype = Doctype::default();
    }

    fn push_doctype_name(&mut self, part: &[u8]) {
        extend(&mut self.doctype.name, part);
    }

    fn set_doctype_public_identifier(&mut self, value: &[u8]) {
        self.doctype.public_id = Some(tendril(value));
    }

    fn push_doctype_public_identifier(&mut self, part: &[u8]) {
        extend(&mut self.doctype.public_id, part);
    }

    fn set_doctype_system_identifier(&mut self, value: &[u8]) {
        self.doctype.system_id = Some(tendril(value));
    }

    fn push_doctype_system_identifier(&mut self, part: &[u8]) {
        extend(&mut self.doctype.system_id, part);
    }

    fn set_force_quirks(&mut self) {
        self.doctype.force_quirks = true;
    }

    fn emit_current_doctype(&mut self) {
        self.flush_text();
        let doctype = std::mem::take(&mut self.doctype);
        let _ = self.feed(Token::DoctypeToken(doctype));
    }

    fn should_emit_errors(&mut self) -> bool {
        false
    }

    fn emit_error(&mut self, _: html5gum::Error) {}
    fn set_last_start_tag(&mut self, _: Option<&[u8]>) {}
    fn init_comment(&mut self) {}
    fn push_comment(&mut self, _: &[u8]) {}
    fn emit_current_comment(&mut self) {}
    fn init_processing_instruction(&mut self) {}
    fn push_processing_instruction_target(&mut self, _: &[u8]) {}
    fn push_processing_instruction_data(&mut self, _: &[u8]) {}
    fn emit_current_processing_instruction(&mut self) {}
}

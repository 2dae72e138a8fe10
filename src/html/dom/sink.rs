//! Carries out the tree builder's changes to the tree.

use std::borrow::Cow;
use std::cell::{Cell, Ref, RefCell};

use html5ever::tendril::StrTendril;
use html5ever::tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::{Attribute, QualName};

use super::{DOCUMENT, Data, Dom, Element, Node, NodeId, some};

pub struct Sink {
    pub dom: RefCell<Dom>,
    /// The depth of the element that was inserted last.
    pub last_depth: Cell<u16>,
}

impl Sink {
    pub fn new(expected_nodes: usize) -> Self {
        let mut nodes = Vec::with_capacity(expected_nodes);
        nodes.push(Node::default());
        Self { dom: RefCell::new(Dom { nodes }), last_depth: Cell::new(0) }
    }

    /// Inserts `child` before `next`, or at the end if that is [`DOCUMENT`].
    fn insert(&self, parent: NodeId, next: NodeId, child: NodeOrText<NodeId>) {
        let dom = &mut *self.dom.borrow_mut();
        match child {
            NodeOrText::AppendNode(child) => {
                dom.detach(child);
                dom.attach(parent, next, child);
                self.last_depth.set(dom.node(child).depth);
            }
            NodeOrText::AppendText(text) => {
                let previous = dom.before(parent, next);
                if let Data::Text(earlier) = &mut dom.node_mut(previous).data {
                    return earlier.push_tendril(&text);
                }
                let child = dom.create(Data::Text(text));
                dom.attach(parent, next, child);
            }
        }
    }
}

impl Dom {
    fn node_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id as usize]
    }

    fn create(&mut self, data: Data) -> NodeId {
        self.nodes.push(Node { data, ..Node::default() });
        (self.nodes.len() - 1) as NodeId
    }

    fn before(&self, parent: NodeId, next: NodeId) -> NodeId {
        some(next).map_or(self.node(parent).last_child, |next| self.node(next).previous)
    }

    /// Makes `previous` and `next` neighbours. Either may be an end of the parent's children.
    fn link(&mut self, parent: NodeId, previous: NodeId, next: NodeId) {
        match some(previous) {
            Some(previous) => self.node_mut(previous).next = next,
            None => self.node_mut(parent).first_child = next,
        }
        match some(next) {
            Some(next) => self.node_mut(next).previous = previous,
            None => self.node_mut(parent).last_child = previous,
        }
    }

    fn attach(&mut self, parent: NodeId, next: NodeId, child: NodeId) {
        self.link(parent, self.before(parent, next), child);
        self.link(parent, child, next);
        self.node_mut(child).depth = self.node(parent).depth.saturating_add(1);
        self.node_mut(child).parent = parent;
    }

    fn is_attached(&self, id: NodeId) -> bool {
        self.node(id).depth > 0
    }

    fn detach(&mut self, id: NodeId) {
        if self.is_attached(id) {
            let Node { parent, previous, next, .. } = *self.node(id);
            self.link(parent, previous, next);
            self.node_mut(id).depth = 0;
        }
    }
}

impl TreeSink for Sink {
    type Handle = NodeId;
    type Output = Dom;
    type ElemName<'a> = Ref<'a, QualName>;

    fn finish(self) -> Dom {
        self.dom.into_inner()
    }

    fn get_document(&self) -> NodeId {
        DOCUMENT
    }

    fn elem_name(&self, id: &NodeId) -> Ref<'_, QualName> {
        Ref::map(self.dom.borrow(), |dom| &dom.element(*id).expect("only elements are open").name)
    }

    fn create_element(
        &self,
        name: QualName,
        attributes: Vec<Attribute>,
        flags: ElementFlags,
    ) -> NodeId {
        let is_integration_point = flags.mathml_annotation_xml_integration_point;
        let element = Element { name, attributes, is_integration_point };
        self.dom.borrow_mut().create(Data::Element(element))
    }

    fn create_comment(&self, _: StrTendril) -> NodeId {
        unreachable!("the tree builder is given no comments")
    }

    fn create_pi(&self, _: StrTendril, _: StrTendril) -> NodeId {
        unreachable!("the tree builder is given no processing instructions")
    }

    fn append(&self, parent: &NodeId, child: NodeOrText<NodeId>) {
        self.insert(*parent, DOCUMENT, child);
    }

    fn append_before_sibling(&self, sibling: &NodeId, child: NodeOrText<NodeId>) {
        let parent = self.dom.borrow().parent(*sibling);
        self.insert(parent, *sibling, child);
    }

    fn append_based_on_parent_node(
        &self,
        element: &NodeId,
        previous_element: &NodeId,
        child: NodeOrText<NodeId>,
    ) {
        let is_attached = self.dom.borrow().is_attached(*element);
        match is_attached {
            true => self.append_before_sibling(element, child),
            false => self.append(previous_element, child),
        }
    }

    /// A template's contents are kept as its children.
    fn get_template_contents(&self, template: &NodeId) -> NodeId {
        *template
    }

    fn allow_declarative_shadow_roots(&self, _: &NodeId) -> bool {
        false
    }

    fn same_node(&self, first: &NodeId, second: &NodeId) -> bool {
        first == second
    }

    fn remove_from_parent(&self, id: &NodeId) {
        self.dom.borrow_mut().detach(*id);
    }

    fn reparent_children(&self, parent: &NodeId, new_parent: &NodeId) {
        let dom = &mut *self.dom.borrow_mut();
        while let Some(child) = dom.first_child(*parent) {
            dom.detach(child);
            dom.attach(*new_parent, DOCUMENT, child);
        }
    }

    fn is_mathml_annotation_xml_integration_point(&self, id: &NodeId) -> bool {
        self.dom.borrow().element(*id).is_some_and(|element| element.is_integration_point)
    }

    /// Only a repeated `<html>` or `<body>` tag adds attributes, and those are ignored.
    fn add_attrs_if_missing(&self, _: &NodeId, _: Vec<Attribute>) {}

    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}

    fn parse_error(&self, _: Cow<'static, str>) {}

    fn set_quirks_mode(&self, _: QuirksMode) {}
}

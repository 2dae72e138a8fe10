//! A page's tree, as the HTML standard builds it, without what extraction never reads.

mod sink;
mod tokens;

use html5ever::tendril::StrTendril;
use html5ever::{Attribute, LocalName, QualName};
pub use tokens::declared_charsets;

/// An element that would lie deeper is closed at once, so that its content follows it. The tree
/// builder scans the open elements for many tags, and would otherwise take quadratic time.
pub const MAX_DEPTH: u16 = 256;

/// Caps a page's elements and texts, and with them the memory that it takes.
pub const MAX_NODES: usize = 500_000;

/// The page has more than [`MAX_NODES`], or misnested tags have multiplied its nodes to many more
/// than it has tags.
#[derive(Debug)]
pub struct TooManyNodes;

pub type NodeId = u32;

/// The document is no node's child or sibling, so its id also stands for none.
pub const DOCUMENT: NodeId = 0;

pub struct Dom {
    nodes: Vec<Node>,
}

#[derive(Default)]
struct Node {
    parent: NodeId,
    first_child: NodeId,
    last_child: NodeId,
    previous: NodeId,
    next: NodeId,
    /// The depth at which the node was inserted.
    depth: u16,
    data: Data,
}

#[derive(Default)]
pub enum Data {
    #[default]
    Document,
    Element(Element),
    Text(StrTendril),
}

pub struct Element {
    name: QualName,
    attributes: Vec<Attribute>,
    /// Whether this is a MathML annotation that holds HTML.
    is_integration_point: bool,
}

impl Element {
    pub fn tag(&self) -> &LocalName {
        &self.name.local
    }

    /// Returns false for the elements of SVG and MathML.
    pub fn is_html(&self) -> bool {
        self.name.ns == html5ever::ns!(html)
    }

    pub fn attributes(&self) -> impl Iterator<Item = (&LocalName, &str)> {
        self.attributes.iter().map(|attribute| (&attribute.name.local, &*attribute.value))
    }

    pub fn attribute(&self, name: LocalName) -> Option<&str> {
        self.attributes().find(|(key, _)| **key == name).map(|(_, value)| value)
    }

    pub fn classes(&self) -> impl Iterator<Item = &str> {
        self.attribute(html5ever::local_name!("class")).unwrap_or("").split_ascii_whitespace()
    }
}

fn some(id: NodeId) -> Option<NodeId> {
    (id != DOCUMENT).then_some(id)
}

impl Dom {
    pub fn parse(html: &str) -> Result<Self, TooManyNodes> {
        tokens::parse(html)
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    pub fn data(&self, id: NodeId) -> &Data {
        &self.node(id).data
    }

    pub fn element(&self, id: NodeId) -> Option<&Element> {
        match self.data(id) {
            Data::Element(element) => Some(element),
            _ => None,
        }
    }

    pub fn text(&self, id: NodeId) -> Option<&str> {
        match self.data(id) {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn parent(&self, id: NodeId) -> NodeId {
        self.node(id).parent
    }

    pub fn first_child(&self, id: NodeId) -> Option<NodeId> {
        some(self.node(id).first_child)
    }

    pub fn next_sibling(&self, id: NodeId) -> Option<NodeId> {
        some(self.node(id).next)
    }

    pub fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(self.first_child(id), |child| self.next_sibling(*child))
    }

    pub fn child_elements(&self, id: NodeId) -> impl Iterator<Item = (NodeId, &Element)> {
        self.children(id).filter_map(|child| Some((child, self.element(child)?)))
    }

    /// Returns the nodes under `root`, in the document's order.
    pub fn descendants(&self, root: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(self.first_child(root), move |id| {
            self.first_child(*id).or_else(|| {
                std::iter::successors(Some(*id), |id| Some(self.parent(*id)))
                    .take_while(|id| *id != root)
                    .find_map(|id| self.next_sibling(id))
            })
        })
    }

    pub fn texts(&self, root: NodeId) -> impl Iterator<Item = &str> {
        self.descendants(root).filter_map(|id| self.text(id))
    }
}

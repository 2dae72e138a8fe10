//! The elements that hold whole blocks, as a tree.

use std::ops::Range;

use html5ever::local_name;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::html::dom::{DOCUMENT, Dom, Element, NodeId};
use crate::html::layout::{Layout, is_hidden};

/// The kinds of element in which it matters that a block lies. Each has a bit in `landmarks`.
pub const LANDMARKS: [&str; 16] = [
    "in main",
    "in article",
    "in nav",
    "in header",
    "in footer",
    "in aside",
    "in form",
    "in figure",
    "in caption",
    "in control",
    "in list",
    "in cell",
    "in quote",
    "in emphasis",
    "in noscript",
    "hidden",
];

pub struct Outline {
    /// The document comes first, and each container after its parent.
    pub containers: Vec<Container>,
    /// Each block's innermost container.
    pub owners: Vec<usize>,
}

#[derive(Default)]
pub struct Container {
    pub node: NodeId,
    pub parent: usize,
    /// The nearest ancestor that holds more blocks.
    pub wider: usize,
    pub blocks: Range<usize>,
    pub landmarks: u16,
    /// A hash of the tag and the first class.
    pub name: u64,
    /// A hash of the tags from the root down, with the classes of the last two.
    pub path: u64,
    tags: u64,
}

const NOSCRIPT_BIT: u16 = 14;

impl Container {
    pub fn is_in_noscript(&self) -> bool {
        self.landmarks >> NOSCRIPT_BIT & 1 == 1
    }
}

fn landmarks(element: &Element) -> u16 {
    let by_role = match element.attribute(local_name!("role")) {
        Some("navigation" | "menu") => Some("nav"),
        Some("banner") => Some("header"),
        Some("contentinfo") => Some("footer"),
        Some("complementary" | "dialog") => Some("aside"),
        role => role.filter(|role| matches!(*role, "main" | "article" | "button")),
    };
    let bit = match by_role.unwrap_or(element.tag()) {
        "main" => Some(0),
        "article" => Some(1),
        "nav" => Some(2),
        "header" => Some(3),
        "footer" => Some(4),
        "aside" | "dialog" => Some(5),
        "form" => Some(6),
        "figure" => Some(7),
        "figcaption" => Some(8),
        "button" | "label" => Some(9),
        "li" | "dl" => Some(10),
        "td" | "th" => Some(11),
        "blockquote" => Some(12),
        "b" | "strong" | "i" | "em" => Some(13),
        "noscript" => Some(NOSCRIPT_BIT),
        _ => None,
    };
    bit.map_or(0, |bit| 1 << bit) | u16::from(is_hidden(element)) << 15
}

impl Outline {
    pub fn of(dom: &Dom, layout: &Layout) -> Self {
        let mut containers = vec![Container::default()];
        let mut places = vec![None; dom.node_count()];
        places[DOCUMENT as usize] = Some(0_u32);
        let mut owners = Vec::with_capacity(layout.blocks.len());
        let mut unseen = Vec::new();
        for (index, block) in layout.blocks.iter().enumerate() {
            let mut node = block.owner;
            let mut place = loop {
                match places[node as usize] {
                    Some(place) => break place as usize,
                    None => unseen.push(node),
                }
                node = dom.parent(node);
            };
            while let Some(node) = unseen.pop() {
                let element = dom.element(node).expect("only elements have children");
                let parent = &containers[place];
                let tag = element.tag().as_bytes();
                let class = element.classes().next().unwrap_or("");
                let class = class.split(|digit: char| digit.is_ascii_digit()).next().unwrap_or("");
                let name = xxh3_64_with_seed(class.as_bytes(), xxh3_64_with_seed(tag, 0));
                let tags = xxh3_64_with_seed(tag, parent.tags);
                containers.push(Container {
                    node,
                    parent: place,
                    wider: 0,
                    blocks: index..index,
                    landmarks: parent.landmarks | landmarks(element),
                    name,
                    path: tags ^ name.rotate_left(1) ^ parent.name.rotate_left(2),
                    tags,
                });
                place = containers.len() - 1;
                places[node as usize] = Some(place as u32);
            }
            containers[place].blocks.end = index + 1;
            owners.push(place);
        }
        for place in (1..containers.len()).rev() {
            let Container { parent, blocks: Range { end, .. }, .. } = containers[place];
            containers[parent].blocks.end = end.max(containers[parent].blocks.end);
        }
        for place in 1..containers.len() {
            let parent = containers[place].parent;
            let is_wider = containers[parent].blocks != containers[place].blocks;
            containers[place].wider = if is_wider { parent } else { containers[parent].wider };
        }
        Self { containers, owners }
    }

    /// Returns the path of each block's innermost container.
    pub fn paths(&self) -> Vec<u64> {
        self.owners.iter().map(|owner| self.containers[*owner].path).collect()
    }

    /// Returns each block's smallest container that also holds another block.
    pub fn groups(&self) -> Vec<usize> {
        let group = |owner: &usize| match &self.containers[*owner] {
            Container { blocks, wider, .. } if blocks.len() == 1 => *wider,
            _ => *owner,
        };
        self.owners.iter().map(group).collect()
    }

    /// Returns, for each of the containers, its nearest ancestor with at least twice its blocks.
    pub fn doubled(&self, places: &[usize]) -> Vec<usize> {
        let doubled = |place: &usize| {
            let wanted = 2 * self.containers[*place].blocks.len();
            let mut place = *place;
            while place != 0 && self.containers[place].blocks.len() < wanted {
                place = self.containers[place].wider;
            }
            place
        };
        places.iter().map(doubled).collect()
    }

    /// Returns, for each block, its largest container that does not hold all of `center`'s blocks.
    pub fn branches(&self, center: usize) -> Vec<usize> {
        let Range { start, end } = self.containers[center].blocks;
        let holds_center = |place: usize| {
            let blocks = &self.containers[place].blocks;
            blocks.start <= start && end <= blocks.end
        };
        let branches = self.hand_down(0, |place, of_parent| {
            if holds_center(self.containers[place].parent) { place } else { of_parent }
        });
        self.owners.iter().map(|owner| branches[*owner]).collect()
    }

    /// Computes a value for each container from its place and its parent's value.
    pub fn hand_down<T: Copy>(&self, root: T, mut value: impl FnMut(usize, T) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(self.containers.len());
        values.push(root);
        for (place, container) in self.containers.iter().enumerate().skip(1) {
            values.push(value(place, values[container.parent]));
        }
        values
    }
}

/// The running totals of a value over the blocks, which give its sum over any container.
pub struct Totals(Vec<f64>);

impl Totals {
    pub fn of(values: impl IntoIterator<Item = f32>) -> Self {
        let running = values.into_iter().scan(0.0, |total, value| {
            *total += f64::from(value);
            Some(*total)
        });
        Self([0.0].into_iter().chain(running).collect())
    }

    pub fn sum(&self, blocks: &Range<usize>) -> f32 {
        (self.0[blocks.end] - self.0[blocks.start]) as f32
    }

    pub fn all(&self) -> f32 {
        self.sum(&(0..self.0.len() - 1))
    }
}

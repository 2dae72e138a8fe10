//! Makes plainer pages out of labelled ones.
//!
//! The labelled pages are long, modern and mostly English, and all have content. A crawl also has
//! pages of two lines, pages without classes, and pages that are nothing but a menu.

use corpusmill::internal::html::dom::Dom;
use corpusmill::internal::html::layout::Layout;
use itertools::Itertools;

const EXCERPTS: usize = 4;

pub struct Variant<'a> {
    pub site: u64,
    pub dom: &'a Dom,
    pub layout: Layout,
    pub labels: Vec<f32>,
    pub is_foreign: bool,
}

/// Rewrites the page without the classes, ids and tags that say what an element is for.
pub fn without_classes(html: &str) -> String {
    let attributes = ["class", "id", "role"].map(|name| (format!(" {name}="), " x=".into()));
    let tags = ["nav", "header", "footer", "aside", "main", "article", "section"];
    let tags = tags.iter().cartesian_product(["<", "</"]);
    let tags = tags.map(|(tag, open)| (format!("{open}{tag}"), format!("{open}div")));
    attributes
        .into_iter()
        .chain(tags)
        .fold(html.into(), |html, (old, new)| html.replace(&old, &new))
}

/// Returns some excerpts of a page, and at times the whole page as if it were foreign.
pub fn variants<'a>(site: u64, dom: &'a Dom, bare: &'a Dom, labels: &[f32]) -> Vec<Variant<'a>> {
    let mut rng = fastrand::Rng::with_seed(site ^ labels.len() as u64);
    // The labels fit the bare page only if it has the same blocks.
    let is_alike = Layout::of(bare).blocks.len() == labels.len();
    let mut variants = Vec::new();
    for index in 0..EXCERPTS + usize::from(rng.bool()) {
        let dom = if is_alike && rng.bool() { bare } else { dom };
        let is_whole = index == EXCERPTS;
        let (layout, labels) = match is_whole {
            true => (Layout::of(dom), labels.to_vec()),
            false => excerpt(dom, labels, &mut rng),
        };
        variants.push(Variant { site, dom, layout, labels, is_foreign: is_whole || rng.bool() });
    }
    variants.retain(|variant| !variant.labels.is_empty());
    variants
}

/// Returns a layout with some of the page's blocks, and their labels.
fn excerpt(dom: &Dom, labels: &[f32], rng: &mut fastrand::Rng) -> (Layout, Vec<f32>) {
    let mut layout = Layout::of(dom);
    let content = labels.iter().positions(|label| *label > 0.5).collect_vec();
    let (first, last) = (content[0], content[content.len() - 1]);
    let mut run_of = |blocks: Vec<usize>, most: usize| {
        let length = rng.usize(..=most).min(blocks.len());
        blocks[rng.usize(..=blocks.len() - length)..][..length].to_vec()
    };
    let is_boilerplate =
        |at: &usize| labels[*at] < 0.1 && layout.text(&layout.blocks[*at]).len() < 120;
    let before = run_of((0..first).filter(is_boilerplate).take(20).collect(), 8);
    let after = (last..labels.len()).rev().filter(is_boilerplate).take(8).collect();
    let after = run_of(after, 4);
    // A link or two may be content among more, but not by themselves.
    let is_link = |at: &usize| {
        2 * layout.blocks[*at].counts.link_bytes > layout.text(&layout.blocks[*at]).len()
    };
    let [short, long] = [3, 15]
        .map(|most| run_of(content.clone(), most).into_iter().skip_while(is_link).collect_vec());
    let kept = match rng.u8(..8) {
        0 => [before, after].concat(),
        1 => short,
        2 => long,
        3..=4 => [before, short, after].concat(),
        _ => [before, long, after].concat(),
    };
    let kept = kept.into_iter().sorted().collect_vec();
    layout.blocks = kept.iter().map(|at| layout.blocks[*at].clone()).collect();
    // A plain page has no description, and few elements without text.
    if rng.bool() {
        layout.head = Default::default();
        layout.blocks.iter_mut().for_each(|block| block.counts.elements %= 4);
    }
    (layout, kept.iter().map(|at| labels[*at]).collect())
}

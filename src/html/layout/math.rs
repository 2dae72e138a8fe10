//! Finds a formula's LaTeX, in each of the ways that pages carry it.

use html5ever::local_name;

use super::{collapsed, mathml};
use crate::html::dom::{Dom, Element, NodeId};

pub struct Formula {
    pub latex: String,
    /// Whether it stands on a line of its own.
    pub is_displayed: bool,
}

impl Formula {
    fn new(latex: &str, is_displayed: bool) -> Self {
        // A comment runs to the end of its line, so such a formula must keep its lines.
        let latex = if latex.contains('%') { latex.trim().into() } else { collapsed([latex]) };
        // MediaWiki wraps every formula in one of these.
        let unwrapped = [r"{\displaystyle ", r"{\textstyle "]
            .iter()
            .find_map(|style| latex.strip_prefix(style)?.strip_suffix('}'));
        let undelimited = [("$$", "$$"), ("$", "$"), (r"\(", r"\)"), (r"\[", r"\]")]
            .iter()
            .find_map(|(open, close)| latex.strip_prefix(open)?.strip_suffix(close));
        Self { latex: unwrapped.or(undelimited).unwrap_or(&latex).trim().into(), is_displayed }
    }

    /// Returns the formula that the element is, if it is one.
    pub fn of(dom: &Dom, id: NodeId, element: &Element) -> Option<Self> {
        match *element.tag() {
            local_name!("math") => Some(Self::of_mathml(dom, id, element)),
            local_name!("script") => {
                let options = tex_options(element)?;
                Some(Self::new(dom.texts(id).next()?, options.contains("display")))
            }
            local_name!("img") => {
                let is_named_so = |class: &str| {
                    matches!(class, "math" | "tex" | "equation") || class.contains("latex")
                };
                let source = element.attribute(local_name!("src")).unwrap_or("");
                let is_formula = element.classes().any(is_named_so)
                    || ["latex?", "latex.php?", "tex.cgi?"]
                        .iter()
                        .any(|name| source.contains(name));
                Some(Self::new(
                    element.attribute(local_name!("alt")).filter(|_| is_formula)?,
                    false,
                ))
            }
            _ => None,
        }
    }

    /// Returns the formula in a hidden element. Renderers hide the MathML and show a drawing.
    pub fn within(dom: &Dom, id: NodeId) -> Option<Self> {
        let (id, element) = dom.child_elements(id).next()?;
        (*element.tag() == local_name!("math")).then(|| Self::of_mathml(dom, id, element))
    }

    fn of_mathml(dom: &Dom, id: NodeId, math: &Element) -> Self {
        let is_tex = |id: &NodeId| {
            let encoding = dom.element(*id).and_then(|tag| tag.attribute(local_name!("encoding")));
            encoding.is_some_and(|encoding| encoding.to_ascii_lowercase().ends_with("tex"))
        };
        let annotation = dom.descendants(id).find(is_tex).map(|id| dom.texts(id).collect());
        let latex = annotation
            .or_else(|| math.attribute(local_name!("alttext")).map(String::from))
            .filter(|latex: &String| !latex.trim().is_empty())
            .unwrap_or_else(|| mathml::to_latex(dom, id));
        Self::new(&latex, math.attribute(local_name!("display")) == Some("block"))
    }
}

fn tex_options(script: &Element) -> Option<&str> {
    script.attribute(local_name!("type"))?.strip_prefix("math/tex")
}

/// Returns whether the element is MathJax's drawing of a formula whose source follows it.
pub fn is_drawing(dom: &Dom, id: NodeId, element: &Element) -> bool {
    let following = std::iter::successors(dom.next_sibling(id), |id| dom.next_sibling(*id));
    element.classes().any(|class| class.starts_with("MathJax") || class == "MJXc-display")
        && following
            .take(4)
            .filter_map(|id| dom.element(id))
            .any(|next| tex_options(next).is_some())
}

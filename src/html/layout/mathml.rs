//! Writes presentation MathML as LaTeX, for formulas that come without their source.

use html5ever::local_name;
use itertools::Itertools;

use super::collapsed;
use super::scripts::grouped;
use crate::html::dom::{Dom, NodeId};

/// Deeper parts of a formula keep their symbols and lose their structure.
const MAX_DEPTH: usize = 48;

pub fn to_latex(dom: &Dom, math: NodeId) -> String {
    convert(dom, math, 0)
}

fn convert(dom: &Dom, id: NodeId, depth: usize) -> String {
    let Some(element) = dom.element(id).filter(|_| depth < MAX_DEPTH) else {
        return symbols(&collapsed(dom.text(id).into_iter().chain(dom.texts(id))));
    };
    let tag = &**element.tag();
    match tag {
        "annotation" | "annotation-xml" | "mphantom" => return String::new(),
        "mspace" => return r"\ ".into(),
        "mtext" => return format!(r"\text{{{}}}", collapsed(dom.texts(id))),
        "mi" => {
            let name = collapsed(dom.texts(id));
            let is_word = name.len() > 1 && name.bytes().all(|byte| byte.is_ascii_alphabetic());
            return if is_word { format!(r"\mathrm{{{name}}}") } else { symbols(&name) };
        }
        _ => {}
    }
    let is_part = |id: &NodeId| dom.text(*id).is_none_or(|text| !text.trim().is_empty());
    let parts =
        dom.children(id).filter(is_part).map(|id| convert(dom, id, depth + 1)).collect_vec();
    match (tag, &parts[..]) {
        ("mfrac", [above, below]) => format!(r"\frac{{{above}}}{{{below}}}"),
        ("msqrt", _) => format!(r"\sqrt{{{}}}", parts.concat()),
        ("mroot", [base, index]) => format!(r"\sqrt[{index}]{{{base}}}"),
        ("mover", [base, mark]) if accent(mark).is_some() => {
            format!(r"\{}{{{base}}}", accent(mark).unwrap_or_default())
        }
        ("msup" | "mover", [base, above]) => format!("{}^{}", grouped(base), grouped(above)),
        ("msub" | "munder", [base, below]) => format!("{}_{}", grouped(base), grouped(below)),
        ("msubsup" | "munderover", [base, below, above]) => {
            format!("{}_{}^{}", grouped(base), grouped(below), grouped(above))
        }
        ("mfenced", _) => {
            let open = symbols(element.attribute(local_name!("open")).unwrap_or("("));
            let close = symbols(element.attribute(local_name!("close")).unwrap_or(")"));
            format!("{open}{}{close}", parts.join(","))
        }
        ("mtable", _) => format!(r"\begin{{matrix}}{}\end{{matrix}}", parts.join(r" \\ ")),
        ("mtr" | "mlabeledtr", _) => parts.join(" & "),
        _ => parts.concat(),
    }
}

fn accent(mark: &str) -> Option<&'static str> {
    match mark {
        "^" | "ˆ" | "\u{302}" => Some("hat"),
        "¯" | "‾" | "―" => Some("overline"),
        "~" | "˜" => Some("tilde"),
        "→" | "\u{20d7}" => Some("vec"),
        "˙" => Some("dot"),
        _ => None,
    }
}

/// Escapes what LaTeX would read as syntax, and drops MathML's invisible operators.
fn symbols(text: &str) -> String {
    let mut latex = String::new();
    for symbol in text.chars().filter(|symbol| !matches!(symbol, '\u{2061}'..='\u{2064}')) {
        if "{}%&#$_".contains(symbol) {
            latex.push('\\');
        }
        latex.push(symbol);
    }
    latex
}

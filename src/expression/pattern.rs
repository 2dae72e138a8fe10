//! Turns the patterns of `LIKE` and `regexp_matches` into regular expressions.

use std::convert::Infallible;

use regex::{Regex, RegexBuilder};
use regex_syntax::ast::{self, AssertionKind, Ast, ClassPerl, ClassPerlKind, ClassSetItem, Span};

use super::functions::to_lower;

/// Caps a compiled pattern, since an expression may have many.
const MAX_REGEX_BYTES: usize = 2 << 20;

pub enum Syntax {
    /// `is_lower` is set for `ILIKE`, which puts both the pattern and the text in lower case.
    Like { escape: Option<char>, is_lower: bool },
    /// Holds flags such as `i`.
    Regex(String),
}

impl Syntax {
    /// The error says what is wrong with the pattern.
    pub fn compile(&self, pattern: &str) -> Result<Regex, String> {
        let regex = match self {
            Self::Like { escape, is_lower: true } => like(&to_lower(pattern), *escape)?,
            Self::Like { escape, .. } => like(pattern, *escape)?,
            Self::Regex(flags) if flags.is_empty() => ascii_classes(pattern, true)?,
            Self::Regex(flags) => format!("(?{flags}){}", ascii_classes(pattern, true)?),
        };
        RegexBuilder::new(&regex).size_limit(MAX_REGEX_BYTES).build().map_err(|error| {
            error.to_string().lines().last().unwrap_or_default().replace("error: ", "")
        })
    }
}

fn like(pattern: &str, escape: Option<char>) -> Result<String, String> {
    let literal = |c: char| regex::escape(c.encode_utf8(&mut [0; 4]));
    let mut parts = vec!["^".to_owned()];
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        parts.push(match c {
            _ if Some(c) == escape => literal(chars.next().ok_or("it ends in its escape")?),
            '%' => ".*".into(),
            '_' => ".".into(),
            _ => literal(c),
        });
    }
    parts.push("$".into());
    // Without these anchors the library can search for the literal text, which is much faster.
    if parts[1] == ".*" {
        parts.drain(..2);
    }
    if parts.len() > 1 && parts[parts.len() - 2] == ".*" {
        parts.truncate(parts.len() - 2);
    }
    Ok(format!("(?s){}", parts.concat()))
}

/// Makes `\b` know only ASCII, as it does in DuckDB. With `all`, so do `\d`, `\s` and `\w`.
pub fn ascii_classes(pattern: &str, all: bool) -> Result<String, String> {
    let tree =
        ast::parse::Parser::new().parse(pattern).map_err(|error| error.kind().to_string())?;
    let Ok(replacements) = ast::visit(&tree, AsciiClasses { all, replacements: Vec::new() });
    let mut rewritten = String::new();
    let mut copied = 0;
    for (span, replacement) in replacements {
        rewritten.extend([&pattern[copied..span.start.offset], &replacement]);
        copied = span.end.offset;
    }
    Ok(rewritten + &pattern[copied..])
}

struct AsciiClasses {
    all: bool,
    replacements: Vec<(Span, String)>,
}

impl AsciiClasses {
    fn replace(&mut self, class: &ClassPerl) {
        let members = match class.kind {
            ClassPerlKind::Digit => "0-9",
            ClassPerlKind::Space => r"\t\n\f\r\x20",
            ClassPerlKind::Word => "0-9A-Za-z_",
        };
        if self.all {
            let negation = if class.negated { "^" } else { "" };
            self.replacements.push((class.span, format!("[{negation}{members}]")));
        }
    }
}

impl ast::Visitor for AsciiClasses {
    type Output = Vec<(Span, String)>;
    type Err = Infallible;

    fn finish(self) -> Result<Self::Output, Infallible> {
        Ok(self.replacements)
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), Infallible> {
        use AssertionKind::*;
        match node {
            Ast::ClassPerl(class) => self.replace(class),
            Ast::Assertion(assertion)
                if !matches!(assertion.kind, StartLine | EndLine | StartText | EndText) =>
            {
                self.replacements.push((assertion.span, format!("(?-u:{node})")));
            }
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        if let ClassSetItem::Perl(class) = item {
            self.replace(class);
        }
        Ok(())
    }
}

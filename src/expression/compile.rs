//! Turns the parser's tree into nodes, and refuses the parts of SQL that have none.

use itertools::Itertools;
use sqlparser::ast::{
    self, AccessExpr, BinaryOperator, CeilFloorKind, DataType, DateTimeField, Expr, FunctionArg,
    FunctionArgExpr, FunctionArguments, InTarget, Spanned, Subscript, UnaryOperator,
};

use super::functions::{self, FUNCTIONS};
use super::node::{Function, Node};
use super::operators::{self, ValueSet};
use super::parse::Mistake;
use super::pattern::Syntax;
use super::{Number, Value};

/// Evaluation recurses, and has only a thread's usual stack.
const MAX_DEPTH: usize = 200;
/// A shorter `IN` list is searched item by item.
const MIN_SET_MEMBERS: usize = 8;
const WHOLE: CeilFloorKind = CeilFloorKind::DateTimeField(DateTimeField::NoDateTime);

type Compiled<T = Node> = Result<T, Mistake>;

pub fn compile(tree: &Expr) -> Compiled {
    Compiler { depth: 0 }.node(tree)
}

fn mistake(part: &impl Spanned, what: impl Into<String>) -> Mistake {
    Mistake { what: what.into(), location: part.span().start }
}

fn unsupported(part: &Expr) -> Mistake {
    mistake(part, format!("`{part}` is SQL that is not supported"))
}

fn text(text: &str) -> Node {
    Node::Constant(Some(Value::Text(text.to_owned().into())))
}

fn is_comparison(part: &Expr) -> bool {
    use BinaryOperator::*;
    matches!(part, Expr::BinaryOp { op: Eq | NotEq | Lt | LtEq | Gt | GtEq, .. })
}

fn not_if(is_negated: bool, node: Node) -> Node {
    if is_negated { Node::Call(operators::not, vec![node]) } else { node }
}

struct Compiler {
    depth: usize,
}

impl Compiler {
    fn node(&self, part: &Expr) -> Compiled {
        self.deeper(part)?.translate(part)
    }

    fn deeper(&self, part: &Expr) -> Compiled<Self> {
        match self.depth {
            MAX_DEPTH => Err(mistake(part, format!("it chains over {MAX_DEPTH} operations"))),
            depth => Ok(Self { depth: depth + 1 }),
        }
    }

    fn nodes<'a>(&self, parts: impl IntoIterator<Item = &'a Expr>) -> Compiled<Vec<Node>> {
        parts.into_iter().map(|part| self.node(part)).collect()
    }

    fn call(&self, function: Function, parts: &[&Expr]) -> Compiled {
        Ok(Node::Call(function, self.nodes(parts.iter().copied())?))
    }

    fn translate(&self, part: &Expr) -> Compiled {
        let call_not = |function, parts: &[&Expr]| Ok(not_if(true, self.call(function, parts)?));
        match part {
            Expr::Nested(inner) | Expr::UnaryOp { op: UnaryOperator::Plus, expr: inner } => {
                self.node(inner)
            }
            Expr::Value(value) => constant(&value.value).ok_or_else(|| unsupported(part)),
            Expr::TypedString(ast::TypedString {
                data_type: DataType::Date | DataType::Timestamp(..),
                value,
                ..
            }) => constant(&value.value).ok_or_else(|| unsupported(part)),
            Expr::Identifier(name) => Ok(Node::Field(name.value.clone())),
            Expr::CompoundIdentifier(names) => {
                Ok(Node::Field(names.iter().map(|name| &name.value).join(".")))
            }
            Expr::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => self.call(operators::not, &[expr]),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => Ok(match self.node(expr)? {
                Node::Constant(Some(Value::Number(number))) => {
                    Node::Constant(Some(Value::Number(number.negated())))
                }
                other => Node::Call(operators::negate, vec![other]),
            }),
            Expr::BinaryOp { left, op, right } => self.binary(part, left, op, right),
            Expr::IsNull(inner) => self.call(operators::is_null, &[inner]),
            Expr::IsNotNull(inner) => call_not(operators::is_null, &[inner]),
            Expr::IsTrue(inner) => self.call(operators::is_true, &[inner]),
            Expr::IsNotTrue(inner) => call_not(operators::is_true, &[inner]),
            Expr::IsFalse(inner) => self.call(operators::is_false, &[inner]),
            Expr::IsNotFalse(inner) => call_not(operators::is_false, &[inner]),
            Expr::IsDistinctFrom(a, b) => self.call(operators::is_distinct, &[a, b]),
            Expr::IsNotDistinctFrom(a, b) => call_not(operators::is_distinct, &[a, b]),
            Expr::Between { expr, negated, low, high } => {
                Ok(not_if(*negated, self.call(operators::between, &[expr, low, high])?))
            }
            Expr::In { expr, target: InTarget::List(items), negated, .. } => {
                Ok(not_if(*negated, self.is_in(expr, items)?))
            }
            Expr::Like { negated, any: false, expr, pattern, escape_char } => {
                Ok(not_if(*negated, self.like(expr, pattern, escape_char.as_deref(), false)?))
            }
            Expr::ILike { negated, any: false, expr, pattern, escape_char } => {
                Ok(not_if(*negated, self.like(expr, pattern, escape_char.as_deref(), true)?))
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                let branches = conditions.iter().flat_map(|when| [&when.condition, &when.result]);
                let mut nodes = self.nodes(operand.as_deref().into_iter().chain(branches))?;
                let otherwise = else_result.as_ref().map(|result| self.node(result));
                nodes.push(otherwise.unwrap_or(Ok(Node::Constant(None)))?);
                Ok(Node::Call(
                    if operand.is_some() { operators::case_of } else { operators::case },
                    nodes,
                ))
            }
            Expr::Array(list) => Ok(Node::Call(operators::list, self.nodes(&list.elem)?)),
            Expr::Cast { expr, data_type, .. } => {
                let what = "a cast must be to DOUBLE, BIGINT, VARCHAR, BOOLEAN or DATE";
                self.call(functions::cast(data_type).ok_or_else(|| mistake(part, what))?, &[expr])
            }
            Expr::Ceil { expr, field: WHOLE } => self.call(functions::ceil, &[expr]),
            Expr::Floor { expr, field: WHOLE } => self.call(functions::floor, &[expr]),
            Expr::Trim { expr, trim_where: None, trim_what: None, trim_characters: None } => {
                self.call(functions::trim, &[expr])
            }
            Expr::Substring { expr, substring_from: Some(from), substring_for, .. } => {
                let parts = [expr, from].into_iter().chain(substring_for).map(|part| &**part);
                Ok(Node::Call(functions::substring, self.nodes(parts)?))
            }
            Expr::Function(function) => self.function(part, function),
            _ => Err(unsupported(part)),
        }
    }

    fn binary(
        &self,
        part: &Expr,
        left: &Expr,
        operator: &BinaryOperator,
        right: &Expr,
    ) -> Compiled {
        let function = operators::binary(operator).ok_or_else(|| unsupported(part))?;
        if is_comparison(part) && (is_comparison(left) || is_comparison(right)) {
            return Err(mistake(
                part,
                "join two comparisons with AND, since they cannot be chained",
            ));
        }
        // A chain of one logical operator becomes one node, so that it may be long.
        let mut operands = vec![right];
        let mut first = left;
        while let Expr::BinaryOp {
            left,
            op: op @ (BinaryOperator::And | BinaryOperator::Or),
            right,
        } = first
            && op == operator
        {
            operands.push(right);
            first = left;
        }
        operands.push(first);
        Ok(Node::Call(function, self.nodes(operands.into_iter().rev())?))
    }

    fn access(&self, root: &Expr, chain: &[AccessExpr]) -> Compiled {
        let Some((last, earlier)) = chain.split_last() else { return self.node(root) };
        let key = match last {
            AccessExpr::Dot(Expr::Identifier(name)) => text(&name.value),
            AccessExpr::Subscript(Subscript::Index { index }) => self.node(index)?,
            _ => return Err(mistake(root, format!("`{last}` is SQL that is not supported"))),
        };
        Ok(match (self.deeper(root)?.access(root, earlier)?, key) {
            (Node::Field(path), Node::Constant(Some(Value::Text(key)))) => {
                Node::Field(format!("{path}.{key}"))
            }
            (whole, key) => Node::Call(operators::subscript, vec![whole, key]),
        })
    }

    fn is_in(&self, subject: &Expr, items: &[Expr]) -> Compiled {
        let mut nodes = vec![self.node(subject)?];
        let mut constants = Vec::new();
        for item in self.nodes(items)? {
            match item {
                Node::Constant(Some(value)) if items.len() >= MIN_SET_MEMBERS => {
                    constants.push(value)
                }
                other => nodes.push(other),
            }
        }
        // One constant is still compared in the usual way, which notices a wrong type.
        if let Some(first) = constants.first().cloned() {
            nodes.push(Node::Set(ValueSet::new(constants.into_iter())));
            nodes.push(Node::Constant(Some(first)));
        }
        Ok(Node::Call(operators::is_in, nodes))
    }

    fn like(
        &self,
        subject: &Expr,
        pattern: &Expr,
        escape: Option<&Expr>,
        is_lower: bool,
    ) -> Compiled {
        let one_character = |part: &Expr| {
            let found = self.constant_text(part)?.chars().exactly_one().ok();
            found.ok_or_else(|| mistake(part, "expected one character"))
        };
        let syntax = Syntax::Like { escape: escape.map(one_character).transpose()?, is_lower };
        let subject =
            if is_lower { self.call(functions::lower, &[subject])? } else { self.node(subject)? };
        Ok(Node::Call(functions::matches, vec![subject, self.pattern(pattern, syntax)?]))
    }

    fn constant_text(&self, part: &Expr) -> Compiled<String> {
        match self.node(part)? {
            Node::Constant(Some(Value::Text(text))) => Ok(text.into()),
            _ => Err(mistake(part, "expected text in single quotes")),
        }
    }

    fn pattern(&self, part: &Expr, syntax: Syntax) -> Compiled {
        match self.node(part)? {
            Node::Constant(Some(Value::Text(text))) => syntax
                .compile(&text)
                .map(Node::Regex)
                .map_err(|why| mistake(part, format!("the pattern is invalid ({why})"))),
            varying => Ok(Node::Pattern(syntax, varying.into())),
        }
    }

    fn function(&self, part: &Expr, call: &ast::Function) -> Compiled {
        let name = call.name.to_string();
        let given = match &call.args {
            // The parser takes a few words, such as `user`, for functions without brackets.
            FunctionArguments::None => return Ok(Node::Field(name)),
            FunctionArguments::List(list) if call.over.is_none() && call.filter.is_none() => list,
            _ => return Err(unsupported(part)),
        };
        let name = name.to_ascii_lowercase();
        let Some((_, counts, function)) = FUNCTIONS.iter().find(|(known, ..)| *known == name)
        else {
            let known = FUNCTIONS.iter().map(|(name, ..)| name).join(", ");
            return Err(mistake(
                part,
                format!("`{name}` is not among the functions, which are {known},"),
            ));
        };
        let arguments = given.args.iter().map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(argument)) => Ok(argument),
            _ => Err(unsupported(part)),
        });
        let arguments: Vec<_> = arguments.try_collect()?;
        if !counts.contains(&arguments.len()) {
            let what = format!("`{name}` cannot take {} arguments", arguments.len());
            return Err(mistake(part, what));
        }
        let (subject, pattern, flags, rest) = match (name.as_str(), &arguments[..]) {
            ("regexp_matches", [subject, pattern, flags]) => {
                (subject, pattern, self.constant_text(flags)?, &[][..])
            }
            ("regexp_matches" | "regexp_extract", [subject, pattern, rest @ ..]) => {
                (subject, pattern, String::new(), rest)
            }
            _ => return self.call(*function, &arguments),
        };
        if !flags.chars().all(|flag| "is".contains(flag)) {
            return Err(mistake(arguments[2], "the options are `i` and `s`"));
        }
        let mut nodes = vec![self.node(subject)?, self.pattern(pattern, Syntax::Regex(flags))?];
        nodes.extend(self.nodes(rest.iter().copied())?);
        Ok(Node::Call(*function, nodes))
    }
}

fn constant(value: &ast::Value) -> Option<Node> {
    use ast::Value::*;
    Some(match value {
        Null => Node::Constant(None),
        Boolean(boolean) => Node::Constant(Some(Value::Boolean(*boolean))),
        Number(digits, _) => {
            Node::Constant(Some(Value::Number(self::Number::literal(&digits.replace('_', ""))?)))
        }
        SingleQuotedString(string) | EscapedStringLiteral(string) => text(string),
        DollarQuotedString(string) => text(&string.value),
        _ => return None,
    })
}

//! Parses an expression's text, and says where any mistake in it is.

use std::sync::LazyLock;
use std::thread;

use regex::Regex;
use sqlparser::dialect::{DuckDbDialect, PostgreSqlDialect};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer};

use super::compile::compile;
use super::node::Node;
use crate::error::excerpt;

/// Caps the names, operators and brackets. Constants do not count, so an `IN` list may be long.
const MAX_TOKENS: usize = 4000;
const MAX_NESTING: usize = 50;
/// The library recurses once for each operator of a chain, with large frames.
const STACK_BYTES: usize = 128 << 20;

pub struct Mistake {
    pub what: String,
    pub location: Location,
}

/// The error is a clause that ends with the mistake's position.
pub fn parse(source: &str) -> Result<Node, String> {
    let parsed = thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES);
        let parser = thread.spawn_scoped(scope, || parse_on_this_thread(source));
        parser
            .map_err(|error| error.to_string())?
            .join()
            .map_err(|_| "it cannot be read".to_owned())
    })?;
    parsed.map_err(|Mistake { what, location }| {
        let earlier_lines = source.split_inclusive('\n').take(location.line.max(1) as usize - 1);
        let before = earlier_lines.map(|line| line.chars().count()).sum::<usize>()
            + location.column.saturating_sub(1) as usize;
        let rest: String = source.chars().skip(before).take(21).collect();
        let place = match rest.as_str() {
            "" => "the end".into(),
            rest => format!("`{}`", excerpt(rest, 20)),
        };
        format!("{} at position {} ({place})", excerpt(&what, 400), before + 1)
    })
}

fn parse_on_this_thread(source: &str) -> Result<Node, Mistake> {
    let mut tokens = Tokenizer::new(&DuckDbDialect {}, source)
        .tokenize_with_location()
        .map_err(|error| Mistake { what: error.message, location: error.location })?;
    let mut counted = tokens.iter().filter(|token| {
        use Token::*;
        !matches!(token.token, Whitespace(_) | Comma | Number(..) | SingleQuotedString(_))
    });
    if let Some(excess) = counted.nth(MAX_TOKENS) {
        let what = format!("it passes the limit of {MAX_TOKENS} names, operators and brackets");
        return Err(Mistake { what, location: excess.span.start });
    }
    // The parser's own end has no location.
    let end = tokens.last().map_or(Location::new(1, 1), |last| last.span.end);
    tokens.push(TokenWithSpan::new(Token::EOF, Span::new(end, end)));

    // DuckDB's grammar comes from Postgres's, and only this dialect has their order of operators.
    let dialect = PostgreSqlDialect {};
    let mut parser =
        Parser::new(&dialect).with_recursion_limit(MAX_NESTING).with_tokens_with_locations(tokens);
    let parsed = parser.parse_expr();
    let next = parser.peek_token();
    let location = if next.span == Span::empty() { end } else { next.span.start };
    match parsed {
        Ok(tree) if next.token == Token::EOF => compile(&tree),
        Ok(_) => Err(Mistake { what: "expected an operator or the end".into(), location }),
        Err(ParserError::RecursionLimitExceeded) => {
            Err(Mistake { what: format!("it is nested more than {MAX_NESTING} deep"), location })
        }
        Err(ParserError::ParserError(message) | ParserError::TokenizerError(message)) => {
            Err(located(&message, location))
        }
    }
}

/// The library gives a location only as the end of its message.
fn located(message: &str, otherwise: Location) -> Mistake {
    static LOCATED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)^(.*?)(?:, found:? .*)? at Line: (\d+), Column: (\d+)$")
            .expect("the tests use it")
    });
    let found = LOCATED.captures(message).and_then(|found| {
        let (_, [what, line, column]) = found.extract();
        Some((what, Location::new(line.parse().ok()?, column.parse().ok()?)))
    });
    let (what, location) = found.unwrap_or((message, otherwise));
    Mistake { what: what.replace("Expected:", "expected"), location }
}

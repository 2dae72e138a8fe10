//! What DuckDB cannot be asked: mistakes, wrong types, cells and limits. `tests/python` compares
//! the rest with it.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::*;
use crate::corpus::Document;

fn row(meta: &str, has_cells: bool) -> Row<'_> {
    Row::new(Document { id: "7", text: "Some text", meta, has_cells })
}

#[track_caller]
fn assert_values(row: &Row, cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        let value = Expression::parse(source.to_string()).unwrap().to_json(row);
        assert_eq!((source, value.as_str()), (source, *expected));
    }
}

#[test]
fn a_mistake_is_named_with_its_position() {
    for (source, expected) in [
        ("score >=", "expected an expression at position 9 (the end)"),
        ("score >= 3 AND AND x", "at position 20 (`x`)"),
        ("é = 1 x", "expected an operator or the end at position 7 (`x`)"),
        ("a = 1\nAND b = 'x", "Unterminated string literal at position 15 (`'x`)"),
        ("(a > 1", "expected ) at position 7 (the end)"),
        ("", "at position 1 (the end)"),
        ("a > 1; DROP TABLE jobs", "at position 6"),
        ("1 + lenght(text)", "upper, at position 5"),
        ("b AND 0.9 < x < 0.95", "cannot be chained at position 7"),
        ("lower(a, b)", "`lower` cannot take 2 arguments at position 1"),
        ("regexp_matches(a, '(x')", "the pattern is invalid (unclosed group) at position 19"),
        ("a IN (SELECT 1)", "is SQL that is not supported at position 1"),
    ] {
        let message = Expression::parse(source.into()).unwrap_err();
        assert!(message.contains(expected), "{source}: {message}");
    }
}

#[test]
fn a_huge_expression_is_refused_and_a_long_list_is_not() {
    let refusal = |source: String| Expression::parse(source).unwrap_err();
    assert!(refusal("1+".repeat(100_000) + "1").contains("limit of 4000"));
    assert!(refusal("1+".repeat(3999) + "1").contains("chains over 200"));
    assert!(refusal("a".to_owned() + &"[1]".repeat(1999)).contains("chains over 200"));
    assert!(refusal("(".repeat(1000) + "1").contains("nested more than 50"));

    let list = format!("id IN ({})", (0..100_000).map(|n| format!("'{n}'")).join(","));
    let chain = (0..1000).rev().map(|n| format!("id = {n}")).join(" OR ");
    let sum = "1+".repeat(199) + "1";
    assert_values(&row("{}", false), &[(&list, "true"), (&chain, "true"), (&sum, "200")]);
}

#[test]
fn words_that_sql_knows_can_name_fields() {
    for name in
        ["language", "date", "timestamp", "source", "user", "value", "position", "key", "type"]
    {
        let meta = format!(r#"{{"{name}": "a"}}"#);
        for test in ["= 'a'", "IN ('a')", "LIKE 'a'", "IS NOT NULL", "BETWEEN 'a' AND 'b'"] {
            assert_values(&row(&meta, false), &[(&format!("{name} {test}"), "true")]);
        }
    }
}

#[test]
fn a_cell_is_what_it_spells() {
    let meta = r#"{"a":"10","b":"9.0","e":"","zip":"007","t":"True","l":"[\"x\"]","o.k":"1",
                   "j":"{\"k\": 2}","py":"['a', 'b c']","np":"['a' 'b']"}"#;
    let shared = [
        ("a > 9", "true"),
        ("a + b", "19.0"),
        ("zip = '7'", "false"),
        ("length(a)", "2"),
        ("t AND t = true", "true"),
        ("list_contains(l, 'x')", "true"),
        ("o.k + j.k", "3"),
    ];
    assert_values(&row(meta, true), &shared);
    assert_values(&row(meta, false), &shared);
    let differing = [
        "a > b",
        "e IS NULL",
        "t = 'true'",
        "length(py) + length(np) = 4",
        "b IN ('9', 'a', 'b', 'c', 'd', 'e', 'f', 'g')",
    ];
    assert_values(&row(meta, true), &differing.map(|source| (source, "true")));
    assert_values(&row(meta, false), &differing.map(|source| (source, "false")));
}

#[test]
fn a_wrong_type_is_null_and_is_counted_under_its_field() {
    let row = row(r#"{"s":"high","n":3,"l":[1],"ok":1,"d":"2019-04-22T10:00:00"}"#, false);
    let sources = [
        "s >= 3",
        "3 <= s",
        "ok + s",
        "lower(n)",
        "l = 1",
        "l <> 'a'",
        "d > '2019/04/22'",
        "d > '2019-4-22'",
        "s IN (1,2,3,4,5,6,7,8)",
    ];
    assert_values(&row, &sources.map(|source| (source, "null")));
    assert_values(&row, &[("d > '2019' AND d >= '2019-04' AND d <> 'unknown'", "true")]);
    let mut counts = BTreeMap::new();
    row.count_wrong_types(&mut counts);
    assert_eq!(counts, BTreeMap::from(["d", "l", "n", "s"].map(|field| (field.into(), 1))));
}

#[test]
fn a_setting_that_names_a_field_needs_no_quotes() {
    let row = row(r#"{"warc-date":1,"my score":2,"order":3,"p":[4],"a":6,"b":1}"#, false);
    for (value, source) in ["warc-date", "my score", "order", "p[1]", "a - b"].iter().enumerate() {
        let field = FieldExpression::try_from(source.to_string()).unwrap();
        assert_eq!(field.to_json(&row), (value + 1).to_string());
    }
    assert!(FieldExpression::try_from("a >".to_owned()).is_err());
}

#[test]
fn the_warning_about_a_missing_field_names_the_nearest() {
    let meta = r#"{"score":1,"source":"a","licence":null,"ft_lang":1,"metadata":{"url":"u"}}"#;
    let nearest = [
        ("scroe", "score"),
        ("lang", "ft_lang"),
        ("license", "licence"),
        ("url", "metadata.url"),
        ("meta.score", "score"),
    ];
    for (field, nearest) in nearest {
        let mut missing = MissingFields::new([field, "licence", "Score"]);
        missing.observe(&row(meta, false));
        let [warning] = &missing.warnings("filter", "no document")[..] else { panic!("{field}") };
        assert!(warning.contains(&format!("The nearest is `{nearest}`")), "{warning}");
    }
}

#[test]
fn sort_keys_keep_the_order_and_the_value_of_numbers() {
    let rising = "-1e300 -9007199254740993 -9007199254740992 -0.5 0 1e-300 1 9007199254740992 \
                  9007199254740993 18446744073709551615";
    let numbers = rising.split(' ').map(|text| Number::parse(text).unwrap()).collect_vec();
    assert!(numbers.iter().tuple_windows().all(|(a, b)| a.sort_key() < b.sort_key()));
    for number in numbers {
        assert_eq!(Number::from_sort_key(number.sort_key()), number);
    }
    assert_eq!(Number::Float(-0.0).sort_key(), Number::integer(0).sort_key());
    assert_eq!([30, 31, 1].map(|count| Number::share_of(0.1, count)), [3, 4, 1]);
}

#[test]
fn tens_are_rounded_to_and_old_dates_are_dates() {
    assert_values(
        &row(r#"{"n": 1250, "printed": "1650-03-01T23:00:00-05:00"}"#, false),
        &[
            ("round(n, -2)", "1300"),
            ("round(-12.5, -1)", "-10"),
            ("round(n, -99)", "0"),
            ("round(1249e0, -2) = 1200", "true"),
            ("CAST('1650-01-01' AS DATE)", r#""1650-01-01""#),
            ("printed > '1650-03-02T01:00:00Z'", "true"),
        ],
    );
}

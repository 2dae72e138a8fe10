//! Fuzzes the parser and the evaluation of expressions.
#![no_main]

use corpusmill::internal::{Document, Expression, Row};

const META: &str =
    r#"{"n":7,"x":-0.5,"s":"é1","e":"","b":true,"l":[1,"a",null],"o":{"k":"2024-01-02"}}"#;

libfuzzer_sys::fuzz_target!(|source: &str| {
    let Ok(expression) = Expression::parse(source.into()) else { return };
    for has_cells in [false, true] {
        let row = Row::new(Document { id: "3", text: "Some text", meta: META, has_cells });
        serde_json::from_str::<Box<serde_json::value::RawValue>>(&expression.to_json(&row))
            .unwrap();
    }
});

use proptest::prelude::*;
use serde_json::{Value, json};
use tokenizers::normalizers::NormalizerWrapper;
use tokenizers::{NormalizedString, Normalizer};

use super::{Step, normalize};
use crate::testing::{seeded, tricky_text};

fn normalizers() -> Vec<Value> {
    let plain = ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt"];
    let bert = |lowercase: bool| {
        json!({"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
               "strip_accents": null, "lowercase": lowercase})
    };
    let replace = |pattern| json!({"type": "Replace", "pattern": pattern, "content": "▁"});
    let mut all = vec![
        bert(true),
        bert(false),
        json!({"type": "Strip", "strip_left": true, "strip_right": false}),
        json!({"type": "Prepend", "prepend": "▁"}),
        replace(json!({"String": "  "})),
    ];
    all.extend(
        [" {2,}", r"\A | \z", "a*", r"\A(?!b\z)"].map(|regex| replace(json!({"Regex": regex}))),
    );
    all.extend(plain.map(|name| json!({"type": name})));
    all
}

fn assert_same(json: &Value, ours: &[Step], text: &str) {
    let theirs: NormalizerWrapper = serde_json::from_value(json.clone()).unwrap();
    let mut expected = NormalizedString::from(text);
    theirs.normalize(&mut expected).unwrap();
    assert!(normalize(ours, text).unwrap() == expected.get(), "{json} on {text:.200}");
}

#[test]
fn each_step_gives_the_librarys_text() {
    // These marks change places, and the last ones are newer than the library's tables.
    let marks =
        "[ae =\u{301}\u{323}\u{338}\u{1d165}\u{1d16d}\u{302e}\u{1100}\u{1161}\u{1df8}㋿]{0,12}";
    for json in normalizers() {
        let ours = [Step::read(&json).unwrap()];
        proptest!(seeded(300), |(text in prop_oneof![tricky_text(30), marks])| {
            assert_same(&json, &ours, &text);
        });
    }
}

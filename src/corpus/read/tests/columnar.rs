//! Parquet and Arrow.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_schema::{DataType, Field};
use serde_json::json;

use super::*;

fn files(columns: Vec<(&str, ArrayRef)>) -> [Vec<u8>; 3] {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    [write::parquet(&batch, 1), write::arrow(&batch, true, 0), write::arrow(&batch, false, 0)]
}

#[test]
fn every_string_and_binary_type_is_text() {
    let strings = StringArray::from(vec![Some("é"), None, Some("b")]);
    let dictionary = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
    for kind in [
        DataType::LargeUtf8,
        DataType::Utf8View,
        DataType::Binary,
        DataType::LargeBinary,
        DataType::BinaryView,
        dictionary,
    ] {
        for bytes in files(vec![("Content", arrow_cast::cast(&strings, &kind).unwrap())]) {
            let read = read("a", bytes);
            assert_eq!((read.texts.concat(), &read.ids[1]), ("éb".into(), &"a:3".into()), "{kind}");
            read.assert_notes(&[":2 its text is null"], &[]);
        }
    }
    for bytes in files(vec![("text", Arc::new(BinaryArray::from_vec(vec![b"a", b"caf\xe9"])))]) {
        read("a", &bytes).assert_notes(&[":2 byte 4"], &[]);
        assert_eq!(read("a?encoding=latin1", &bytes).texts, ["a", "café"]);
    }
}

#[test]
fn other_columns_are_metadata_and_nested_fields_can_be_named() {
    let inner = |name, value| {
        (
            Arc::new(Field::new(name, DataType::Utf8, true)),
            Arc::new(StringArray::from(vec![value])) as ArrayRef,
        )
    };
    for bytes in files(vec![
        (
            "doc",
            Arc::new(StructArray::from(vec![
                inner("body", "a"),
                inner("key", "k"),
                inner("lang", "en"),
            ])),
        ),
        ("score", Arc::new(Float64Array::from(vec![f64::NAN]))),
        ("at", Arc::new(TimestampMillisecondArray::from(vec![0]).with_timezone("UTC"))),
        (
            "tags",
            Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), None])])),
        ),
        ("old", Arc::new(BinaryArray::from_vec(vec!["é".as_bytes()]))),
        ("digest", Arc::new(BinaryArray::from_vec(vec![b"\xff\0"]))),
    ]) {
        let read = read("a?text_field=doc.body&id_field=doc.key", &bytes);
        let meta = json!({
            "doc": {"lang": "en"}, "score": null, "at": "1970-01-01T00:00:00Z",
            "tags": [1, null], "old": "é", "digest": "ff00",
        });
        assert_eq!(
            (read.texts.concat(), read.ids.concat(), read.metas),
            ("a".into(), "k".into(), vec![meta])
        );
        assert_refused("a", &bytes, "its fields: `doc`, `score`");
        assert_refused("a?text_field=tags", &bytes, "not strings");
    }
}

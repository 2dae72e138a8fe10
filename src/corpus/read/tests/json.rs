use serde_json::json;

use super::*;

#[test]
fn the_layout_is_told_from_the_content_whatever_the_name() {
    let a = json!({"text": "a", "m": [{"k": "]"}]});
    let b = json!({"text": "b"});
    for body in [
        format!("{a}\n{b}\n"),
        format!("{a},{b}"),
        format!("{a},\n{b},\n"),
        format!("[{a},{b}]"),
        format!("[{a},\n{b},\n]\n"),
        format!("[\n{a},\n{b}\n]"),
        format!("[{a}]\n[{b}]\n"),
        format!("{:#}", json!([a, b])),
        format!("\u{feff}{:#}", json!([a, b])).replace('\n', "\r\n"),
        format!("{a:#}\n{b:#}"),
        format!("\u{feff}[{a}]\n\u{feff}[{b}]"),
        format!("{{\n\"text\": \"a\", \"m\": [\n{}\n]}}\n{b}", a["m"][0]),
    ] {
        for name in ["a.json", "A.JSONL", "a.json.gz", "part-0", "a.txt"] {
            let read = read(name, &body);
            assert_eq!(
                (&read.texts, &read.metas[0]),
                (&vec!["a".into(), "b".into()], &json!({"m": [{"k": "]"}]})),
                "{name}: {body}"
            );
            read.assert_notes(&[], &[]);
        }
    }
    assert_eq!(read("a.json", "[\"a\", \"b\\ud83d\"]").texts, ["a", "b\u{fffd}"]);
    assert_eq!(read("notes.txt", "{\"not\": \"a corpus\"}").texts, ["{\"not\": \"a corpus\"}"]);
}

#[test]
fn a_bad_first_line_does_not_decide_the_layout() {
    for first in ["[1]", "{\"text\": \"cut", "{", "// a comment"] {
        let read = read("a.json", format!("{first}\n{{\"text\": \"a\"}}\n{{\"text\": \"b\"}}\n"));
        assert_eq!(read.texts, ["a", "b"], "{first}");
        read.assert_notes(&[":1 "], &[]);
    }
}

#[test]
fn a_bad_item_costs_only_itself() {
    let body =
        b"```json\n[\n {\"text\": \"a\", \"x\": NaN},\n 7,\n {\n \"text\": \"5\" tall\",\n \"n\": \
         1\n },\n \"b\", \"c\", \"d\", \"e\",\n {\"text\": \"\xff\"}\n]\n```";
    let read = read("a.json", body);
    assert_eq!((&read.texts.concat(), &read.ids[1]), (&"abcde".into(), &"a.json:4".into()));
    read.assert_notes(
        &[
            ":1 it is not JSON",
            ":2 it is not a JSON object",
            ":3 it is not valid JSON",
            ":8 byte 11",
            ":12 it is not JSON",
        ],
        &["NaN"],
    );
    assert!(read.skips()[2].ends_with("(the item begins on line 5)"));

    let read = super::read("a.jsonl", "{\"text\": \"a\"},{text: 1},{\"text\": \"b\"}");
    assert_eq!(read.texts, ["a", "b"]);
    read.assert_notes(&[":1 it is not valid JSON"], &[]);
}

#[test]
fn json_that_holds_no_records_is_refused_with_the_cause() {
    assert_refused(
        "a.json",
        "[{\"text\": \"a\"}, {\"text\": \"b\"}",
        "never closed, after 2 items",
    );
    assert_refused("a.json", "[{\"text\": \"a\"},\n {\"text\": \"b", "line 2 is never closed");
    assert_refused(
        "a.json",
        "{\n \"version\": 1,\n \"data\": [{\"text\": \"a\"}]\n}",
        "its fields: `version`, `data`",
    );
    let utf16: Vec<_> = "{\"text\": \"a\"}\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_refused("a.jsonl", &utf16, "`encoding`");
    assert_eq!(read("a.jsonl?encoding=utf_16_le", &utf16).texts, ["a"]);
}

#[test]
fn ids_that_dwarf_their_records_are_refused_before_they_fill_the_memory() {
    let error = try_read(&format!("{}.jsonl", "n".repeat(8000)), "{\"text\":\"\"}".repeat(20_000))
        .unwrap_err();
    assert!(error.code == Code::TooLarge && error.detail.contains("shorter path"));
}

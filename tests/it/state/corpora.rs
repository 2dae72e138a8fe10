//! Listing, reading, exporting and deleting corpora.

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::text::documents;

fn column(items: &[Value], field: &str) -> Value {
    items.iter().map(|item| item[field].clone()).collect()
}

#[test]
fn files_are_read_in_the_byte_order_of_their_names() {
    let server = Server::start();
    for name in ["b", "a%20é%2F..%2Fx", "B", "_"] {
        server.put(&format!("/v1/corpora/web/files/{name}"), "{\"text\": \"x\"}\n").expect(201);
    }
    assert_eq!(
        column(&server.all("/v1/corpora/web/files?limit=3"), "name"),
        json!(["B", "_", "a é/../x", "b"])
    );
    let documents = server.all("/v1/corpora/web/documents?limit=3");
    assert_eq!(column(&documents, "id"), json!(["B:1", "_:1", "a é/../x:1", "b:1"]));
    assert_eq!(column(&documents, "position"), json!([0, 1, 2, 3]));

    let before = server.get("/v1/corpora/web").expect(200);
    server.delete("/v1/corpora/web/files/_").expect(204);
    let after = server.get("/v1/corpora/web").expect(200);
    assert_eq!(
        (&after["documents"], &after["text_bytes"], &after["files"]),
        (&json!(3), &json!(3), &json!(3))
    );
    assert_ne!(before["fingerprint"], after["fingerprint"]);
    server.delete("/v1/corpora/web/files/_").problem(404, "not_found", "no file");
}

#[test]
fn export_gives_metadata_back_as_it_came() {
    let server = Server::start();
    let line = concat!(
        r#"{"id":"7","text":"a\nb","z":1.0,"big":123456789012345678901234567890,"#,
        r#""a":{"k": [1, 2]},"source_id":null}"#,
    );
    server.put("/v1/corpora/web/files/a", line).expect(201);
    server
        .put("/v1/corpora/web/files/b?id_field=key", r#"{"id":1,"source_id":2,"key":3,"text":""}"#)
        .expect(201);
    let expected =
        format!("{line}\n{}\n", r#"{"id":"3","text":"","source_source_id":1,"source_id":2}"#);
    assert_eq!(String::from_utf8(server.get("/v1/corpora/web/export").bytes).unwrap(), expected);
}

#[test]
fn an_export_uploads_to_the_same_corpus() {
    let server = Server::start();
    let texts = documents(1_500_000);
    server.upload("first", &texts);
    server
        .put("/v1/corpora/second/files/x", server.get("/v1/corpora/first/export").bytes)
        .expect(201);
    assert_eq!(server.texts("second"), texts);
    let corpora = server.all("/v1/corpora?limit=1");
    assert_eq!(column(&corpora, "name"), json!(["first", "second"]));
    assert_eq!(corpora[0]["fingerprint"], corpora[1]["fingerprint"]);
}

#[test]
fn deleting_frees_the_disk_and_the_name() {
    let server = Server::start();
    server.upload("web", &["a", "b"]);
    server.delete("/v1/corpora/web").expect(204);
    assert_eq!(server.stored_files().len(), 0);
    for path in ["", "/files", "/documents", "/export", "/removed"] {
        server.get(&format!("/v1/corpora/web{path}")).problem(
            404,
            "not_found",
            "no corpus named `web`",
        );
    }
    server.upload("web", &["c"]);
    assert_eq!(server.texts("web"), ["c"]);
}

#[test]
fn parquet_export_keeps_every_value() {
    let server = Server::start();
    let lines = [
        concat!(
            r#"{"id":"a","text":"one","n":1,"x":1,"m":{"tags":["t"],"e":{}},"#,
            r#""mixed":"s","big":123456789012345678901234567890}"#,
        ),
        concat!(
            r#"{"id":"b","text":"two","n":9007199254740993,"x":0.5,"m":{"ok":true},"#,
            r#""mixed":[1],"big":1,"none":null}"#,
        ),
    ];
    server.put("/v1/corpora/web/files/a", lines.join("\n")).expect(201);
    let exported = server.get("/v1/corpora/web/export?format=parquet");
    assert_eq!(exported.header("content-type"), "application/vnd.apache.parquet");
    assert_eq!(
        server.put("/v1/corpora/back/files/a", exported.bytes).expect(201)["format"],
        "parquet"
    );
    let documents = server.all("/v1/corpora/back/documents");
    assert_eq!(
        (column(&documents, "id"), column(&documents, "text")),
        (json!(["a", "b"]), json!(["one", "two"]))
    );
    assert_eq!(
        column(&documents, "meta"),
        json!([
            {
                "n": 1,
                "x": 1.0,
                "m": {"tags": ["t"], "e": "{}", "ok": null},
                "mixed": "\"s\"",
                "big": "123456789012345678901234567890",
                "none": null,
            },
            {
                "n": 9_007_199_254_740_993u64,
                "x": 0.5,
                "m": {"tags": null, "e": null, "ok": true},
                "mixed": "[1]",
                "big": "1",
                "none": null,
            },
        ])
    );
}

#[test]
fn parquet_export_of_no_metadata_and_of_too_much() {
    let server = Server::start();
    let texts = documents(1_500_000);
    server.upload("bare", &texts);
    let keyed = (0..300).map(|n| json!({"text": "x", format!("k{n}"): n}));
    server.put("/v1/corpora/keyed/files/a", crate::support::text::jsonl(keyed)).expect(201);
    for corpus in ["bare", "keyed"] {
        server
            .put(
                &format!("/v1/corpora/{corpus}2/files/a"),
                server.get(&format!("/v1/corpora/{corpus}/export?format=parquet")).bytes,
            )
            .expect(201);
    }
    assert_eq!(server.texts("bare2"), texts);
    assert_eq!(
        server.all("/v1/corpora/keyed2/documents")[299]["meta"],
        json!({"meta": "{\"k299\":299}"})
    );
}

#[test]
fn parquet_export_keeps_a_field_with_too_many_nested_columns_as_json() {
    let server = Server::start();
    let keyed =
        |value: Value| Value::Object((0..40).map(|n| (format!("k{n}"), value.clone())).collect());
    let wide = keyed(keyed(json!(1)));
    server
        .put("/v1/corpora/web/files/a", json!({"text": "x", "n": 1, "wide": wide}).to_string())
        .expect(201);
    server
        .put("/v1/corpora/back/files/a", server.get("/v1/corpora/web/export?format=parquet").bytes)
        .expect(201);
    assert_eq!(
        server.all("/v1/corpora/back/documents")[0]["meta"],
        json!({"n": 1, "wide": wide.to_string()})
    );
}

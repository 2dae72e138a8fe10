//! What holds for the service as a whole.

use serde_json::json;

use crate::support::{Reply, Server, eventually};

const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi/openapi.json");

#[test]
fn the_committed_openapi_document_is_the_served_one() {
    let served = Server::start().get("/openapi.json").bytes;
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(SNAPSHOT, &served).unwrap();
    }
    assert!(
        served == std::fs::read(SNAPSHOT).unwrap(),
        "run the tests with UPDATE_OPENAPI=1, and review the change"
    );
}

#[test]
fn every_documented_route_is_served_and_every_reference_resolves() {
    let server = Server::start();
    let document = server.get("/openapi.json").expect(200);
    for (path, item) in document["paths"].as_object().unwrap() {
        for method in item.as_object().unwrap().keys() {
            let reply =
                server.request(&method.to_uppercase(), &path.replace(['{', '}'], "x"), &[], "");
            let unrouted = reply.status == 405
                || String::from_utf8_lossy(&reply.bytes).contains("Nothing is at");
            assert!(reply.status < 500 && !unrouted, "{method} {path}");
        }
    }
    for reference in document
        .to_string()
        .split("\"$ref\":\"#")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap())
    {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
}

#[test]
fn probes_and_docs_answer() {
    let server = Server::start();
    for probe in ["/healthz", "/readyz"] {
        assert_eq!(
            server.get(probe).expect(200),
            json!({"status": "ok", "build": corpusmill::BUILD})
        );
    }
    assert!(String::from_utf8_lossy(&server.get("/docs").bytes).contains("swagger-ui"));
    assert!(
        String::from_utf8_lossy(&server.get("/docs/swagger-initializer.js").bytes)
            .contains("/openapi.json")
    );
    std::fs::remove_dir(server.data_dir().join("objects")).unwrap();
    server.get("/readyz").problem(503, "unavailable", "data directory");
}

#[test]
fn every_error_is_a_problem_document() {
    let server = Server::start();
    let post = |body: Vec<u8>| -> Reply { server.request("POST", "/v1/jobs", &[], body) };
    server.get("/v2/jobs").problem(404, "not_found", "/docs");
    server.get("/docs/absent.js").problem(404, "not_found", "/docs");
    let refused = server.request("PATCH", "/v1/jobs", &[], "");
    refused.problem(405, "method_not_allowed", "PATCH");
    assert!(refused.header("allow").contains("POST"));
    post(b"{\"corpus\": ".into()).problem(400, "malformed_request", "line 1");
    post(b"\xff".into()).problem(400, "malformed_request", "UTF-8");
    post(b"[]".into()).problem(422, "invalid_request", "object");
    post(b"{}".into()).problem(422, "invalid_request", "`corpus`");
    post(vec![b' '; 20 << 20]).problem(413, "too_large", "1 MiB");
    server.put("/v1/corpora/-x/files/a", vec![b' '; 20 << 20]).problem(
        422,
        "invalid_request",
        "not a valid name",
    );
    server.put("/v1/corpora/x/files/a%00", "").problem(422, "invalid_request", "control");
    server.post("/v1/tokenizers/t/encode", json!({"texts": "one"})).problem(
        422,
        "invalid_request",
        "`texts`",
    );
    server.post("/v1/tokenizers/t/encode", json!([["one"]])).problem(
        422,
        "invalid_request",
        "object",
    );
    for path in ["/v1/jobs/%00", "/v1/jobs/absent", "/v1/corpora/%ff", "/v1/datasets/..%2Fx"] {
        server.get(path).problem(404, "not_found", "");
    }
    for query in ["limit=0", "limit=x", "cursor=!", "cursor=AA", "state=done", "sort=id"] {
        server.get(&format!("/v1/jobs?{query}")).problem(
            422,
            "invalid_request",
            query.split('=').next().unwrap(),
        );
    }
    for wait in ["-1", "NaN", "soon"] {
        server.get(&format!("/v1/jobs/x?wait={wait}")).problem(422, "invalid_request", "wait");
    }
}

#[test]
fn each_request_has_an_id_that_is_in_the_log() {
    let server = Server::start();
    assert_ne!(
        server.get("/healthz").header("x-request-id"),
        server.get("/healthz").header("x-request-id")
    );
    assert_eq!(
        server.request("GET", "/absent", &[("x-request-id", "mine")], "").header("x-request-id"),
        "mine"
    );
    let event = eventually("the log line", || {
        server.log().into_iter().find(|event| event["span"]["id"] == "mine")
    });
    assert_eq!((&event["status"], &event["span"]["path"]), (&json!(404), &json!("/absent")));
}

#[test]
fn a_query_that_would_be_ignored_is_refused() {
    let server = Server::start();
    server.upload("web", &["a"]);
    server.delete("/v1/corpora/web?dry_run=true").problem(422, "invalid_request", "`dry_run`");
    server.get("/v1/corpora/web/removed?step=exact-dedup").problem(
        422,
        "invalid_request",
        "exact_dedup",
    );
    server.get("/healthz?probe=1").expect(200);
    server.put("/v1/corpora/web/files/", "").problem(404, "not_found", "needs a name");
}

#[test]
fn reading_what_was_just_deleted_is_no_sign_of_damage() {
    let server = Server::start();
    server.upload("web", &["a"]);
    let object = server.object_files().remove(0).parent().unwrap().to_owned();
    std::fs::remove_file(object.join("000000.shard")).unwrap();
    server.get("/v1/corpora/web/documents").problem(500, "damaged_data", "000000.shard");
    // This is what a request sees that found the corpus just before it was deleted.
    std::fs::remove_dir_all(object).unwrap();
    server.get("/v1/corpora/web/documents").problem(404, "not_found", "deleted");
}

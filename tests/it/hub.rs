//! Importing from the Hub, against a mock on loopback. The Python checks use the real one.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use serde_json::json;

use crate::support::Server;
use crate::support::text::wordpiece;

async fn hub(request: Request) -> Response {
    match request.uri().path() {
        "/org/named/resolve/main/tokenizer.json" => {
            Redirect::temporary("/cache/blob").into_response()
        }
        "/cache/blob" | "/ids/resolve/refs%2Fpr%2F1/tokenizer.json" => {
            wordpiece().to_string().into_response()
        }
        "/org/named/resolve/main/tokenizer_config.json" => {
            let config = json!({
                "eos_token": {"content": "[SEP]"},
                "bos_token": "[CLS]",
                "pad_token": "<absent>",
            });
            config.to_string().into_response()
        }
        "/ids/resolve/refs%2Fpr%2F1/config.json" => {
            json!({"eos_token_id": [2, 1], "pad_token_id": 0}).to_string().into_response()
        }
        "/org/down/resolve/main/tokenizer.json" => StatusCode::BAD_GATEWAY.into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

#[test]
fn special_tokens_come_from_the_repository() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let server =
        Server::with(&["--hub-endpoint", &format!("http://{}", listener.local_addr().unwrap())]);
    runtime.spawn(async { axum::serve(listener, axum::Router::new().fallback(hub)).await });
    let import = |body| server.post("/v1/tokenizers", body);

    let named = import(json!({"name": "a", "hub": "org/named"})).expect(201);
    assert_eq!(
        ["eos_token", "pad_token", "bos_token"].map(|role| &named[role]),
        ["[SEP]", "[SEP]", "[CLS]"]
    );
    assert_eq!(named["lineage"]["hub"], "org/named@main");
    assert_eq!(server.encode("a", &["ab"]), [[3, 6]]);
    let by_id = import(json!({"name": "b", "hub": "ids", "revision": "refs/pr/1"})).expect(201);
    assert_eq!(["eos_token", "pad_token"].map(|role| &by_id[role]), ["[SEP]", "[UNK]"]);

    import(json!({"name": "c", "hub": "org/absent"})).problem(422, "unknown_input", "org/absent");
    import(json!({"name": "c", "hub": "org/down"})).problem(503, "unavailable", "502");
    for hub in ["../cache/blob", "org/named?x", "a/b/c", ""] {
        let refused = import(json!({"name": "c", "hub": hub}));
        assert_eq!(refused.problem(422, "invalid_request", "repository")["pointer"], "/hub");
    }
    import(json!({"name": "c", "hub": "ids", "revision": ".."})).problem(
        422,
        "invalid_request",
        "revision",
    );
}

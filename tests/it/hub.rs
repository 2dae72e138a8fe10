//! Importing from the Hub, against a mock on loopback. The Python checks use the real one.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use serde_json::json;

use crate::support::Server;
use crate::support::text::wordpiece;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

async fn hub(request: Request) -> Response {
    static TRIES: AtomicUsize = AtomicUsize::new(0);
    let at_once = [("retry-after", "0")];
    match &*request.uri().path().replace(COMMIT, "COMMIT") {
        "/org/busy/resolve/main/tokenizer.json" => match TRIES.fetch_add(1, Relaxed) {
            0 => (StatusCode::TOO_MANY_REQUESTS, at_once).into_response(),
            1 => StatusCode::SERVICE_UNAVAILABLE.into_response(),
            _ => wordpiece().to_string().into_response(),
        },
        "/org/gated/resolve/main/tokenizer.json" => {
            (StatusCode::UNAUTHORIZED, [("x-error-code", "GatedRepo")]).into_response()
        }
        "/org/named/resolve/main/tokenizer.json" => {
            ([("x-repo-commit", COMMIT)], Redirect::temporary("/cache/blob")).into_response()
        }
        "/cache/blob" | "/ids/resolve/refs%2Fpr%2F1/tokenizer.json" => {
            wordpiece().to_string().into_response()
        }
        "/org/named/resolve/COMMIT/tokenizer_config.json" => {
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
        "/org/lid/resolve/v3/small/lid.ftz" => "<html>".into_response(),
        "/org/t5/resolve/main/model.safetensors" => "weights".into_response(),
        "/org/t5/resolve/main/config.json" => r#"{"model_type": "t5"}"#.into_response(),
        "/org/down/resolve/main/tokenizer.json" => {
            (StatusCode::BAD_GATEWAY, at_once).into_response()
        }
        "/sentence-transformers/all-MiniLM-L6-v2/resolve/main/config.json" => "{}".into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

fn with_hub() -> (Server, tokio::runtime::Runtime) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let server =
        Server::with(&["--hub-endpoint", &format!("http://{}", listener.local_addr().unwrap())]);
    runtime.spawn(async { axum::serve(listener, axum::Router::new().fallback(hub)).await });
    (server, runtime)
}

#[test]
fn a_busy_hub_is_asked_again_and_a_gated_model_says_what_to_do() {
    let (server, _runtime) = with_hub();
    let busy = server.post("/v1/tokenizers", json!({"name": "a", "hub": "org/busy"})).expect(201);
    assert!(busy["warnings"].to_string().contains("which commit"));
    let gated = server.post("/v1/tokenizers", json!({"name": "b", "hub": "org/gated"}));
    gated.problem(422, "unknown_input", "Accept its terms");
    gated.problem(422, "unknown_input", "`HF_TOKEN`");
}

#[test]
fn an_embedding_model_that_has_changed_on_the_hub_is_not_used() {
    let (server, _runtime) = with_hub();
    server.upload("web", &["text"]);
    let clean = json!({"steps": [{"gibberish": {"method": "embedding"}}]});
    let preview = server.post("/v1/preview", json!({"corpus": "web", "clean": clean}));
    preview.problem(503, "model_unavailable", "config.json is not the known one");
}

#[test]
fn a_repository_without_a_usable_model_says_why() {
    let (server, _runtime) = with_hub();
    let import = |hub, file: Option<&str>, revision: Option<&str>| {
        server.post(
            "/v1/models",
            json!({"name": "a", "hub": hub, "file": file, "revision": revision}),
        )
    };
    import("org/lid", None, None).problem(422, "unknown_input", "path in `file`");
    import("org/lid", Some("small/lid.ftz"), Some("v3")).problem(422, "invalid_model", "fastText");
    import("org/lid", Some("../x"), None).problem(422, "invalid_request", "`file`");
    import("org/t5", None, None).problem(422, "invalid_model", "`external`");
}

#[test]
fn special_tokens_come_from_the_repository() {
    let (server, _runtime) = with_hub();
    let import = |body| server.post("/v1/tokenizers", body);

    let named = import(json!({"name": "a", "hub": "org/named"})).expect(201);
    assert_eq!(
        ["eos_token", "pad_token", "bos_token"].map(|role| &named[role]),
        ["[SEP]", "[SEP]", "[CLS]"]
    );
    assert_eq!(named["lineage"]["hub"], format!("org/named@{COMMIT}"));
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

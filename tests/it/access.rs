//! Tokens, foreign pages, and secrets in the log.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustix::process::Signal;
use serde_json::json;

use crate::support::text::wordpiece;
use crate::support::{Server, eventually};

const FULL: (&str, &str) = ("authorization", "Bearer full-secret");
const READ: (&str, &str) = ("authorization", "bearer read-secret");

fn server_with_tokens() -> Server {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}read-secret\r\n").unwrap();
    let flags = ["--token", "full-secret", "--read-token-file", file.path().to_str().unwrap()];
    Server::with_environment(&flags, &[("RUST_LOG", "trace")])
}

#[test]
fn every_route_needs_the_token_that_it_should() {
    let server = server_with_tokens();
    let document = server.get("/openapi.json").expect(200);
    let described = document["paths"].as_object().unwrap().iter().flat_map(|(path, item)| {
        item.as_object().unwrap().keys().map(move |method| (&**method, &**path))
    });
    for (method, path) in
        described.chain([("get", "/"), ("get", "/hub/api/models/x"), ("get", "/absent")])
    {
        let send = |headers: &[(&str, &str)]| {
            server
                .request(&method.to_uppercase(), &path.replace(['{', '}'], "x"), headers, "")
                .status
        };
        let is_open = ["/healthz", "/readyz"].contains(&path);
        let reads = method == "get"
            || ["/encode", "/decode", "/heal"].iter().any(|end| path.ends_with(end));
        for wrong in [
            &[][..],
            &[("authorization", "Bearer full-secre")],
            &[("authorization", "full-secret")],
        ] {
            assert_eq!(send(wrong) == 401, !is_open, "{method} {path}");
        }
        assert!(![401, 403].contains(&send(&[FULL])), "{method} {path}");
        assert_eq!(
            (send(&[READ]) == 403, send(&[READ]) == 401),
            (!reads, false),
            "{method} {path}"
        );
    }
    assert_eq!(server.get("/docs/").status, 200);
    let refused = server.put("/v1/corpora/web/files/a", vec![b'a'; 20 << 20]);
    refused.problem(401, "unauthorized", "Bearer");
    assert!(refused.header("www-authenticate").starts_with("Bearer"));

    server.request("PUT", "/v1/tokenizers/t", &[FULL], wordpiece().to_string()).expect(201);
    server.request("POST", "/v1/tokenizers/t/encode", &[READ], r#"{"texts": ["a"]}"#).expect(200);
    assert!(!json!(server.log()).to_string().contains("-secret"));
}

#[test]
fn a_browser_gives_the_token_as_a_password_and_only_from_our_pages() {
    let server = server_with_tokens();
    assert!(
        server
            .request("GET", "/", &[("accept", "text/html,*/*")], "")
            .header("www-authenticate")
            .starts_with("Basic")
    );
    let basic = format!("Basic {}", BASE64_STANDARD.encode("anyone:full-secret"));
    let cancel = |origin: &str| {
        server.request(
            "POST",
            "/v1/jobs/x/cancel",
            &[("authorization", &basic), ("origin", origin)],
            "",
        )
    };
    cancel(&server.url).problem(404, "not_found", "");
    cancel("https://other.example").problem(403, "forbidden", "Origin");
}

#[test]
fn a_foreign_page_cannot_drive_a_server_without_a_token() {
    let server = Server::with(&["--allowed-host", "mill.internal"]);
    let put = |header: (&str, &str)| {
        server.request("PUT", "/v1/corpora/web/files/a.txt", &[header], "text")
    };
    for origin in
        ["https://other.example", "null", "http://localhost:1", "http://127.0.0.1.other.example"]
    {
        put(("origin", origin)).problem(403, "forbidden", "`Origin`");
    }
    for host in ["other.example", "localhost.other.example:8080", "127.0.0.1.other.example"] {
        put(("host", host)).problem(403, "forbidden", "--allowed-host");
    }
    assert!(server.all("/v1/corpora").is_empty());
    for header in [
        ("origin", &*server.url),
        ("origin", "https://mill.internal"),
        ("host", "LOCALHOST:9"),
        ("host", "[::1]:9"),
        ("host", "Mill.internal"),
    ] {
        assert!(put(header).status < 300, "{header:?}");
    }
}

#[test]
fn unsafe_flags_are_refused_before_anything_listens() {
    let mut server = Server::start();
    server.stop(Signal::TERM);
    // No machine has this address, which is set aside for documentation.
    assert!(server.refusal(&["--listen", "192.0.2.1:0"]).contains("--allow-anonymous"));
    for allowed in ["--allow-anonymous", "--token=x"] {
        assert!(server.refusal(&["--listen", "192.0.2.1:0", allowed]).contains("cannot listen"));
    }
    assert!(server.refusal(&["--token", ""]).contains("empty"));
    assert!(server.refusal(&["--read-token", "x"]).contains("needs --token"));
    let unreachable = format!(
        "postgres://mill:hunter2@localhost/mill?host={}",
        tempfile::tempdir().unwrap().path().display()
    );
    for url in [&*unreachable, "postgres://mill:hunter2@[", "mysql://mill:hunter2@localhost"] {
        let message = server.refusal(&["--database-url", url]);
        assert!(message.contains("database") && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn metrics_count_requests_jobs_and_bytes_under_labels_of_our_own() {
    let server = Server::start();
    let bytes = server.upload("web", &["some text"])["bytes"].take();
    server.run(json!({"corpus": "web", "clean": {"steps": [{"normalize": {}}]}}));
    server.request("INVENTED", "/invented", &[], "");
    let metrics = String::from_utf8(server.get("/metrics").bytes).unwrap();
    for line in [
        concat!(
            r#"corpusmill_http_requests_total{method="PUT","#,
            r#"route="/v1/corpora/{corpus}/files/{file}",status="201"} 1"#,
        ),
        r#"corpusmill_http_requests_total{method="other",route="none",status="404"} 1"#,
        r#"corpusmill_jobs{state="succeeded"} 1"#,
        r#"corpusmill_jobs{state="queued"} 0"#,
        r#"corpusmill_job_duration_seconds_count{state="succeeded"} 1"#,
        r#"corpusmill_operation_duration_seconds_count{operation="clean"} 1"#,
        &format!("corpusmill_uploaded_bytes_total {bytes}"),
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line}\n{metrics}");
    }
    assert!(
        metrics.contains("\ncorpusmill_disk_available_bytes ")
            && metrics.contains("corpusmill_processed_bytes_total{")
    );
    eventually("a line with the job's id", || {
        server
            .log()
            .into_iter()
            .find(|event| event["span"]["name"] == "job" && event["span"]["id"].is_string())
    });
}

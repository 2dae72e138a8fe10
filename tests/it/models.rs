//! Models as a resource, `classify` and `train_classifier`. `tests/python/test_models.py` compares
//! the scores with those of `fasttext` and `transformers`.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::text::{documents, gzip};
use crate::support::{Server, eventually};

/// Trains the model `shout`, which tells text in capitals from the corpus `web`.
fn train(server: &Server) -> Value {
    let texts = documents(700_000);
    server.upload("web", &texts);
    server.upload("loud", &texts.iter().step_by(4).map(|text| text.to_uppercase()).collect_vec());
    let steps = json!([
        {"classify": {"model": "shout", "label": "positive", "field": "p"}},
        {"quantile": {"field": "p", "keep_top": 0.5}},
    ]);
    server.run(json!({
        "corpus": "web",
        "output": "shout",
        "train_classifier": {"positive": "loud"},
        "clean": {"steps": steps},
    }))
}

fn outputs(server: &Server) -> [Vec<u8>; 2] {
    ["models/shout/files/model.bin", "corpora/shout/export"].map(|path| {
        let reply = server.get(&format!("/v1/{path}"));
        assert_eq!(reply.status, 200);
        reply.bytes
    })
}

#[test]
fn a_job_trains_and_uses_a_model_with_the_same_bytes_for_any_thread_count_and_after_a_kill() {
    let server = Server::with(&["--threads", "1"]);
    let job = train(&server);
    let result = &job["result"]["train_classifier"];
    assert!(result["auc"].as_f64().unwrap() > 0.95, "{result}");
    assert_eq!(result["precision_recall"].as_array().unwrap().last().unwrap()["recall"], 1.0);
    let report = server.get(&format!("/v1/jobs/{}/report", job["id"].as_str().unwrap()));
    assert!(String::from_utf8(report.bytes).unwrap().contains("AUC"));

    let points = tempfile::tempdir().unwrap();
    let point = points.path().join("TaskSynced");
    fs::write(&point, "3").unwrap();
    let variables = [("CORPUSMILL_CRASH_POINTS", points.path().to_str().unwrap())];
    let killed = Server::with_environment(&["--threads", "3"], &variables);
    train(&killed);
    assert!(outputs(&killed) == outputs(&server) && !point.exists());
}

fn small_model(server: &Server) -> Vec<u8> {
    server.upload("dogs", &["the dog barks", "a dog bites"]);
    server.upload("cats", &["the cat purrs", "a cat sleeps"]);
    let settings = json!({"positive": "dogs", "negative": "cats", "holdout": 0, "word_ngrams": 1});
    server.run(json!({"output": "own", "train_classifier": settings}));
    server.get("/v1/models/own/files/model.bin").bytes
}

#[test]
fn a_model_is_uploaded_previewed_pinned_and_deleted() {
    let server = Server::start();
    let file = small_model(&server);
    let model = server.put("/v1/models/pets", gzip(&file)).expect(201);
    assert_eq!(model["labels"], json!(["positive", "negative"]));
    server.put("/v1/models/pets", server.get("/v1/models/own/archive").bytes).expect(200);
    assert_eq!(server.all("/v1/models").len(), 2);

    let spec = json!({"corpus": "cats", "clean": {"steps": [{"classify": {"model": "pets"}}]}});
    let preview = server.post("/v1/preview", spec.clone()).expect(200);
    assert!(preview["annotated"][0]["after"].as_str().unwrap().contains(r#""pets":"negative""#));
    let id = server.run(spec.clone())["id"].take();
    let path = format!("/v1/corpora/{}", id.as_str().unwrap());
    assert!(server.all(&format!("{path}/documents"))[0]["meta"]["pets_score"].as_f64() > Some(0.5));
    let lineage = server.get(&path).expect(200)["lineage"].to_string();
    assert!(lineage.contains(model["fingerprint"].as_str().unwrap()), "{lineage}");

    server.delete("/v1/models/pets").expect(204);
    for route in ["/v1/jobs", "/v1/preview"] {
        let problem = server.post(route, spec.clone()).problem(422, "unknown_input", "`pets`");
        assert_eq!(problem["pointer"], "/clean/steps/0/classify/model");
    }
}

#[test]
fn a_wrong_file_or_setting_is_refused_with_its_cause() {
    let server = Server::start();
    let file = small_model(&server);
    for (body, mention) in [
        (&file[..file.len() - 1], "cut short"),
        (b"", "neither a fastText"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (&gzip(&file)[..40], "damaged"),
    ] {
        server.put("/v1/models/bad", body).problem(422, "invalid_model", mention);
    }
    for (step, mention) in [
        (json!({"classify": {"model": "own", "label": "hq"}}), "`positive`, `negative`"),
        (json!({"language": {"model": "own"}}), "no language's code"),
        (json!({"language": {"min_score": {"en": 0.5}}}), "ISO 639-3"),
    ] {
        let spec = json!({"corpus": "cats", "clean": {"steps": [step]}});
        server.post("/v1/jobs", spec).problem(422, "invalid_request", mention);
    }
    let same = json!({"corpus": "cats", "train_classifier": {"positive": "cats"}});
    server.post("/v1/jobs", same).problem(422, "invalid_request", "two corpora");
    assert_eq!(server.all("/v1/models").len(), 1);
}

#[test]
fn a_model_of_unknown_length_is_read_as_it_comes() {
    let server = Server::start();
    let head = "PUT /v1/models/m HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n";
    let _stream = server.connect(&format!("{head}1000\r\n{}\r\n", "x".repeat(0x1000)));
    // A server that held the body first would still be waiting for its end.
    let is_refusal = |event: &Value| event["status"] == 422;
    eventually("the refusal", || server.log().into_iter().find(is_refusal));
}

#[test]
fn a_link_in_a_models_tar_is_refused_with_the_remedy() {
    let server = Server::start();
    for kind in [tar::EntryType::Link, tar::EntryType::Symlink] {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(0);
        let mut folder = tar::Builder::new(Vec::new());
        folder.append_link(&mut header, "model.safetensors", "blobs/1").unwrap();
        let problem = server.put("/v1/models/m", folder.into_inner().unwrap()).expect(422);
        assert!(problem["detail"].to_string().contains("--hard-dereference"), "{problem}");
    }
}

//! Jobs are found by their labels, inputs and outputs, and deleted with what they made.

use serde_json::json;

use crate::support::Server;
use crate::support::text::documents;

fn outputs(server: &Server, query: &str) -> Vec<String> {
    let jobs = server.all(&format!("/v1/jobs?{query}"));
    jobs.iter().map(|job| job["spec"]["output"].as_str().unwrap().into()).collect()
}

#[test]
fn the_list_is_filtered_by_labels_inputs_and_outputs() {
    let server = Server::start();
    server.upload("web", &["One text", "Another"]);
    server.upload("old", &["Another"]);
    let labels = json!({"team": "Données", "sweep": "a=1:2"});
    let job = server.run(json!({"corpus": "web", "output": "a", "labels": labels, "clean": {}}));
    assert_eq!(job["spec"]["labels"], labels);
    let steps = json!([{"exact_dedup": {"against": "old"}}]);
    let labels = json!({"team": "100%"});
    server.run(json!({"corpus": "a", "output": "b", "labels": labels, "clean": {"steps": steps}}));
    for (query, expected) in [
        ("label=team", &["b", "a"][..]),
        ("label=team&limit=1", &["b", "a"]),
        ("label=team=Donn%C3%A9es", &["a"]),
        ("label=sweep:a=1:2", &["a"]),
        ("label=team&label=sweep", &["a"]),
        ("label=team=Donn", &[]),
        ("label=%00", &[]),
        ("input=a", &["b"]),
        ("input=old&state=succeeded", &["b"]),
        ("output=a", &["a"]),
        ("input=web&output=b", &[]),
    ] {
        assert_eq!(outputs(&server, query), expected, "{query}");
    }
    for (search, rows) in [("DONN%C3%89ES", 1), ("%25", 1), ("_", 0), ("TEAM", 2)] {
        let page = String::from_utf8(server.get(&format!("/?search={search}")).bytes).unwrap();
        assert_eq!(page.matches(r#"name="job""#).count(), rows, "{search}");
    }
    for labels in [json!({"a=b": "c"}), json!({"": "c"}), json!({"a": "\n"}), json!({"a": 1})] {
        let spec = json!({"corpus": "web", "labels": labels, "clean": {}});
        server.post("/v1/jobs", spec).problem(422, "invalid_request", "label");
    }
}

#[test]
fn a_delete_with_outputs_takes_all_that_the_job_made_or_nothing() {
    let server = Server::with(&["--step", "hang=sleep 600"]);
    server.upload("web", &documents(20_000));
    let before = server.object_files();
    let spec = json!({
        "corpus": "web", "output": "out", "clean": {}, "train": {"vocab_size": 300}, "pack": {},
    });
    let path = format!("/v1/jobs/{}?outputs=true", server.run(spec)["id"].as_str().unwrap());
    server.delete("/v1/datasets/out").expect(204);
    let other =
        server.run(json!({"corpus": "web", "output": "out", "tokenizer": "out", "pack": {}}));

    let clean = json!({"steps": [{"external": {"name": "hang"}}]});
    let reader =
        server.submit(json!({"corpus": "web", "tokenizer": "out", "clean": clean, "evaluate": {}}));
    server.delete(&path).problem(409, "in_use", "tokenizer `out`");
    server.get("/v1/corpora/out").expect(200);
    server.post(&format!("{reader}/cancel"), json!(null)).expect(200);
    server.delete(&path).expect(204);
    server.get("/v1/corpora/out").expect(404);
    server.post("/v1/tokenizers/out/encode", json!({"texts": ["a"]})).expect(404);
    assert_eq!(server.get("/v1/datasets/out").expect(200)["lineage"]["job"], other["id"]);
    server.delete(&format!("/v1/jobs/{}?outputs=true", other["id"].as_str().unwrap())).expect(204);
    assert_eq!(server.object_files(), before);
}

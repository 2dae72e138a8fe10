//! Searching documents, the list of changes, and `profile`.

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::text::jsonl;

fn server_with_table() -> Server {
    let server = Server::start();
    let table = "id,text,score,url\n\
                 a,Green TEA,4.5,https://Example.org/1\n\
                 b,tea for jo@example.org,10,example.org/2\n\
                 c,coffee,,https://b.example/\n\
                 a,<b>Tea</b>,n/a,\n";
    server.put("/v1/corpora/web/files/a.csv", table).expect(201);
    server
}

#[test]
fn documents_are_found_by_condition_id_text_and_chance() {
    let server = server_with_table();
    let positions = |query: &str| -> Value {
        let found = server.all(&format!("/v1/corpora/web/documents?limit=1&{query}"));
        found.iter().map(|document| document["position"].clone()).collect()
    };
    assert_eq!(positions("where=score>5"), json!([1]));
    assert_eq!(positions("where=score+IS+NULL"), json!([2]));
    assert_eq!(positions("id=a"), json!([0, 3]));
    assert_eq!(positions("search=tea"), json!([0, 1, 3]));
    assert_eq!(positions("search=.&id=b"), json!([1]));
    assert_eq!(positions("search=tea&sample=3"), json!([0, 1, 3]));
    assert_eq!(positions("search=tea&sample=2").as_array().unwrap().len(), 2);
    assert_eq!(positions("sample=0.5").as_array().unwrap().len(), 2);

    let page = server.get("/v1/corpora/web/documents?where=scor>1+OR+score>1").expect(200);
    assert!(page["warnings"][0].as_str().unwrap().contains("The nearest is `score`"), "{page}");
    assert!(page["warnings"][1].as_str().unwrap().contains("`score` (1)"), "{page}");
    for route in ["documents", "export"] {
        let reply = server.get(&format!("/v1/corpora/web/{route}?where=score>"));
        reply.problem(422, "invalid_request", "position 7");
    }
    server.get("/v1/corpora/web/documents?sample=1.5").problem(422, "invalid_request", "whole");
}

#[test]
fn an_export_has_only_what_is_asked_for() {
    let server = server_with_table();
    for format in ["jsonl", "parquet"] {
        let export = server.get(&format!("/v1/corpora/web/export?format={format}&where=score>4"));
        server.put(&format!("/v1/corpora/{format}/files/a"), export.bytes).expect(201);
        assert_eq!(server.texts(format), ["Green TEA", "tea for jo@example.org"]);
    }
    let all = server.get("/v1/corpora/web/export?where=scoré+IS+NULL");
    assert!(all.header("corpusmill-warning").contains("`scor%C3%A9`"));
}

#[test]
fn changes_are_listed_with_their_steps_and_never_show_what_was_masked() {
    let server = server_with_table();
    let steps = json!([
        {"replace": {"pattern": "</?b>"}},
        {"normalize": {"lowercase": true}},
        {"filter": {"where": "text <> 'green tea'"}},
    ]);
    server.run(json!({"corpus": "web", "output": "out", "clean": {"steps": steps}}));
    let change = json!({
        "position": 3, "id": "a", "steps": ["replace", "normalize"],
        "bytes_before": 10, "bytes_after": 3, "before": "<b>Tea</b>", "after": "tea",
    });
    for (query, count) in [("", 1), ("?step=replace&id=a", 1), ("?step=filter", 0), ("?id=b", 0)] {
        assert_eq!(
            server.all(&format!("/v1/corpora/out/changed{query}")),
            vec![change.clone(); count]
        );
    }
    // The empty cell is still NULL in the cleaned corpus.
    assert_eq!(server.all("/v1/corpora/out/documents?where=score+IS+NULL").len(), 1);
    assert!(server.all("/v1/corpora/web/changed").is_empty());

    server.run(json!({"corpus": "web", "output": "masked", "clean": {"steps": [{"pii": {}}]}}));
    let masked = &server.all("/v1/corpora/masked/changed")[0];
    assert_eq!((&masked["before"], &masked["after"]), (&json!(null), &json!("tea for <EMAIL>")));
}

#[test]
fn a_profile_describes_cells_lists_and_hosts_by_corpus() {
    let server = server_with_table();
    let records = [json!({"text": "x", "tags": ["<i>", "<i>", "b"], "o": {"p": true}})];
    server.put("/v1/corpora/more/files/a.jsonl", jsonl(vec![records[0].clone(); 2])).expect(201);
    let job = server.run(json!({"corpora": ["web", "more"], "profile": {"by": "source_corpus"}}));

    let profile = &job["result"]["profile"];
    let field = |profile: &Value, name: &str| {
        profile["fields"].as_array().unwrap().iter().find(|field| field["name"] == name).cloned()
    };
    let score = field(profile, "score").unwrap();
    assert_eq!((&score["type"], &score["presence"]), (&json!("number"), &json!(0.5)));
    assert_eq!(score["types"], json!({"number": 2, "string": 1}));
    assert_eq!(["p50", "p75", "mean"].map(|name| &score["quantiles"][name]), [4.5, 10.0, 7.25]);
    assert_eq!(field(profile, "o.p").unwrap()["type"], "boolean");
    assert_eq!(
        field(profile, "tags").unwrap()["top_values"][0],
        json!({"value": "<i>", "documents": 2})
    );
    assert_eq!(profile["top_hosts"][0], json!({"value": "example.org", "documents": 2}));
    let [web, more] = &profile["groups"].as_array().unwrap()[..] else { panic!("{profile}") };
    assert_eq!((&web["value"], &web["text_chars"]["max"]), (&json!("web"), &json!(22.0)));
    assert_eq!((&more["documents"], field(more, "score")), (&json!(2), None));

    let report = server.get(&format!("/v1/jobs/{}/report", job["id"].as_str().unwrap())).bytes;
    let report = String::from_utf8(report).unwrap();
    assert!(report.contains("<figcaption>score</figcaption><svg") && !report.contains("<i>"));
}

//! What a release stored opens, whole, in every later one.

use std::fs::{self, File};

use rustix::process::Signal;
use serde_json::{Map, Value, json};

use crate::support::Server;
use crate::support::text::{documents, wordpiece};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// Returns the JSON at `path`, or the digest if `path` is a file.
fn answer(server: &Server, path: &str) -> Value {
    let reply = server.get(path);
    assert_eq!(reply.status, 200, "{path}");
    let is_file = path.contains("/files/") || path.ends_with("/export");
    if is_file { corpusmill::internal::sha256(&reply.bytes).into() } else { reply.expect(200) }
}

/// Tells whether `now` holds everything in `then`. Answers may gain fields in a later release.
pub fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| holds(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn every_fixture_gives_the_answers_that_it_gave_and_takes_new_work() {
    for version in 1..=corpusmill::internal::FORMAT_VERSION {
        let server = Server::restored(
            zstd::Decoder::new(File::open(format!("{FIXTURES}/format-{version}.tar.zst")).unwrap())
                .unwrap(),
        );
        let identity: Value =
            serde_json::from_slice(&fs::read(server.data_dir().join("format.json")).unwrap())
                .unwrap();
        assert_eq!(identity["format_version"], corpusmill::internal::FORMAT_VERSION);
        let answers: Map<_, _> =
            serde_json::from_slice(&fs::read(server.data_dir().join("answers.json")).unwrap())
                .unwrap();
        assert!(answers.len() > 20);
        for (path, then) in &answers {
            assert!(holds(&answer(&server, path), then), "{path}");
        }
        for (query, jobs) in [("output=run1", 1), ("input=bert", 1), ("input=run1", 0)] {
            assert_eq!(server.all(&format!("/v1/jobs?{query}")).len(), jobs, "{query}");
        }
        let job = |state: &str| {
            format!(
                "/v1/jobs/{}",
                server.all(&format!("/v1/jobs?state={state}")).remove(0)["id"].as_str().unwrap()
            )
        };
        server
            .post(&format!("{}/keep", job("succeeded")), json!({"name": "kept", "point": 0}))
            .expect(201);
        let retried = server.post(&format!("{}/retry?wait=300", job("failed")), json!(null));
        assert_eq!(retried.expect(200)["error"]["code"], "no_documents");
        server.run(json!({
            "corpus": "run1",
            "tokenizer": "run1",
            "clean": {"steps": [{"length": {}}]},
            "pack": {},
        }));
    }
}

#[test]
fn an_import_that_version_1_stored_can_be_made_again_although_more_is_kept_now() {
    let fixture = File::open(format!("{FIXTURES}/format-1.tar.zst")).unwrap();
    let server = Server::restored(zstd::Decoder::new(fixture).unwrap());
    assert_eq!(server.get("/v1/tokenizers/bert").expect(200)["encoder"], "fast");
    let json = server.get("/v1/tokenizers/bert/files/tokenizer.json").bytes;
    let mut folder = tar::Builder::new(Vec::new());
    let config = br#"{"model_max_length": 512}"#;
    for (name, bytes) in [("tokenizer.json", &json[..]), ("tokenizer_config.json", config)] {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        folder.append_data(&mut header, name, bytes).unwrap();
    }
    let folder = folder.into_inner().unwrap();
    server.put("/v1/tokenizers/bert", folder.clone()).expect(200);
    server.put("/v1/tokenizers/bare", json).expect(201);
    server.put("/v1/tokenizers/bare", folder).expect(409);
}

#[test]
#[ignore = "writes the fixture of a new format version"]
fn write_fixture() {
    let root = tempfile::tempdir().unwrap();
    for name in ["c.txt", "d.txt", "e.txt"] {
        fs::write(root.path().join(name), format!("The file {name} is in a bundle.")).unwrap();
    }
    let mut server = Server::with(&["--import-root", root.path().to_str().unwrap()]);
    server.run(json!({"corpus": "web", "import": {"uri": "*"}}));
    server.delete("/v1/corpora/web/files/d.txt").expect(204);
    server.upload("web", &documents(12_000));
    server
        .put("/v1/corpora/web/files/b.csv", "id,text,lang\n7,Guten Tag,de\n8,Guten Tag,de\n")
        .expect(201);
    server.put("/v1/tokenizers/bert", wordpiece().to_string()).expect(201);
    let training = json!({"vocab_size": 300, "holdout": 0.3});
    server.run(json!({
        "corpus": "web",
        "output": "run1",
        "clean": {},
        "train": training,
        "evaluate": {"baseline": "bert", "group_by": "lang"},
        "sweep": {"vocab_sizes": [280], "holdout": 0.3},
        "pack": {"sequence_length": 64},
    }));
    let failing =
        json!({"corpus": "web", "clean": {"steps": [{"length": {"min_chars": 100_000}}]}});
    server.ended(&server.submit(failing), "failed");

    let lists = "jobs corpora tokenizers datasets corpora/web/files corpora/web/documents \
        corpora/web/export corpora/run1/documents corpora/run1/removed tokenizers/run1/metrics \
        tokenizers/run1/vocabulary tokenizers/bert/files/tokenizer.json datasets/run1/sequences";
    let mut paths: Vec<_> = lists.split(' ').map(|path| format!("/v1/{path}")).collect();
    paths.extend(
        server
            .archive("/v1/datasets/run1")
            .keys()
            .map(|file| format!("/v1/datasets/run1/files/{file}")),
    );
    let answers: Map<_, _> =
        paths.into_iter().map(|path| (path.clone(), answer(&server, &path))).collect();
    assert!(server.stop(Signal::TERM).success());
    fs::remove_file(server.data_dir().join("corpusmill.db-reserve")).unwrap();
    fs::write(server.data_dir().join("answers.json"), json!(answers).to_string()).unwrap();
    let file = File::create_new(format!(
        "{FIXTURES}/format-{}.tar.zst",
        corpusmill::internal::FORMAT_VERSION
    ))
    .unwrap();
    let mut tar = tar::Builder::new(zstd::Encoder::new(file, 19).unwrap().auto_finish());
    tar.append_dir_all(".", server.data_dir()).unwrap();
}

#[test]
fn a_newer_format_is_refused() {
    let mut server = Server::start();
    server.stop(Signal::TERM);
    server.execute("UPDATE identity SET format_version = 99");
    assert!(server.refusal(&[]).contains("database has format version 99"));
    server.execute("UPDATE _sqlx_migrations SET version = 77 WHERE version = 1");
    assert!(server.refusal(&[]).contains("migration 77, which this build does not know"));
    fs::write(server.data_dir().join("format.json"), r#"{"format_version": 98, "more": []}"#)
        .unwrap();
    assert!(server.refusal(&[]).contains("data directory has format version 98"));
}

#[test]
fn a_database_is_refused_beside_a_data_directory_that_is_not_its_own() {
    let mut server = Server::start();
    let other = tempfile::tempdir().unwrap();
    server.upload("web", &["text"]);
    server.stop(Signal::TERM);
    let empty = format!("sqlite:{}/empty.db", other.path().display());
    assert!(server.refusal(&["--database-url", &empty]).contains("do not belong together"));
    let marker = server.data_dir().join("format.json");
    fs::rename(&marker, other.path().join("kept")).unwrap();
    assert!(server.refusal(&[]).contains("do not belong together"));
    fs::rename(other.path().join("kept"), &marker).unwrap();
    assert_eq!(server.successor().texts("web"), ["text"]);
}

#[test]
fn the_database_of_another_data_directory_is_not_migrated() {
    let mut server = Server::start();
    server.stop(Signal::TERM);
    server.execute("UPDATE identity SET id = 'another'");
    // Applying these again would fail, with a message of its own.
    server.execute("DELETE FROM _sqlx_migrations");
    assert!(server.refusal(&[]).contains("do not belong together"));
}

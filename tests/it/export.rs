//! `export` writes corpora and datasets to folders under an `--export-root`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::text::{documents, jsonl};
use crate::support::{Server, files_under};

fn server_for(root: &Path) -> Server {
    let server = Server::with(&["--export-root", root.to_str().unwrap()]);
    let record = |(n, text)| json!({"id": format!("d{n}"), "text": text, "meta": {"n": n}});
    let records = jsonl(documents(40_000).into_iter().enumerate().map(record));
    server.put("/v1/corpora/web/files/a.jsonl", records).expect(201);
    server
}

fn names(folder: &Path) -> Vec<String> {
    let name = |path: &Path| path.strip_prefix(folder).unwrap().to_str().unwrap().to_owned();
    let mut names: Vec<_> = files_under(folder).iter().map(|path| name(path)).collect();
    names.sort();
    names
}

#[test]
fn a_corpus_comes_back_the_same_from_each_format_and_replaces_the_export_before_it() {
    let root = tempfile::tempdir().unwrap();
    let server = server_for(root.path());
    let folder = root.path().join("a/b");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("notes.txt"), "These stay.").unwrap();
    fs::write(folder.join(".1.corpusmill-partial"), "A killed worker left this.").unwrap();
    let refused = server.submit(json!({"corpus": "web", "export": {"uri": "a/b"}}));
    assert_eq!(server.ended(&refused, "failed")["error"]["code"], "name_taken");
    let fingerprint =
        |name| server.get(&format!("/v1/corpora/{name}")).expect(200)["fingerprint"].take();
    for (format, compression, extension) in [
        ("jsonl", None, "jsonl"),
        ("jsonl", Some("gzip"), "jsonl.gz"),
        ("jsonl", Some("zstd"), "jsonl.zst"),
        ("parquet", None, "parquet"),
    ] {
        let export =
            json!({"uri": folder, "format": format, "compression": compression, "overwrite": true});
        fs::write(folder.join("part-00001-of-00002.jsonl"), "A canceled export left this.")
            .unwrap();
        server.run(json!({"corpus": "web", "export": export}));
        let part = format!("part-00000-of-00001.{extension}");
        assert_eq!(names(&folder), ["manifest.json", "notes.txt", &part]);
        let bytes = fs::read(folder.join(&part)).unwrap();
        let manifest: Value =
            serde_json::from_slice(&fs::read(folder.join("manifest.json")).unwrap()).unwrap();
        assert_eq!(manifest["files"][0]["sha256"], corpusmill::internal::sha256(&bytes));
        server.put(&format!("/v1/corpora/{extension}/files/{part}"), bytes).expect(201);
        assert_eq!(fingerprint(extension), fingerprint("web"), "{extension}");
    }
}

#[test]
fn a_dataset_is_written_as_its_archive_has_it() {
    let root = tempfile::tempdir().unwrap();
    let server = server_for(root.path());
    server.run(json!({
        "corpus": "web", "output": "out", "train": {"vocab_size": 300}, "pack": {},
        "export": {"uri": "new/run1/"},
    }));
    let folder = root.path().join("new/run1");
    let read = |name: String| (name.clone(), fs::read(folder.join(name)).unwrap());
    assert!(names(&folder).into_iter().map(read).eq(server.archive("/v1/datasets/out")));

    fs::write(folder.join("tokenizer/mine.txt"), "This stays.").unwrap();
    server.run(json!({"corpus": "web", "export": {"uri": "new/run1", "overwrite": true}}));
    assert!(!folder.join("train").exists() && folder.join("tokenizer/mine.txt").exists());
}

#[test]
fn a_place_outside_the_roots_or_a_setting_that_cannot_apply_is_refused() {
    let [root, outside] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let server = server_for(root.path());
    std::os::unix::fs::symlink(outside.path(), root.path().join("link")).unwrap();
    for uri in [outside.path().to_str().unwrap(), "../x", "a/../../x", "link/x"] {
        let spec = json!({"corpus": "web", "export": {"uri": uri}});
        server.post("/v1/jobs", spec).problem(403, "forbidden", "--export-root");
    }
    let export = json!({"uri": "a", "format": "parquet", "compression": "gzip"});
    let spec = json!({"corpus": "web", "export": export});
    server.post("/v1/jobs", spec).problem(422, "invalid_request", "compression");
    let export = json!({"uri": "a", "format": "parquet"});
    let spec = json!({"corpus": "web", "train": {}, "pack": {}, "export": export});
    server.post("/v1/jobs", spec).problem(422, "invalid_request", "pack.format");
    assert!(names(outside.path()).is_empty());
}

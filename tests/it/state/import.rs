//! `import`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::text::{documents, gzip, jsonl};
use crate::support::{Hold, Server};

/// Starts a server whose import root is `root/` in a folder that also holds `secret.jsonl`.
fn with_root(files: &[(&str, &[u8])]) -> (Server, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("root");
    fs::create_dir(&root).unwrap();
    fs::write(folder.path().join("secret.jsonl"), "{\"text\": \"secret\"}").unwrap();
    for (name, bytes) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), bytes).unwrap();
    }
    (Server::with(&["--import-root", root.to_str().unwrap()]), folder)
}

fn import(corpus: &str, uri: impl AsRef<Path>) -> Value {
    json!({"corpus": corpus, "import": {"uri": uri.as_ref()}})
}

fn file_names(server: &Server, corpus: &str) -> Vec<String> {
    server
        .all(&format!("/v1/corpora/{corpus}/files"))
        .iter()
        .map(|file| file["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn an_import_gives_what_uploads_give_and_later_operations_read_it() {
    let big = gzip(jsonl(documents(1_500_000).iter().map(|text| json!({"body": text}))));
    let files: [(&str, &[u8]); 2] =
        [("a.jsonl.gz", &big), ("b.csv", b"body,n\nrow,1\ntoo,many,cells\n")];
    let (server, folder) = with_root(&files);
    let spec = json!({
        "corpus": "web",
        "output": "out",
        "import": {"uri": folder.path().join("root"), "text_field": "body"},
        "clean": {},
    });
    let job = server.run(spec);
    for (name, bytes) in files {
        server.put(&format!("/v1/corpora/sent/files/{name}?text_field=body"), bytes).expect(201);
        server.put(&format!("/v1/corpora/web/files/{name}?text_field=body"), bytes).expect(200);
    }
    let sent = server.get("/v1/corpora/sent").expect(200);
    let result = &job["result"]["import"];
    assert_eq!(job["spec"]["corpus_fingerprint"], sent["fingerprint"]);
    assert_eq!(
        (&result["files"], &result["skipped_records"], &result["documents"]),
        (&json!(2), &json!(1), &sent["documents"])
    );
    assert_eq!(job["result"]["clean"]["documents_in"], sent["documents"]);
    assert!(job["warnings"][0].as_str().unwrap().contains("1 records were skipped"));
    assert_eq!(
        server
            .post("/v1/jobs/validate", json!({"corpus": "web", "import": job["spec"]["import"]}))
            .expect(200)["import"],
        job["spec"]["import"]
    );
}

#[test]
fn paths_folders_and_globs() {
    let names = ["2024/a.txt", "2024/deep/b.txt", "2025/a.txt", "2025/c.md", "[x].txt"];
    let (server, folder) = with_root(&names.map(|name| (name, name.as_bytes())));
    let cases: [(&str, &[usize]); 10] = [
        ("2025/a.txt", &[2]),
        ("2024/", &[0, 1]),
        ("*/*.txt", &[0, 2]),
        ("**/*.txt", &[0, 1, 2, 4]),
        ("202{4,5}/a.*", &[0, 2]),
        ("20?5", &[2, 3]),
        ("[x].txt", &[4]),
        ("{2024/deep,2025}/*.txt", &[1, 2]),
        ("**/deep/*", &[1]),
        ("2024/**/*.txt", &[0, 1]),
    ];
    for (index, (uri, matches)) in cases.into_iter().enumerate() {
        let corpus = format!("c{index}");
        let job = server.run(import(
            &corpus,
            if index % 2 == 0 { folder.path().join("root").join(uri) } else { uri.into() },
        ));
        let expected: Vec<_> = matches.iter().map(|at| names[*at]).collect();
        assert_eq!(file_names(&server, &corpus), expected, "{uri}");
        assert_eq!(job["progress"]["done"], expected.concat().len());
    }
    server.post("/v1/jobs", import("c", "*.md")).problem(422, "unknown_input", "No file matches");
    server.post("/v1/jobs", import("c", "[")).problem(422, "invalid_request", "glob");
    server.post("/v1/jobs", import("c", "https://example.org/a")).problem(
        422,
        "invalid_request",
        "on the server",
    );
    server
        .post("/v1/jobs", json!({"corpus": "c", "import": {"uri": "2024", "txt_field": "a"}}))
        .problem(422, "invalid_request", "txt_field");
    let problem = server
        .post("/v1/jobs", json!({"corpus": "c", "import": {"uri": "2024", "encoding": "x"}}))
        .problem(422, "invalid_request", "WHATWG");
    assert_eq!(problem["pointer"], "/import/encoding");
}

#[test]
fn nothing_outside_a_root_can_be_reached() {
    Server::start().post("/v1/jobs", import("c", "/srv/raw")).problem(
        403,
        "forbidden",
        "--import-root",
    );

    let (server, folder) = with_root(&[("in/a.txt", b"inside"), ("in/.git/HEAD", b"ref")]);
    let top = folder.path();
    let root = top.join("root");
    for (target, link) in [
        (top.join("secret.jsonl"), "in/file"),
        (top.into(), "in/folder"),
        (root.join("in/a.txt"), "in/b.txt"),
        (root.join("in"), "in/loop"),
    ] {
        symlink(target, root.join(link)).unwrap();
    }
    for uri in [
        "../secret.jsonl",
        "in/../../secret.jsonl",
        "in/file",
        "in/folder/secret.jsonl",
        "in/folder/absent",
        "in/folder/*.jsonl",
        "../root2",
        "*/../../*",
    ] {
        let refused = server.post("/v1/jobs", import("c", root.join(uri)));
        assert_eq!(refused.problem(403, "forbidden", "")["pointer"], "/import/uri", "{uri}");
    }
    for uri in [top.join("secret.jsonl"), top.join("root2"), top.join("*/in")] {
        server.post("/v1/jobs", import("c", uri)).problem(403, "forbidden", "");
    }
    let job = server.run(import("c", "**"));
    assert_eq!(server.texts("c"), ["inside", "inside"]);
    let skipped = job["result"]["import"]["skipped_files"]["examples"].as_array().unwrap();
    assert_eq!(
        skipped.iter().map(|file| &file["file"]).collect::<Vec<_>>(),
        ["in/file", "in/folder", "in/loop", "in/.git"]
    );
}

#[test]
fn what_may_hide_a_match_is_listed_and_fails_a_strict_import() {
    let (server, folder) = with_root(&[("raw/2025/a.txt", b"a"), ("raw/2025/.git/b.md", b"b")]);
    for (target, link) in
        [(folder.path(), "2026"), (Path::new("absent"), "2027"), (Path::new("absent"), "other")]
    {
        symlink(target, folder.path().join("root/raw").join(link)).unwrap();
    }
    let strict = |uri: &str| json!({"corpus": "strict", "import": {"uri": uri, "strict": true}});
    for (uri, skipped) in [
        ("raw/20*/*.txt", &["raw/2026", "raw/2027"][..]),
        ("raw/**/*.txt", &["raw/2026", "raw/2027", "raw/other"]),
        ("raw/{2025,other}", &["raw/other", "raw/2025/.git"]),
    ] {
        let job = server.run(import("c", uri));
        let examples = job["result"]["import"]["skipped_files"]["examples"].as_array().unwrap();
        assert_eq!(examples.iter().map(|file| &file["file"]).collect::<Vec<_>>(), skipped, "{uri}");
        assert_eq!(
            server.ended(&server.submit(strict(uri)), "failed")["error"]["code"],
            "unreadable_file"
        );
    }
    server.run(strict("raw/*5/*"));
}

#[test]
fn an_unreadable_file_costs_that_file_unless_strict() {
    let (server, _folder) = with_root(&[
        ("a.txt", b"a good long text"),
        ("b.jsonl.gz", &gzip("{\"text\": \"b\"}")[..12]),
    ]);
    let strict = server.ended(
        &server.submit(json!({"corpus": "c", "import": {"uri": "*", "strict": true}})),
        "failed",
    );
    assert!(
        strict["error"]["code"] == "unreadable_file"
            && strict["error"]["detail"].as_str().unwrap().contains("b.jsonl.gz"),
        "{strict}"
    );
    assert_eq!(
        server.ended(&server.submit(import("c", "*.gz")), "failed")["error"]["code"],
        "unreadable_file"
    );
    server.get("/v1/corpora/c").expect(404);

    let job = server.run(import("c", "*"));
    assert!(job["warnings"][0].as_str().unwrap().contains("`b.jsonl.gz`"), "{job}");
    assert_eq!(file_names(&server, "c"), ["a.txt"]);
}

#[test]
fn importing_again_adds_only_new_files_and_a_changed_one_adds_nothing() {
    let (server, folder) = with_root(&[("b.txt", b"b")]);
    let write =
        |name: &str, text: &str| fs::write(folder.path().join("root").join(name), text).unwrap();
    server.run(import("c", "*"));
    write("c.txt", "c");
    server.run(import("c", "*"));
    write("a.txt", "a");
    write("c.txt", "changed");
    let path = server.submit(import("c", "*"));
    assert_eq!(server.ended(&path, "failed")["error"]["code"], "immutable");
    assert_eq!(server.texts("c"), ["b", "c"]);

    server.delete("/v1/corpora/c/files/c.txt").expect(204);
    assert_eq!(
        server.post(&format!("{path}/retry?wait=300"), json!(null)).expect(200)["state"],
        "succeeded"
    );
    assert_eq!(server.texts("c"), ["a", "b", "changed"]);
    crate::support::eventually("the copies to be removed", || {
        (server.stored_files().len() == 6).then_some(())
    });
}

#[test]
fn jobs_wait_for_the_imports_that_came_before_them() {
    let (server, _folder) = with_root(&[("a.txt", b"a"), ("b.txt", b"b")]);
    // Imports that need this tokenizer cannot start until it is trained.
    server.upload("web", &documents(1_000_000));
    let hold = Hold::last_shard(&server);
    server.submit(json!({"corpus": "web", "output": "t", "train": {"vocab_size": 300}}));
    let held_import = |corpus, uri| {
        server.submit(
            json!({"corpus": corpus, "tokenizer": "t", "import": {"uri": uri}, "evaluate": {}}),
        )
    };

    held_import("c", "a.txt");
    let second = server.submit(import("c", "b.txt"));
    let waiter = server.submit(json!({"corpus": "c", "clean": {}}));
    server.ended(&second, "succeeded");
    server.delete("/v1/corpora/c").problem(409, "in_use", "Job");

    let to_cancel = held_import("d", "a.txt");
    let dependent = server.submit(json!({"corpus": "d", "clean": {}}));
    server.post("/v1/jobs", json!({"corpus": "web", "output": "d", "clean": {}})).problem(
        409,
        "name_taken",
        "import",
    );
    server.post(&format!("{to_cancel}/cancel"), json!(null)).expect(200);
    assert_eq!(server.ended(&dependent, "failed")["error"]["code"], "dependency_failed");

    held_import("e", "a.txt");
    let on_two = server
        .submit(json!({"corpus": "c", "clean": {"steps": [{"exact_dedup": {"against": "e"}}]}}));

    hold.release(true);
    assert_eq!(server.ended(&on_two, "succeeded")["result"]["clean"]["documents_out"], 1);
    let cleaned = server.ended(&waiter, "succeeded");
    assert_eq!(cleaned["result"]["clean"]["documents_in"], 2);
    server.post("/v1/jobs", import(cleaned["id"].as_str().unwrap(), "a.txt")).problem(
        409,
        "immutable",
        "A job made",
    );
}

#[test]
fn images_do_not_fail_a_folder_and_a_readme_is_mentioned() {
    let (server, _folder) = with_root(&[
        ("README.md", b"Read me"),
        ("a.jsonl", b"{\"text\": \"a\"}"),
        ("logo.png", &[0; 5000]),
        (".cache/a.lock", b"1"),
    ]);
    let job = server.run(json!({"corpus": "c", "import": {"uri": ".", "strict": true}}));
    assert_eq!(
        (file_names(&server, "c"), &job["result"]["import"]["skipped_files"]["count"]),
        (vec!["README.md".into(), "a.jsonl".into()], &json!(2))
    );
    assert!(job["warnings"][1].as_str().unwrap().contains("`README.md`"), "{job}");
}

#[test]
fn hidden_files_are_counted_and_left_out_unless_they_are_asked_for() {
    let names = [".env", ".notes/a.txt", ".notes/b.txt", "a.txt", "docs/.draft.txt", "docs/b.txt"];
    let (server, folder) = with_root(&names.map(|name| (name, &b"text"[..])));
    let cases = [
        (json!({"uri": "."}), vec!["a.txt", "docs/b.txt"], 4),
        (json!({"uri": "**/*.txt"}), vec!["a.txt", "docs/b.txt"], 3),
        (json!({"uri": "*/.*"}), vec!["docs/.draft.txt"], 0),
        (json!({"uri": "{.env,a.txt}"}), vec![".env", "a.txt"], 0),
        (json!({"uri": ".notes"}), vec![".notes/a.txt", ".notes/b.txt"], 0),
        (json!({"uri": ".env"}), vec![".env"], 0),
        (json!({"uri": ".", "hidden": true}), names.into(), 0),
    ];
    for (index, (import, files, hidden)) in cases.into_iter().enumerate() {
        let corpus = format!("case{index}");
        let job = server.run(json!({"corpus": corpus, "import": import}));
        assert_eq!(file_names(&server, &corpus), files, "{import}");
        assert_eq!(job["result"]["import"]["skipped_files"]["hidden"], hidden, "{import}");
    }

    let mut tar = tar::Builder::new(Vec::new());
    tar.append_dir_all(".", folder.path().join("root")).unwrap();
    let tar = tar.into_inner().unwrap();
    for (query, documents, skipped) in [("a.tar", 2, 4), ("b.tar?hidden=true", 6, 0)] {
        let file = server.put(&format!("/v1/corpora/tar/files/{query}"), tar.clone()).expect(201);
        assert_eq!(
            (&file["documents"], &file["skipped"]["count"]),
            (&json!(documents), &json!(skipped))
        );
    }
}

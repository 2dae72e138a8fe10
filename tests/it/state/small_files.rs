//! Many small files cost little: they share objects, and a job's record does not list them.

use std::fs;
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Server, eventually, plain_contents};

const FILES: usize = 1200;

fn text(number: usize) -> String {
    format!("The text of file {number:04}.")
}

fn with_small_files(variables: &[(&str, &str)]) -> (Server, TempDir) {
    let root = tempfile::tempdir().unwrap();
    for number in 0..FILES {
        fs::write(root.path().join(format!("{number:04}.txt")), text(number)).unwrap();
    }
    let flags = ["--import-root", root.path().to_str().unwrap()];
    let server = Server::with_environment(&flags, variables);
    server.run(import());
    (server, root)
}

fn import() -> Value {
    json!({"corpus": "web", "import": {"uri": "*"}})
}

/// Counts the copies of `text` in the files of all resources.
fn copies(server: &Server, text: &str) -> usize {
    let count =
        |file: &PathBuf| String::from_utf8_lossy(&plain_contents(file)).matches(text).count();
    server.object_files().iter().map(count).sum()
}

#[test]
fn they_share_objects_and_each_can_still_be_deleted() {
    let (server, root) = with_small_files(&[]);
    server.upload("new", &[text(900), "other".into()]);
    let steps = json!([{"exact_dedup": {"against": "web"}}]);
    server.run(json!({"corpus": "new", "output": "out", "clean": {"steps": steps}}));
    assert_eq!(server.texts("out"), ["other"]);
    for name in ["new", "out"] {
        server.delete(&format!("/v1/corpora/{name}")).expect(204);
    }
    assert!(server.object_files().len() < 10);
    server.put("/v1/corpora/web/files/0500a.txt", "uploaded").expect(201);
    server.delete("/v1/corpora/web/files/0007.txt").expect(204);
    let mut expected: Vec<_> = (0..FILES).map(text).collect();
    expected.insert(501, "uploaded".into());
    expected.remove(7);
    assert_eq!(server.texts("web"), expected);
    assert_eq!([7, 8].map(|number| copies(&server, &text(number))), [0, 1]);

    // Importing again adds the one file, and keeps no second copy of the rest of its bundle.
    fs::write(root.path().join("empty.txt"), "").unwrap();
    server.run(import());
    expected.insert(7, text(7));
    assert_eq!(server.texts("web"), expected);
    eventually("the copies to go", || (copies(&server, "The text of") == FILES).then_some(()));
    server.delete("/v1/corpora/web").expect(204);
    eventually("every file to go", || server.stored_files().is_empty().then_some(()));
}

#[test]
#[cfg(debug_assertions)]
fn a_file_is_erased_even_if_the_server_dies_as_it_deletes_it() {
    let points = tempfile::tempdir().unwrap();
    let (server, _root) =
        with_small_files(&[("CORPUSMILL_CRASH_POINTS", points.path().to_str().unwrap())]);
    fs::write(points.path().join("ResourceForgotten"), "1").unwrap();
    assert!(server.try_request("DELETE", "/v1/corpora/web/files/0007.txt", &[], "").is_err());
    let mut dead = server;
    eventually("the server to die", || dead.has_ended().then_some(()));
    let server = dead.successor();
    eventually("the sweep", || (copies(&server, &text(7)) == 0).then_some(()));
    assert_eq!(server.texts("web").len(), FILES - 1);
}

#[test]
fn a_job_reads_the_files_of_its_submission_and_records_no_list_of_them() {
    let (mut server, _root) = with_small_files(&[]);
    let nothing_left = json!({"steps": [{"length": {"min_chars": 1000}}]});
    let job = server.submit(json!({"corpus": "web", "clean": nothing_left}));
    server.ended(&job, "failed");
    server.put("/v1/corpora/web/files/0000a.txt", "long ".repeat(300)).expect(201);
    let retry = || server.post(&format!("{job}/retry?wait=300"), json!(null));
    let detail = retry().expect(200)["error"]["detail"].to_string();
    assert!(detail.contains(&format!("all {FILES} documents")), "{detail}");

    server.delete("/v1/corpora/web/files/0007.txt").expect(204);
    server.put("/v1/corpora/web/files/0007.txt", text(7)).expect(201);
    retry().problem(422, "unknown_input", "no longer the one");

    // The statement fails, on a column that takes no null, if any pin is long.
    server.stop(Signal::TERM);
    server.execute("UPDATE job_inputs SET kind = NULL WHERE LENGTH(pin) > 1000");
}

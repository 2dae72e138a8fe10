//! Jobs that are interrupted end with the same bytes as those that are not.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::text::{documents, whole_job};
use crate::support::{Hold, Server, eventually};

pub static UNINTERRUPTED_OUTPUTS: LazyLock<BTreeMap<String, Vec<u8>>> = LazyLock::new(|| {
    let server = Server::start();
    server.upload("web", &documents(1_000_000));
    server.run(whole_job("web", "out"));
    server.outputs("out")
});

/// Starts a job, and returns once it has finished some tasks and is held at another.
fn interrupted() -> (Server, Hold, String) {
    let server = Server::start();
    server.upload("web", &documents(1_000_000));
    let hold = Hold::last_shard(&server);
    let path = server.submit(whole_job("web", "out"));
    server.under_way(&path);
    (server, hold, path)
}

pub fn wait_for_exit(worker: Pid) {
    eventually("the worker to exit", || {
        let ps = std::process::Command::new("ps")
            .args(["-o", "stat=", "-p", &worker.as_raw_nonzero().to_string()])
            .output()
            .unwrap();
        // An orphan that nobody reaps stays listed, as a zombie.
        matches!(ps.stdout.trim_ascii().first(), None | Some(b'Z')).then_some(())
    });
}

#[track_caller]
fn assert_resumes(server: &Server, path: &str, attempt: u32) {
    assert_eq!(server.ended(path, "succeeded")["attempt"], attempt);
    let first_stage =
        server.log().into_iter().find(|event| event["message"] == "stage finished").unwrap();
    assert!(first_stage["resumed"].as_u64() > Some(0), "{first_stage}");
    assert!(server.outputs("out") == *UNINTERRUPTED_OUTPUTS);
}

#[test]
fn after_the_server_is_killed() {
    let (mut server, hold, path) = interrupted();
    server.stop(Signal::KILL);
    server.workers().into_iter().for_each(wait_for_exit);
    hold.release(false);
    assert_resumes(&server.successor(), &path, 2);
}

#[test]
fn after_a_graceful_stop_which_uses_no_attempt() {
    let (mut server, hold, path) = interrupted();
    assert!(server.stop(Signal::TERM).success());
    hold.release(false);
    assert_resumes(&server.successor(), &path, 1);
}

#[test]
fn after_the_worker_is_killed() {
    let (server, hold, path) = interrupted();
    kill_process(server.workers()[0], Signal::KILL).unwrap();
    eventually("a second worker", || server.workers().get(1).copied());
    hold.release(true);
    assert_resumes(&server, &path, 2);
}

#[test]
fn after_a_cancel_and_a_retry() {
    let (server, hold, path) = interrupted();
    server.post(&format!("{path}/cancel"), json!(null)).expect(200);
    server.workers().into_iter().for_each(wait_for_exit);
    hold.release(false);
    server.post(&format!("{path}/retry"), json!(null)).expect(202);
    assert_resumes(&server, &path, 2);
}

#[test]
fn a_worker_that_is_killed_again_and_again_fails_the_job_with_advice() {
    let (server, _hold, path) = interrupted();
    for attempt in 0..3 {
        kill_process(
            eventually("a worker", || server.workers().get(attempt).copied()),
            Signal::KILL,
        )
        .unwrap();
    }
    let job = server.ended(&path, "failed");
    assert_eq!(
        (&job["attempt"], &job["error"]["code"], &job["error"]["retryable"]),
        (&json!(3), &json!("worker_lost"), &json!(true))
    );
    assert!(job["error"]["detail"].as_str().unwrap().contains("memory"));
    server.delete(&path).expect(204);
    assert_eq!(server.stored_files(), server.object_files());
}

#[test]
fn a_server_starts_although_a_killed_ones_lock_lingers() {
    let mut server = Server::start();
    server.stop(Signal::KILL);
    let lock = std::fs::File::create(server.data_dir().join("server.lock")).unwrap();
    lock.lock().unwrap();
    std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(500));
        drop(lock);
    });
    server.successor().get("/readyz").expect(200);
}

#[test]
fn a_second_server_is_refused_on_sqlite_and_takes_over_on_postgres() {
    let (server, hold, path) = interrupted();
    if !server.on_postgres() {
        // A second server that got as far as the migrations would fail on this instead.
        server.execute("UPDATE _sqlx_migrations SET version = 77 WHERE version = 1");
        return assert!(server.refusal(&[]).contains("another server is using"));
    }
    server.signal(Signal::STOP);
    hold.release(true);
    let second = server.successor();
    assert_resumes(&second, &path, 2);
    let finished = second.get(&path).expect(200);
    server.signal(Signal::CONT);
    eventually("the first server to give up", || {
        server.log().into_iter().find(|event| event.to_string().contains("took it over"))
    });
    assert_eq!(server.get(&path).expect(200), finished);
    assert!(server.outputs("out") == *UNINTERRUPTED_OUTPUTS);
}

#[test]
fn a_damaged_shard_fails_the_job_and_is_named() {
    let server = Server::start();
    server.upload("web", &["some text"]);
    let shard = server.object_files().remove(0);
    let bytes = std::fs::read(&shard).unwrap();
    std::fs::write(
        &shard,
        bytes.iter().map(|&byte| if byte == b'x' { b's' } else { byte }).collect::<Vec<_>>(),
    )
    .unwrap();
    let path = server.submit(json!({"corpus": "web", "clean": {}}));
    let error = server.ended(&path, "failed")["error"].take();
    assert!(
        error["code"] == "damaged_data"
            && error["detail"].as_str().unwrap().contains("000000.shard"),
        "{error}"
    );
    std::fs::write(&shard, bytes).unwrap();
    assert_eq!(
        server.post(&format!("{path}/retry?wait=300"), json!(null)).expect(200)["state"],
        "succeeded"
    );
}

#[test]
fn a_stopping_server_is_not_ready_and_lets_requests_finish() {
    let mut server = Server::start();
    let mut upload = server.begin_upload("web");
    server.signal(Signal::TERM);
    eventually("readiness to go", || {
        server.try_request("GET", "/readyz", &[], "").ok().filter(|reply| reply.status == 503)
    });
    server.get("/v1/jobs").problem(503, "unavailable", "stopping");
    upload.write_all(b"text").unwrap();
    assert!(std::io::read_to_string(upload).unwrap().starts_with("HTTP/1.1 201"));
    assert!(server.stop(Signal::TERM).success());
    assert_eq!(server.successor().texts("web"), ["text"]);
}

#[test]
fn a_job_survives_many_kills_of_its_server() {
    let (mut server, hold, path) = interrupted();
    for _ in 0..4 {
        server.stop(Signal::KILL);
        server.workers().into_iter().for_each(wait_for_exit);
        server = server.successor_with(&["--lease-seconds", "2"]);
        eventually("a worker", || server.workers().pop());
    }
    hold.release(true);
    assert_resumes(&server, &path, 5);
}

#[test]
fn a_damaged_file_of_a_dataset_is_never_sent_whole() {
    let server = Server::start();
    server.upload("web", &documents(20_000));
    let pack = json!({"format": "bin", "validation_fraction": 0});
    server
        .run(json!({"corpus": "web", "output": "out", "train": {"vocab_size": 300}, "pack": pack}));
    let file = server.object_files().into_iter().find(|file| file.ends_with("train.bin")).unwrap();
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[100] ^= 1;
    std::fs::write(file, bytes).unwrap();
    for path in ["/v1/datasets/out/files/train.bin", "/v1/datasets/out/archive"] {
        assert!(server.try_request("GET", path, &[], "").is_err(), "{path}");
    }
}

#[test]
#[cfg(debug_assertions)]
fn ids_that_changed_places_between_the_stages_of_pack_are_encoded_again() {
    let points = tempfile::tempdir().unwrap();
    let variable = [("CORPUSMILL_CRASH_POINTS", points.path().to_str().unwrap())];
    let mut server = Server::with_environment(&[], &variable);
    server.upload("web", &["a b c a b c"]);
    server
        .put("/v1/tokenizers/t?eos_token=[SEP]", crate::support::text::wordpiece().to_string())
        .expect(201);
    // The server dies when the dataset is about to be made, and its tasks are then run again.
    std::fs::write(points.path().join("ObjectStaged"), "1").unwrap();
    let pack = json!({"format": "bin", "validation_fraction": 0});
    let job =
        server.submit(json!({"corpus": "web", "tokenizer": "t", "output": "out", "pack": pack}));
    eventually("the server to die", || server.has_ended().then_some(()));
    for file in server.stored_files() {
        if file.extension().is_some_and(|extension| extension == "ids") {
            let mut bytes = std::fs::read(&file).unwrap();
            bytes.swap(0, 2);
            std::fs::write(&file, bytes).unwrap();
        } else if file.ends_with("02-write/000000.receipt") {
            std::fs::remove_file(file).unwrap();
        }
    }
    let server = server.successor();
    server.ended(&job, "succeeded");
    let ids = server.get("/v1/datasets/out/sequences").expect(200)["items"][0]["input_ids"].take();
    assert_eq!(ids, json!([3, 4, 5, 3, 4, 5, 2]));
    assert!(json!(server.all(&format!("{job}/log"))).to_string().contains("begins again"));
}

//! A process dies at each commit point. Nothing acknowledged is lost, nothing half made is visible,
//! and nothing is left over.

use std::fs;

use serde_json::json;

use super::recovery::UNINTERRUPTED_OUTPUTS;
use crate::support::text::{documents, jsonl, whole_job};
use crate::support::{Reply, Server, eventually};

#[derive(PartialEq)]
enum During {
    Upload,
    Job,
    Delete,
}

fn replace_when_dead(server: &mut Server) {
    eventually("the server to die", || server.has_ended().then_some(()));
    *server = server.successor_with(&["--lease-seconds", "2"]);
}

/// Sends a request until it is answered, and starts a new server whenever the last has died.
fn send_until_answered(server: &mut Server, method: &str, path: &str, body: &str) -> Reply {
    loop {
        match server.try_request(method, path, &[("idempotency-key", "once")], body.to_owned()) {
            Ok(reply) => return reply,
            Err(_) => replace_when_dead(server),
        }
    }
}

fn assert_survives_crash(point: &str, hit: u32, during: During) {
    let points = tempfile::tempdir().unwrap();
    let mut server = Server::with_environment(
        &[],
        &[("CORPUSMILL_CRASH_POINTS", points.path().to_str().unwrap())],
    );
    let arm = |now: During| {
        (now == during).then(|| fs::write(points.path().join(point), hit.to_string()).unwrap())
    };

    arm(During::Upload);
    let file = jsonl(documents(1_000_000).iter().map(|text| json!({"text": text})));
    let uploaded = send_until_answered(&mut server, "PUT", "/v1/corpora/web/files/a.jsonl", &file);
    uploaded.expect(if point == "UploadRecorded" { 200 } else { 201 });

    arm(During::Job);
    let first_pid = server.pid();
    let spec = whole_job("web", "out").to_string();
    let job = send_until_answered(&mut server, "POST", "/v1/jobs?wait=300", &spec).expect(200);
    // This point follows the commit that wakes the caller, so the answer may beat the crash.
    if point == "OperationRecorded" && server.pid() == first_pid {
        replace_when_dead(&mut server);
    }
    assert_eq!((&job["state"], server.all("/v1/jobs").len()), (&json!("succeeded"), 1), "{job}");

    arm(During::Delete);
    let deleted = send_until_answered(&mut server, "DELETE", "/v1/corpora/web", "");
    deleted.expect(if during == During::Delete { 404 } else { 204 });

    assert!(!points.path().join(point).exists(), "the point was never reached");
    assert!(server.outputs("out") == *UNINTERRUPTED_OUTPUTS);
    for kind in ["corpora", "tokenizers", "datasets"] {
        server.delete(&format!("/v1/{kind}/out")).expect(204);
    }
    eventually("the sweep", || server.stored_files().is_empty().then_some(()));
}

macro_rules! crashes {
    ($($name:ident: $point:ident at hit $hit:literal in $during:ident,)*) => {
        $(#[test]
        fn $name() {
            assert_survives_crash(stringify!($point), $hit, During::$during);
        })*
    };
}

crashes! {
    when_an_upload_is_staged: ObjectStaged at hit 1 in Upload,
    when_an_upload_is_admitted: ObjectAdmitted at hit 1 in Upload,
    when_an_upload_is_recorded: UploadRecorded at hit 1 in Upload,
    when_a_job_is_submitted: JobSubmitted at hit 1 in Job,
    when_a_job_is_claimed: JobClaimed at hit 1 in Job,
    when_a_task_is_synced: TaskSynced at hit 1 in Job,
    when_a_task_is_committed: TaskCommitted at hit 1 in Job,
    when_an_output_is_staged: ObjectStaged at hit 1 in Job,
    when_an_output_is_admitted: ObjectAdmitted at hit 1 in Job,
    when_an_operation_is_recorded: OperationRecorded at hit 1 in Job,
    when_a_later_task_is_synced: TaskSynced at hit 20 in Job,
    when_the_tokenizer_is_admitted: ObjectAdmitted at hit 2 in Job,
    when_the_last_operation_is_recorded: OperationRecorded at hit 3 in Job,
    when_a_resource_is_forgotten: ResourceForgotten at hit 1 in Delete,
}

#[test]
fn the_sweep_spares_a_slow_upload_a_sweeps_points_and_the_operators_files() {
    let server = Server::with(&["--lease-seconds", "2"]);
    server.upload("web", &documents(20_000));
    let job = server.run(json!({"corpus": "web", "sweep": {"vocab_sizes": [300], "holdout": 0.3}}));
    let mut upload = server.begin_upload("slow");
    let note = server.data_dir().join("objects/notes");
    let orphan = server.data_dir().join(format!("objects/{}", uuid::Uuid::now_v7().simple()));
    [&note, &orphan].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    let _second = server.on_postgres().then(|| server.successor_with(&["--lease-seconds", "2"]));
    for _ in 0..2 {
        fs::create_dir_all(&orphan).unwrap();
        eventually("the sweep", || (!orphan.exists()).then_some(()));
    }
    std::io::Write::write_all(&mut upload, b"text").unwrap();
    assert!(std::io::read_to_string(upload).unwrap().starts_with("HTTP/1.1 201") && note.exists());
    server
        .post(
            &format!("/v1/jobs/{}/keep", job["id"].as_str().unwrap()),
            json!({"name": "t", "point": 0}),
        )
        .expect(201);
}

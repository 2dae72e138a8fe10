//! The step `external`, with programs that behave and programs that do not.

use std::fs;

use rustix::process::{Pid, Signal, test_kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::text::documents;
use crate::support::{Server, eventually};

/// It runs its setting `before` for each batch, and `after` on the answers.
const PROGRAM: &str = r#"
import json, os, sys, time
for line in sys.stdin:
    batch = json.loads(line)
    exec(batch["settings"].get("before", ""))
    answers = []
    for document in batch["documents"]:
        answer = {"id": document["id"], "fields": {"seen": document["fields"]}}
        if len(document["text"]) % 3 == 0:
            answer["remove"] = "thrice"
        elif len(document["text"]) % 3 == 1:
            answer["text"] = document["text"].upper()
        answers.append(answer)
    exec(batch["settings"].get("after", ""))
    print(json.dumps(answers))
"#;

fn server(threads: &str) -> (Server, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a step.py"), PROGRAM).unwrap();
    let step = format!("own=python3 '{}/a step.py'", folder.path().display());
    let flags = ["--threads", threads, "--step", &step, "--step", "absent=/no/such/program"];
    let path = std::env::var("PATH").unwrap();
    let variables = [("PATH", &*path), ("HF_TOKEN", "hush"), ("AWS_SECRET_ACCESS_KEY", "hush")];
    (Server::with_environment(&flags, &variables), folder)
}

fn spec(settings: Value) -> Value {
    let step = json!({"name": "own", "settings": settings});
    json!({"corpus": "web", "output": "out", "clean": {"steps": [{"external": step}]}})
}

#[test]
fn a_program_keeps_edits_annotates_and_removes_and_sees_no_secret() {
    let (server, _folder) = server("2");
    server.upload("web", &["ab", "abc", "é\u{2028}\n\"", "spared"]);
    let mut spec = spec(json!({"before": "assert 'hush' not in str(os.environ)"}));
    spec["clean"]["steps"][0]["external"]["when"] = json!("text <> 'spared'");
    let preview = json!({"corpus": "web", "clean": spec["clean"]});
    assert_eq!(server.post("/v1/preview", preview).expect(200)["documents_out"], 3);
    server.run(spec.clone());
    assert_eq!(server.texts("out"), ["ab", "É\u{2028}\n\"", "spared"]);
    assert_eq!(server.all("/v1/corpora/out/documents")[0]["meta"], json!({"seen": {}}));
    let removed = &server.all("/v1/corpora/out/removed")[0];
    assert_eq!([&removed["step"], &removed["reason"]], ["external", "thrice"]);

    spec["output"] = json!("flagged");
    spec["clean"]["steps"][0]["external"]["flag"] = json!("why");
    server.run(spec.clone());
    assert_eq!(server.all("/v1/corpora/flagged/documents")[1]["meta"]["why"], "thrice");

    spec["output"] = json!("other");
    spec["clean"]["steps"][0] = json!({"external": {"name": "python3"}});
    server.post("/v1/jobs", spec).problem(422, "invalid_request", "`own`, `absent`");
}

#[test]
fn a_program_that_misbehaves_fails_the_job_with_the_end_of_its_standard_error() {
    let (server, _folder) = server("2");
    server.upload("web", &["ab", "abc"]);
    let before = "sys.stderr.write('x' * 200_000 + 'last words')";
    for (after, mention) in [
        ("os._exit(3)", "exit status: 3"),
        ("os.abort()", "SIGABRT"),
        ("time.sleep(999)", "no answer in 3 s"),
        ("print('Loading')", "\"Loading\""),
        ("answers.pop()", "1 answers for 2 documents"),
        ("answers.reverse()", "was due"),
        ("answers[0]['txet'] = ''", "unknown field `txet`"),
        ("answers[0]['remove'] = ''", "without a reason"),
    ] {
        let mut spec = spec(json!({"before": before, "after": after}));
        if after.contains("sleep") {
            spec["clean"]["steps"][0]["external"]["timeout_seconds"] = json!(3);
        }
        let job = server.ended(&server.submit(spec), "failed");
        let detail = job["error"]["detail"].as_str().unwrap();
        assert!(detail.contains(mention) && detail.ends_with("last words"), "{detail}");
        assert_eq!((&job["error"]["code"], &job["attempt"]), (&json!("step_failed"), &json!(1)));
    }
    let absent = json!({"corpus": "web", "clean": {"steps": [{"external": {"name": "absent"}}]}});
    server.post("/v1/preview", absent).problem(422, "step_failed", "cannot be started");
    server.get("/v1/corpora/out").expect(404);
}

#[test]
fn a_program_serves_many_batches_ends_with_its_worker_and_is_resumed_with_the_same_result() {
    let texts = documents(1_500_000);
    let (calm, folder) = server("1");
    calm.upload("web", &texts);
    let pids = folder.path().join("pids");
    calm.run(spec(json!({"before": format!("print(os.getpid(), file=open({pids:?}, 'a'))")})));
    let pids = fs::read_to_string(pids).unwrap();
    assert!(pids.lines().count() > 3 && itertools::Itertools::all_equal(&mut pids.lines()));

    let (server, folder) = server("3");
    server.upload("web", &texts);
    let hung = folder.path().join("hung");
    let before = format!(
        "if not os.path.lexists({hung:?}) and os.system(f'ln -s {{os.getpid()}} {}') == 0: \
         time.sleep(999)",
        hung.display()
    );
    let job = server.submit(spec(json!({"before": before})));
    let pid =
        eventually("the program to hang", || fs::read_link(&hung).ok()?.to_str()?.parse().ok());
    rustix::process::kill_process(*server.workers().last().unwrap(), Signal::KILL).unwrap();
    eventually("the program to end", || {
        let is_zombie = |stat: String| stat.contains(") Z ");
        let has_ended = test_kill_process(Pid::from_raw(pid)?).is_err()
            || fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(is_zombie);
        has_ended.then_some(())
    });
    server.ended(&job, "succeeded");
    for list in ["export", "removed?limit=1000", "changed?limit=1000"] {
        let path = format!("/v1/corpora/out/{list}");
        assert!(server.get(&path).bytes == calm.get(&path).bytes, "{list}");
    }
}

//! Requests draw on one pool of memory. They wait for it, or are refused with the setting they
//! need.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::thread;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use serde_json::json;

use crate::support::text::{documents, jsonl, wordpiece};
use crate::support::{Reply, Server, eventually};

const MIB: usize = 1 << 20;

fn gauge(server: &Server, name: &str) -> usize {
    let metrics = String::from_utf8(server.get("/metrics").bytes).unwrap();
    let value = metrics
        .lines()
        .find_map(|line| line.strip_prefix(&format!("corpusmill_api_memory_{name} ")));
    value.unwrap().parse().unwrap()
}

/// Returns the value that a refusal asks for.
#[track_caller]
fn asked_setting(reply: Reply, mention: &str) -> String {
    let problem = reply.problem(413, "too_large", mention);
    let (_, rest) = problem["detail"].as_str().unwrap().split_once("`--api-memory ").unwrap();
    rest.split('`').next().unwrap().into()
}

/// Declares a body that it never sends, which holds memory until the connection is dropped.
fn hold_body(server: &Server, bytes: usize) -> TcpStream {
    let mut stream = server.connect(&format!(
        "POST /v1/tokenizers/t/encode HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n\
         Content-Length: {bytes}\r\n\r\n"
    ));
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status[9..], b"100");
    stream
}

/// Compresses as `zstd --long` does from a pipe, so that the frame does not give its size.
fn zstd_with_window(bytes: &[u8], window_log: u32) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(window_log).unwrap();
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn batch(texts: Vec<String>) -> RecordBatch {
    RecordBatch::try_from_iter([("text", Arc::new(StringArray::from(texts)) as ArrayRef)]).unwrap()
}

#[test]
fn a_file_that_cannot_fit_is_refused_with_a_setting_that_reads_it() {
    let texts: Vec<_> = (0..40).map(|number| format!("{number} ").repeat(MIB / 3)).collect();
    let lines = texts.join("\n");
    let mut parquet = Vec::new();
    let properties = parquet::file::properties::WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_data_page_size_limit(usize::MAX);
    let table = batch(texts);
    let mut writer =
        ArrowWriter::try_new(&mut parquet, table.schema(), Some(properties.build())).unwrap();
    writer.write(&table).and_then(|()| writer.close()).unwrap();
    let mut arrow = Vec::new();
    let mut writer = arrow_ipc::writer::StreamWriter::try_new(&mut arrow, &table.schema()).unwrap();
    writer.write(&table).and_then(|()| writer.finish()).unwrap();
    let files = [
        ("a.zst?documents=line", zstd_with_window(lines.as_bytes(), 26), "window"),
        ("a.parquet", parquet, "largest page"),
        ("a.arrow", arrow, "record batch"),
        ("a.jsonl", jsonl([json!({"text": lines[..9 * MIB]})]).into(), "a record"),
    ];
    for (name, bytes, mention) in files {
        let path = format!("/v1/corpora/web/files/{name}");
        let small = Server::with(&["--api-memory", "48MiB"]);
        let mut setting = asked_setting(small.put(&path, bytes.clone()), mention);
        assert_eq!((small.stored_files().len(), gauge(&small, "reserved_bytes")), (0, 0));
        // A record's length is known only once all of it has come.
        if mention == "a record" {
            setting = "160MiB".into();
        }
        Server::with(&["--api-memory", &setting]).put(&path, bytes).expect(201);
    }
}

#[test]
fn a_short_file_does_not_need_the_window_that_it_declares() {
    let server = Server::with(&["--api-memory", "48MiB"]);
    let file = zstd_with_window(b"some text", 31);
    assert_eq!(server.put("/v1/corpora/web/files/a.zst", file).expect(201)["text_bytes"], 9);
}

#[test]
fn large_requests_wait_for_memory_while_small_ones_are_answered() {
    let server = Server::with(&["--api-memory", "192MiB"]);
    let texts = documents(1_000_000);
    server.upload("web", &texts);
    server.put("/v1/tokenizers/t", wordpiece().to_string()).expect(201);
    let held = hold_body(&server, 30 * MIB - (64 << 10));
    thread::scope(|scope| {
        let encode = json!({"texts": ["ab ".repeat(30_000)], "offsets": true});
        let large = [
            scope.spawn(|| server.upload("more", &texts)["documents"] == texts.len()),
            scope.spawn(|| server.get("/v1/corpora/web/export?format=parquet").status == 200),
            scope.spawn(|| server.post("/v1/tokenizers/t/encode", encode).status == 200),
        ];
        eventually("all to wait", || (gauge(&server, "waiting_requests") == 3).then_some(()));
        assert_eq!(server.encode("t", &["ab"]), [[3, 6]]);
        server.upload("tiny", &["text"]);
        server.get("/v1/corpora/web/documents?limit=1").expect(200);
        drop(held);
        assert_eq!(large.map(|request| request.join().unwrap()), [true; 3]);
    });
}

#[test]
fn a_request_gets_a_429_once_it_has_waited_as_long_as_a_client_may() {
    let server = Server::with(&["--api-memory", "192MiB", "--stall-seconds", "1"]);
    let mut held = hold_body(&server, 30 * MIB);
    thread::scope(|scope| {
        let waiting =
            scope.spawn(|| server.put("/v1/corpora/web/files/a.txt", "text ".repeat(MIB)));
        while !waiting.is_finished() {
            held.write_all(b" ").unwrap();
            thread::sleep(std::time::Duration::from_millis(50));
        }
        waiting.join().unwrap().problem(429, "busy", "--api-memory");
    });
    server.get("/v1/corpora/web").expect(404);
}

#[test]
fn an_answer_counts_until_it_has_been_read() {
    let server = Server::start();
    server.upload("web", &vec!["a".repeat(MIB); 20]);
    let reader =
        server.connect("GET /v1/corpora/web/documents HTTP/1.1\r\nHost: localhost\r\n\r\n");
    reader.peek(&mut [0]).unwrap();
    assert!((16 * MIB..17 * MIB).contains(&gauge(&server, "reserved_bytes")));
    drop(reader);
    eventually("the memory to be free", || (gauge(&server, "reserved_bytes") == 0).then_some(()));
}

#[test]
fn encoding_with_offsets_is_refused_where_it_could_never_fit() {
    let server = Server::with(&["--api-memory", "64MiB"]);
    server.put("/v1/tokenizers/t", wordpiece().to_string()).expect(201);
    let body = json!({"texts": ["ab ".repeat(MIB)], "offsets": true});
    asked_setting(server.post("/v1/tokenizers/t/encode", body), "The request");
}

#[test]
fn following_the_refusals_soon_leads_to_an_answer() {
    let mut server = Server::with(&["--api-memory", "16MiB"]);
    let mut large = wordpiece();
    (1000..20_000).for_each(|id| large["model"]["vocab"][format!("w{id}")] = id.into());
    server.put("/v1/tokenizers/t", large.to_string()).expect(201);
    let body = json!({"texts": vec!["ab ".repeat(1000); 400]});
    let record = jsonl([json!({"text": "ab ".repeat(9 * MIB)})]);
    type Request<'a> = &'a dyn Fn(&Server) -> Reply;
    let requests: [(Request, usize); 2] = [
        (&|server| server.post("/v1/tokenizers/t/encode", body.clone()), 2),
        (&|server| server.put("/v1/corpora/web/files/a.jsonl", record.clone()), 1),
    ];
    for (request, refusals) in requests {
        for _ in 0..refusals {
            let setting = asked_setting(request(&server), "needs about");
            server.stop(rustix::process::Signal::TERM);
            server = server.successor_with(&["--api-memory", &setting, "--stall-seconds", "5"]);
        }
        assert!(request(&server).status < 300);
    }
}

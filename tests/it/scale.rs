//! What only a very large corpus reaches. A debug build is told to scale those sizes down.
#![cfg(debug_assertions)]

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use itertools::Itertools;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};

use crate::support::text::{documents, gzip, jsonl};
use crate::support::{Server, eventually};

/// A partition then has 1,024 pieces, and a part of a file 32 KiB.
const SCALE_DOWN: (&str, &str) = ("CORPUSMILL_SCALE_DOWN", "2048");

/// Returns the number of tasks of each stage of this name that the server has run.
fn tasks(server: &Server, stage: &str) -> Vec<u64> {
    let events = server.log().into_iter();
    let own =
        events.filter(|event| event["message"] == "stage finished" && event["stage"] == stage);
    own.map(|event| event["tasks"].as_u64().unwrap()).collect()
}

fn with_corpus(server: Server) -> Server {
    let texts = documents(500_000);
    for (file, texts) in texts.iter().enumerate().chunks(25).into_iter().enumerate() {
        let records = texts.map(|(n, text)| json!({"id": n, "text": text, "n": n}));
        server.put(&format!("/v1/corpora/web/files/{file:03}.jsonl"), jsonl(records)).expect(201);
    }
    server.upload("small", &texts[..20]);
    server.run(json!({"corpus": "small", "output": "t", "train": {"vocab_size": 400}}));
    server
}

fn spec(output: &str, settings: Value) -> Value {
    let mut pack = json!({"sequence_length": 128, "max_file_bytes": 32_768});
    pack.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    json!({"corpus": "web", "tokenizer": "t", "output": output, "pack": pack})
}

fn data_files(server: &Server, dataset: &str) -> BTreeMap<String, Vec<u8>> {
    let mut files = server.archive(&format!("/v1/datasets/{dataset}"));
    files.remove("lineage.json").and(files.remove("README.md")).unwrap();
    files
}

/// Returns each piece of the train split in order, with the id of its document.
fn pieces(server: &Server, dataset: &str) -> Vec<(String, Vec<Value>)> {
    let rows = server.all(&format!("/v1/datasets/{dataset}/sequences?limit=100"));
    let of_row = |row: &Value| {
        let mut ids = row["input_ids"].as_array().unwrap().iter().cloned();
        let lengths = row["seq_lengths"].as_array().unwrap();
        let piece = |(id, length): (&Value, &Value)| {
            let length = length.as_u64().unwrap() as usize;
            (id.as_str().unwrap().to_owned(), ids.by_ref().take(length).collect())
        };
        row["document_ids"].as_array().unwrap().iter().zip(lengths).map(piece).collect_vec()
    };
    rows.iter().flat_map(of_row).collect()
}

#[test]
fn a_pack_in_partitions_has_the_pieces_of_a_whole_one() {
    let whole = with_corpus(Server::start());
    let divided = with_corpus(Server::with_environment(&[], &[SCALE_DOWN]));
    let pack = |output: &str, settings: Value| {
        let run =
            |server: &Server| server.run(spec(output, settings.clone()))["result"]["pack"].take();
        [&whole, &divided].map(run)
    };
    let [expected, found] = pack("best", json!({}));
    assert!(tasks(&divided, "write").len() > 4 && tasks(&whole, "write").len() == 1);
    for figure in ["documents", "tokens", "cuts"] {
        assert_eq!(found[figure], expected[figure], "{figure}");
    }
    let rows = |result: &Value| result["sequences"].as_u64().unwrap();
    assert!(rows(&found) <= rows(&expected) + 8, "{found} {expected}");
    let [expected, found] = [&whole, &divided].map(|server| pieces(server, "best"));
    let sorted = |pieces: &[(String, Vec<Value>)]| {
        pieces.iter().map(|piece| json!(piece).to_string()).sorted().collect_vec()
    };
    assert!(sorted(&found) == sorted(&expected));
    // The first rows come from all over the corpus.
    let first = found[..200].iter().map(|(id, _)| id.parse::<usize>().unwrap() / 100);
    assert!(first.unique().count() >= 4);

    let [expected, found] = pack("joined", json!({"strategy": "concatenate"}));
    assert_eq!((rows(&found), &found["tokens"]), (rows(&expected), &expected["tokens"]));
    for format in ["bin", "megatron"] {
        pack(format, json!({"format": format}));
        assert!(data_files(&divided, format) == data_files(&whole, format), "{format}");
    }
}

#[test]
fn a_blend_in_partitions_keeps_its_shares_and_its_copies_apart() {
    let server = with_corpus(Server::with_environment(&[], &[SCALE_DOWN]));
    let mix = json!([
        {"name": "most", "weight": 3, "where": "n % 10 > 0"},
        {"name": "rare", "weight": 1, "where": "n % 10 = 0", "max_epochs": 9},
    ]);
    let result = server.run(spec("out", json!({"mix": mix, "tokens": 220_000})))["result"].take();
    let sources = result["pack"]["sources"].as_array().unwrap();
    for source in sources {
        let error = source["share"].as_f64().unwrap() - source["weight"].as_f64().unwrap();
        assert!(error.abs() < 0.005 && source["validation"]["tokens"] != 0, "{source}");
    }
    let epochs = sources[1]["epochs"].as_f64().unwrap();
    assert!(epochs > 2.0, "{epochs}");

    let pieces = pieces(&server, "out");
    let is_last = |(_, (_, ids)): &(usize, &(String, Vec<Value>))| ids.last().unwrap() == 0;
    let ends = pieces.iter().enumerate().filter(is_last);
    let places = ends.map(|(place, (id, _))| (id.parse::<u32>().unwrap(), place)).into_group_map();
    let (rare, most): (Vec<_>, Vec<_>) = places.iter().partition(|(n, _)| *n % 10 == 0);
    assert!(most.iter().all(|(_, places)| places.len() == 1));
    assert!(rare.iter().all(|(_, places)| (places.len() as f64 - epochs).abs() < 1.0));
    let spans = rare.iter().map(|(_, places)| places[places.len() - 1] - places[0]);
    assert!(spans.sum::<usize>() / rare.len() > pieces.len() / 3);

    let once = json!({"mix": [{"weight": 1}], "tokens": 200_000, "format": "bin"});
    let train = server.run(spec("once", once))["result"]["pack"]["splits"]["train"].take();
    assert!((199_000..=200_000).contains(&train["tokens"].as_u64().unwrap()), "{train}");
    assert_eq!(train["sequences"], train["concatenation"]["sequences"]);
}

#[test]
fn ids_are_deleted_as_their_rows_are_written_and_a_killed_pack_resumes() {
    let points = tempfile::tempdir().unwrap();
    let variables = [SCALE_DOWN, ("CORPUSMILL_CRASH_POINTS", points.path().to_str().unwrap())];
    let mut server = with_corpus(Server::with_environment(&[], &variables));
    server.run(spec("undisturbed", json!({})));
    let id_bytes = |server: &Server| -> u64 {
        let files = server.stored_files().into_iter();
        let ids = files.filter(|file| file.extension().is_some_and(|extension| extension == "ids"));
        ids.filter_map(|file| Some(file.metadata().ok()?.len())).sum()
    };
    eventually("the work to go", || (id_bytes(&server) == 0).then_some(()));

    fs::write(points.path().join("ObjectStaged"), "1").unwrap();
    let job = server.submit(spec("out", json!({})));
    eventually("the server to die", || server.has_ended().then_some(()));
    let left = id_bytes(&server);
    let server = server.successor_with_environment(&variables);
    let tokens = server.ended(&job, "succeeded")["result"]["pack"]["tokens"].as_u64().unwrap();
    assert!(left > 0 && left < tokens, "{left} bytes are left of {tokens} ids");
    assert!(server.workers().is_empty(), "a finished task was run again");
    assert!(data_files(&server, "out") == data_files(&server, "undisturbed"));
}

fn parquet(texts: &[String]) -> Vec<u8> {
    let nullable = texts.iter().enumerate().map(|(n, text)| (n != 200).then_some(text));
    let columns: [(&str, ArrayRef); 2] = [
        ("text", Arc::new(StringArray::from_iter(nullable))),
        ("n", Arc::new(Int64Array::from_iter_values(0..texts.len() as i64))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let groups = WriterProperties::builder().set_max_row_group_row_count(Some(17)).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(groups)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn a_large_file_is_read_by_many_tasks_as_it_is_by_one() {
    let texts = documents(400_000);
    let line = |(n, text): (usize, &String)| match n % 150 {
        7 => "{\"text\": broken\n".into(),
        8 => format!("\n{}\r", json!({"content": text})),
        9 => format!("{}\r\n", json!({"text": text, "id": n})),
        _ => format!("{}\n", json!({"text": text})),
    };
    let lines: String = texts.iter().enumerate().map(line).collect();
    let utf16 = format!("\u{feff}{lines}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let whole_only = [
        (
            "array.json",
            json!(texts.iter().map(|text| json!({"text": text})).collect_vec()).to_string().into(),
        ),
        ("packed.jsonl", gzip(lines.repeat(2))),
        ("wide.jsonl", utf16),
    ];
    let splittable = [
        ("marked.jsonl", format!("\u{feff}{}", lines.trim_end()).into_bytes()),
        ("rows.parquet", parquet(&texts)),
    ];
    let root = tempfile::tempdir().unwrap();
    let flags = ["--import-root", root.path().to_str().unwrap()];
    let server = Server::with_environment(&flags, &[SCALE_DOWN]);
    for (name, bytes) in splittable.iter().chain(&whole_only) {
        assert!(bytes.len() > 128 << 10, "{name}");
        fs::write(root.path().join(name), bytes).unwrap();
        server.put(&format!("/v1/corpora/uploaded/files/{name}"), bytes.clone()).expect(201);
    }
    server.run(json!({"corpus": "imported", "import": {"uri": "*"}}));
    assert_eq!(tasks(&server, "find_parts"), [5]);
    assert!(tasks(&server, "read_parts")[0] > 15);
    let described = |corpus: &str| {
        let mut files = server.all(&format!("/v1/corpora/{corpus}/files"));
        files.iter_mut().for_each(|file| drop(file["created_at"].take()));
        (files, server.get(&format!("/v1/corpora/{corpus}")).expect(200)["fingerprint"].take())
    };
    let (files, fingerprint) = described("imported");
    assert!(files.iter().filter(|file| file["skipped"]["count"] != 0).count() == 4);
    assert_eq!((files, fingerprint), described("uploaded"));

    let strict = json!({"uri": "rows.parquet", "strict": true});
    let job = server.submit(json!({"corpus": "strict", "import": strict}));
    let error = server.ended(&job, "failed")["error"]["detail"].to_string();
    assert!(error.contains("on line 201"), "{error}");
}

#[test]
fn a_higher_limit_in_a_retry_gives_no_file_the_parts_of_another() {
    let root = tempfile::tempdir().unwrap();
    let texts = documents(1_900_000);
    let (first, second) = texts.split_at(texts.len() * 2 / 3);
    for (name, texts) in [("a.jsonl", first), ("b.jsonl", second)] {
        fs::write(root.path().join(name), jsonl(texts.iter().map(|text| json!({"text": text}))))
            .unwrap();
    }
    let variables = [SCALE_DOWN, ("CORPUSMILL_IMPORT_ROOT", root.path().to_str().unwrap())];
    let mut server = Server::with_environment(&["--max-file-size", "1MiB"], &variables);
    let job = server.submit(json!({"corpus": "web", "import": {"uri": "*"}}));
    server.ended(&job, "failed");
    assert!(tasks(&server, "read_parts")[0] > 3);
    server.stop(rustix::process::Signal::TERM);
    let server = server.successor_with_environment(&variables);
    server.post(&format!("{job}/retry"), json!(null));
    server.ended(&job, "succeeded");
    assert!(server.texts("web") == texts);
}

#[test]
fn the_tasks_grow_with_the_corpus() {
    let server = Server::with_environment(&[], &[("CORPUSMILL_SCALE_DOWN", "128")]);
    let text = "word ".repeat(60_000);
    for file in 0..90 {
        server.put(&format!("/v1/corpora/web/files/{file}.txt"), text.clone()).expect(201);
    }
    server.run(json!({"corpus": "web", "clean": {"steps": [{"length": {}}]}}));
    assert_eq!(tasks(&server, "apply_steps"), [90]);
}

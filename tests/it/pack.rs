//! `pack`, and serving datasets.

use std::collections::{BTreeMap, HashSet};

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, UInt16Type, UInt32Type};
use corpusmill::internal::sha256;
use serde_json::{Value, json};

use crate::support::Server;
use crate::support::text::{documents, slow_wordpiece, whole_job, wordpiece};

struct Row {
    pieces: Vec<Vec<u32>>,
    padding: Vec<u32>,
    mask: Option<Vec<bool>>,
}

/// Reads a split as `datasets` does: the files that its state lists.
fn rows(files: &BTreeMap<String, Vec<u8>>, split: &str) -> Vec<Row> {
    let state: Value = serde_json::from_slice(&files[&format!("{split}/state.json")]).unwrap();
    let mut rows = Vec::new();
    for file in state["_data_files"].as_array().unwrap() {
        let bytes = &files[&format!("{split}/{}", file["filename"].as_str().unwrap())];
        for batch in
            arrow_ipc::reader::StreamReader::try_new(&bytes[..], None).unwrap().map(Result::unwrap)
        {
            for row in 0..batch.num_rows() {
                let cell =
                    |name: &str| Some(batch.column_by_name(name)?.as_list::<i32>().value(row));
                let ids = cell("input_ids").unwrap();
                let lengths = cell("seq_lengths").unwrap();
                let mut ids: Vec<u32> = match ids.as_primitive_opt::<UInt16Type>() {
                    Some(narrow) => narrow.values().iter().map(|&id| id.into()).collect(),
                    None => ids.as_primitive::<UInt32Type>().values().to_vec(),
                };
                let pieces = lengths
                    .as_primitive::<Int32Type>()
                    .values()
                    .iter()
                    .map(|&n| ids.drain(..n as usize).collect())
                    .collect();
                let mask = cell("attention_mask")
                    .map(|mask| (0..mask.len()).map(|at| mask.as_boolean().value(at)).collect());
                rows.push(Row { pieces, padding: ids, mask });
            }
        }
    }
    rows
}

fn sorted_pieces<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<Vec<u32>> {
    let mut pieces: Vec<_> = rows.into_iter().flat_map(|row| row.pieces.clone()).collect();
    pieces.sort();
    pieces
}

/// Returns the pieces that best fit must make of `encoded`: each document with EOS, cut only where
/// it is longer than a row.
fn expected_pieces(encoded: &[Vec<u32>], eos: u32, length: usize) -> Vec<Vec<u32>> {
    let mut pieces: Vec<_> = encoded
        .iter()
        .flat_map(|ids| {
            [ids, &[eos][..]].concat().chunks(length).map(<[u32]>::to_vec).collect::<Vec<_>>()
        })
        .collect();
    pieces.sort();
    pieces
}

#[test]
fn every_token_is_packed_once_and_only_long_documents_are_cut() {
    let server = Server::start();
    let mut texts = documents(1_000_000);
    texts.extend(["".into(), "a <|endoftext|> b".into()]);
    server.upload("web", &texts);
    let job = server.run(json!({
        "corpus": "web",
        "output": "out",
        "train": {"vocab_size": 500},
        "pack": {"sequence_length": 256},
    }));
    let files = server.archive("/v1/datasets/out");
    let train = rows(&files, "train");
    let validation = rows(&files, "validation");

    let encoded = server.encode("out", &texts);
    let expected = expected_pieces(&encoded, 0, 256);
    assert!(sorted_pieces(train.iter().chain(&validation)) == expected);
    for row in train.iter().chain(&validation) {
        let used = row.pieces.concat().len();
        assert_eq!(
            (&row.padding, &row.mask),
            (&vec![1; 256 - used], &Some((0..256).map(|at| at < used).collect()))
        );
    }
    assert_eq!(
        expected.concat().iter().filter(|id| **id == 0).count(),
        texts.len(),
        "only EOS has its id"
    );

    let result = &job["result"]["pack"];
    let sequences = train.len() + validation.len();
    let tokens = expected.concat().len();
    assert_eq!(
        ["documents", "tokens", "sequences", "padding_tokens", "cuts"].map(|field| &result[field]),
        [texts.len(), tokens, sequences, sequences * 256 - tokens, expected.len() - texts.len()]
    );
    assert_eq!(result["splits"]["validation"]["sequences"], validation.len());
    assert!(result["concatenation"]["cuts"].as_u64() > result["cuts"].as_u64());
    assert!(
        !train.is_sorted_by_key(|row| std::cmp::Reverse(row.pieces[0].len())),
        "rows are shuffled"
    );
}

#[test]
fn duplicates_never_land_on_both_sides_of_the_split() {
    let server = Server::start();
    server.upload("web", &(0..3000).map(|n| format!("document {}", n % 1000)).collect::<Vec<_>>());
    server.run(json!({"corpus": "web", "output": "t", "train": {"vocab_size": 300}}));
    let validation = |seed: u64| {
        server.run(json!({
            "corpus": "web",
            "tokenizer": "t",
            "output": format!("s{seed}"),
            "pack": {"validation_fraction": 0.2, "seed": seed},
        }));
        let files = server.archive(&format!("/v1/datasets/s{seed}"));
        let [train, validation] = ["train", "validation"]
            .map(|split| HashSet::<_>::from_iter(sorted_pieces(&rows(&files, split))));
        assert!(
            train.is_disjoint(&validation) && (150..250).contains(&validation.len()),
            "{}",
            validation.len()
        );
        validation
    };
    assert_ne!(validation(0), validation(1));
}

#[test]
fn concatenation_with_bos_wide_ids_and_no_padding() {
    let server = Server::start();
    let mut file = wordpiece();
    file["model"]["vocab"]["d"] = 70_000.into();
    server.put("/v1/tokenizers/bert", file.to_string()).expect(201);
    server.upload("web", &["a b d", "c", "d d"]);
    let mut spec = json!({
        "corpus": "web",
        "tokenizer": "bert",
        "output": "out",
        "pack": {
            "sequence_length": 5,
            "strategy": "concatenate",
            "validation_fraction": 0,
            "pad": false,
            "bos_token": "[CLS]",
        },
    });
    assert_eq!(
        server.post("/v1/jobs", spec.clone()).problem(422, "invalid_request", "no EOS")["pointer"],
        "/pack/eos_token"
    );
    spec["pack"]["eos_token"] = "</s>".into();
    server.post("/v1/jobs", spec.clone()).problem(422, "invalid_request", "`</s>`");
    spec["pack"]["eos_token"] = "[SEP]".into();
    let result = server.run(spec)["result"]["pack"].take();

    let files = server.archive("/v1/datasets/out");
    let rows = rows(&files, "train");
    assert!(rows.iter().all(|row| row.padding.is_empty() && row.mask.is_none()));
    let rows: HashSet<_> = rows.into_iter().map(|row| row.pieces).collect();
    assert_eq!(
        rows,
        HashSet::from([
            vec![vec![1, 3, 4, 70_000, 2]],
            vec![vec![1, 5, 2], vec![1, 70_000]],
            vec![vec![70_000, 2]]
        ])
    );
    assert_eq!(
        (&result["cuts"], &result["padding_tokens"], &result["concatenation"]),
        (&json!(1), &json!(0), &json!({"sequences": 3, "cuts": 1}))
    );
    assert_eq!(
        serde_json::from_slice::<Value>(&files["dataset_dict.json"]).unwrap(),
        json!({"splits": ["train"]})
    );
    let config: Value = serde_json::from_slice(&files["tokenizer/tokenizer_config.json"]).unwrap();
    assert_eq!(config["eos_token"], "[SEP]");
    server.get("/v1/datasets/out/sequences?split=validation").problem(
        404,
        "not_found",
        "no validation split",
    );
}

#[test]
fn one_25_mb_document_is_cleaned_and_packed_whole() {
    let server = Server::start();
    let piece = "The quick brown fox.\n";
    server.upload("seed", &[piece]);
    server
        .run(json!({"corpus": "seed", "output": "t", "train": {"vocab_size": 262, "holdout": 0}}));
    let copies = 25_000_000 / piece.len();
    let ids = server.encode("t", &[piece]).remove(0);
    server.upload("web", &[piece.repeat(copies)]);
    let job = server.run(json!({
        "corpus": "web",
        "tokenizer": "t",
        "output": "out",
        "clean": {},
        "pack": {"validation_fraction": 0},
    }));
    assert_eq!(job["result"]["pack"]["tokens"], ids.len() * copies + 1);

    let files = server.archive("/v1/datasets/out");
    assert!(files.keys().filter(|path| path.ends_with(".arrow")).count() > 1);
    assert!(
        sorted_pieces(&rows(&files, "train")) == expected_pieces(&[ids.repeat(copies)], 0, 2048)
    );
}

#[test]
fn one_thread_and_two_give_the_same_bytes() {
    let texts = documents(3_000_000);
    let [one, two] = ["1", "2"].map(|threads| {
        let server = Server::with(&["--threads", threads]);
        server.upload("web", &texts);
        let job = server.run(whole_job("web", "out"));
        (server.outputs("out"), job["result"]["train"]["metrics"]["renyi_efficiency"].clone())
    });
    assert!(one == two);
}

#[test]
fn a_dataset_outlives_its_inputs_and_is_served_in_every_way() {
    let server = Server::start();
    server.upload("web", &documents(200_000));
    let job = server.run(whole_job("web", "out"));
    for path in [
        "corpora/web",
        "corpora/out",
        "tokenizers/out",
        &format!("jobs/{}", job["id"].as_str().unwrap()),
    ] {
        server.delete(&format!("/v1/{path}")).expect(204);
    }

    let dataset = server.get("/v1/datasets/out").expect(200);
    let files = server.archive("/v1/datasets/out");
    let entry = |(path, bytes): (&String, &Vec<u8>)| {
        json!({
            "path": path,
            "bytes": bytes.len(),
            "sha256": sha256(bytes),
        })
    };
    let listed: Vec<_> = files
        .iter()
        .filter(|(path, _)| {
            !["manifest.json", "lineage.json", "README.md"].contains(&path.as_str())
        })
        .map(entry)
        .collect();
    assert_eq!(
        serde_json::from_slice::<Value>(&files["manifest.json"]).unwrap()["files"],
        json!(listed)
    );
    assert_eq!(
        (&dataset["fingerprint"], &dataset["tokens"]),
        (&json!(sha256(&files["manifest.json"])), &job["result"]["pack"]["tokens"])
    );
    assert_eq!(server.all("/v1/datasets"), [dataset]);

    let path = "/v1/datasets/out/files/train%2Fdata-00000-of-00001.arrow";
    let bytes = &files["train/data-00000-of-00001.arrow"];
    let whole = server.get(&path.replace("%2F", "/"));
    let etag = whole.header("etag");
    assert!(whole.bytes == *bytes && etag == format!("\"{}\"", sha256(bytes)));
    let get = |headers: &[(&str, &str)]| server.request("GET", path, headers, "");
    let range = get(&[("range", "bytes=10-19"), ("if-range", etag)]);
    assert_eq!(
        (range.status, &range.bytes[..], range.header("content-range")),
        (206, &bytes[10..20], &*format!("bytes 10-19/{}", bytes.len()))
    );
    assert_eq!(get(&[("range", "bytes=-4")]).bytes, bytes[bytes.len() - 4..]);
    assert_eq!(get(&[("range", "bytes=10-19"), ("if-range", "\"other\"")]).status, 200);
    assert_eq!(get(&[("if-none-match", etag)]).status, 304);
    get(&[("range", "bytes=99999999-")]).problem(416, "range_not_satisfiable", "Content-Range");
    assert_eq!(
        server.request("HEAD", path, &[], "").header("content-length"),
        bytes.len().to_string()
    );
    server.get("/v1/datasets/out/files/..%2F..%2Fcorpusmill.db").problem(
        404,
        "not_found",
        "no file",
    );

    let library = tokenizers::Tokenizer::from_bytes(&files["tokenizer/tokenizer.json"]).unwrap();
    let sequences = server.all("/v1/datasets/out/sequences?limit=70");
    let rows = rows(&files, "train");
    assert_eq!(sequences.len(), rows.len());
    for (sequence, row) in sequences.iter().zip(&rows) {
        assert_eq!(
            sequence["input_ids"],
            json!([row.pieces.concat(), row.padding.clone()].concat())
        );
        assert_eq!(
            sequence["texts"],
            json!(
                row.pieces
                    .iter()
                    .map(|piece| library.decode(piece, false).unwrap())
                    .collect::<Vec<_>>()
            )
        );
    }

    server.delete("/v1/datasets/out").expect(204);
    crate::support::eventually("the disk to be freed", || {
        server.stored_files().is_empty().then_some(())
    });
}

#[test]
fn a_trainer_picks_its_settings_and_refuses_the_others() {
    let server = Server::start();
    server.upload("web", &["text"]);
    let validate = |pack| {
        server.post("/v1/jobs/validate", json!({"corpus": "web", "train": {}, "pack": pack}))
    };
    for (trainer, format, has_all) in [
        ("transformers", "arrow", true),
        ("trl", "arrow", false),
        ("megatron", "megatron", false),
        ("nanogpt", "bin", false),
    ] {
        let pack = validate(json!({"trainer": trainer})).expect(200)["pack"].take();
        assert_eq!(pack["format"], format);
        assert_eq!([&pack["pad"], &pack["labels"], &pack["position_ids"]], [has_all; 3]);
        assert_eq!(validate(pack.clone()).expect(200)["pack"], pack);
        validate(json!({"trainer": trainer, "pad": !has_all})).problem(
            422,
            "invalid_request",
            &format!("`pad` to be {has_all}"),
        );
    }
    validate(json!({"trainer": "trl", "format": "bin"})).problem(
        422,
        "invalid_request",
        "\"arrow\" or \"parquet\"",
    );
}

#[test]
fn a_tokenizer_on_the_slow_encoder_says_so_in_its_record_and_in_each_job() {
    let server = Server::start();
    server.upload("web", &documents(3000));
    for (name, file, encoder) in
        [("fast", wordpiece(), "fast"), ("slow", slow_wordpiece(), "library")]
    {
        let record = server
            .put(&format!("/v1/tokenizers/{name}?eos_token=%5BSEP%5D"), file.to_string())
            .expect(201);
        assert_eq!(record["encoder"], encoder);
        assert_eq!(record["encoder_reason"].to_string().contains("(Whitespace)"), name == "slow");
        for (operation, settings) in [("evaluate", json!({})), ("pack", json!({"trainer": "trl"}))]
        {
            let job = server.run(json!({"corpus": "web", "tokenizer": name, operation: settings}));
            assert_eq!(job["warnings"].to_string().contains("(Whitespace)"), name == "slow");
        }
    }
}

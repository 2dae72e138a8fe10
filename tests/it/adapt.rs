//! `train` with a base, and `corpusmill transfer`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use half::{bf16, f16};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};

use crate::support::text::{documents, wordpiece};
use crate::support::{Server, files_under};

const DOMAIN: &str = include_str!("../../src/error.rs");
const OLD_ROWS: usize = 400;

/// Starts a server with the tokenizer `old`, and `new`, which extends it on source code.
fn adapted() -> (Server, Value) {
    let server = Server::start();
    server.upload("web", &documents(50_000));
    server.upload("code", &DOMAIN.lines().collect::<Vec<_>>());
    server.run(json!({"corpus": "web", "output": "old", "train": {"vocab_size": OLD_ROWS}}));
    let job = server.run(json!({
        "corpus": "code",
        "output": "new",
        "train": {"base": "old", "vocab_size": 500, "holdout": 0.3},
    }));
    (server, job)
}

#[test]
fn a_base_is_extended_or_pruned_and_measured_against() {
    let (server, job) = adapted();
    let [old, new] =
        ["old", "new"].map(|name| server.all(&format!("/v1/tokenizers/{name}/vocabulary")));
    assert_eq!((new.len(), &new[..OLD_ROWS]), (500, &old[..]));
    let held_out: Vec<_> =
        DOMAIN.lines().filter(|line| corpusmill::internal::is_held_out(line, 0.3, 0)).collect();
    let [before, after] =
        ["old", "new"].map(|name| server.encode(name, &held_out).concat().len() as f64);
    assert!(after < 0.9 * before);
    assert_eq!(job["result"]["train"]["nsl"], after / before);
    assert_eq!(server.get("/v1/tokenizers/new").expect(200)["pad_token"], "<|pad|>");

    server.run(json!({
        "corpus": "code",
        "output": "small",
        "train": {"base": "new", "vocab_size": 300},
        "pack": {},
    }));
    let texts = documents(5000);
    let decoded =
        server.post("/v1/tokenizers/small/decode", json!({"ids": server.encode("small", &texts)}));
    assert_eq!(decoded.expect(200)["texts"], json!(texts));
    assert_eq!(server.get("/v1/tokenizers/small").expect(200)["vocab_size"], 300);

    server.put("/v1/tokenizers/bert", wordpiece().to_string()).expect(201);
    let refused = |train: Value| server.post("/v1/jobs", json!({"corpus": "code", "train": train}));
    refused(json!({"base": "bert", "vocab_size": 500})).problem(
        422,
        "invalid_tokenizer",
        "not BPE",
    );
    refused(json!({"base": "none", "vocab_size": 500})).problem(422, "unknown_input", "none");
    refused(json!({"base": "old", "vocab_size": 100})).problem(
        422,
        "invalid_request",
        "down to 258",
    );
    refused(json!({"base": "old"})).problem(422, "invalid_request", "give `vocab_size`");
    refused(json!({"base": "old", "vocab_size": OLD_ROWS})).problem(
        422,
        "invalid_request",
        "down to 258",
    );
    refused(json!({"base": "old", "vocab_size": 500, "pre_tokenizer": "gpt2"})).problem(
        422,
        "invalid_request",
        "base's own",
    );
}

/// Returns a small whole number, which every type holds exactly.
fn old_value(row: usize, column: usize) -> f64 {
    ((row * 7 + column * 13) % 101) as f64
}

fn bytes_of(dtype: Dtype, values: impl Iterator<Item = f64>) -> Vec<u8> {
    let one = |value: f64| match dtype {
        Dtype::F16 => f16::from_f64(value).to_le_bytes().to_vec(),
        Dtype::BF16 => bf16::from_f64(value).to_le_bytes().to_vec(),
        _ => (value as f32).to_le_bytes().to_vec(),
    };
    values.flat_map(one).collect()
}

fn unpack(server: &Server, tokenizer: &str, folder: &Path) {
    fs::create_dir(folder).unwrap();
    for (name, bytes) in server.archive(&format!("/v1/tokenizers/{tokenizer}")) {
        fs::write(folder.join(name), bytes).unwrap();
    }
}

fn transfer(folder: &Path, out: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_corpusmill"));
    command.current_dir(folder).args([
        "transfer",
        "--model",
        "old",
        "--tokenizer",
        "new",
        "--out",
        out,
    ]);
    command.output().unwrap()
}

#[test]
fn transfer_averages_rows_of_each_type_tied_or_not_and_sharded_or_not() {
    let (server, _) = adapted();
    let mapping = server.get("/v1/tokenizers/new/transfer?from=old").expect(200)["sources"].take();
    let sources: Vec<Vec<usize>> = serde_json::from_value(mapping).unwrap();
    assert!((0..500).all(|id| if id < OLD_ROWS {
        sources[id] == [id]
    } else {
        sources[id].len() > 1
    }));
    server.get("/v1/tokenizers/new/transfer?from=none").problem(422, "unknown_input", "none");

    let input = "model.embed_tokens.weight";
    let output = "lm_head.weight";
    let positions = "wpe.weight";
    let layouts: [(Dtype, &[&[&str]]); 3] = [
        (Dtype::F32, &[&[input, positions]]),
        (Dtype::F16, &[&[input, output, positions]]),
        (Dtype::BF16, &[&[input], &[positions], &[output]]),
    ];
    for (dtype, shards) in layouts {
        let folder = tempfile::tempdir().unwrap();
        let [model, tokenizer, out] = ["old", "new", "out"].map(|name| folder.path().join(name));
        unpack(&server, "old", &model);
        unpack(&server, "new", &tokenizer);
        let old_bytes = bytes_of(dtype, (0..OLD_ROWS * 3).map(|at| old_value(at / 3, at % 3)));
        let mut weight_map = BTreeMap::new();
        for (index, names) in shards.iter().enumerate() {
            let file = format!("model-{index}.safetensors");
            let tensors = names
                .iter()
                .map(|name| (name, TensorView::new(dtype, vec![OLD_ROWS, 3], &old_bytes).unwrap()));
            safetensors::serialize_to_file(tensors, None, &model.join(&file)).unwrap();
            weight_map.extend(names.iter().map(|name| (*name, file.clone())));
        }
        fs::write(
            model.join("model.safetensors.index.json"),
            json!({"weight_map": weight_map}).to_string(),
        )
        .unwrap();
        fs::write(
            model.join("config.json"),
            json!({"vocab_size": OLD_ROWS, "eos_token_id": 0, "n_embd": 3}).to_string(),
        )
        .unwrap();
        fs::write(model.join("merges.txt"), "stale").unwrap();
        let snapshot =
            || files_under(&model).iter().map(|file| fs::read(file).unwrap()).collect::<Vec<_>>();
        let before = snapshot();

        assert!(transfer(folder.path(), "out").status.success());
        let mean = |at: usize| {
            sources[at / 3].iter().map(|row| old_value(*row, at % 3)).sum::<f64>()
                / sources[at / 3].len() as f64
        };
        let new_bytes = bytes_of(dtype, (0..500 * 3).map(mean));
        let mut total = 0;
        for (name, file) in &weight_map {
            let file = fs::read(out.join(file)).unwrap();
            let tensor = SafeTensors::deserialize(&file).unwrap().tensor(name).unwrap();
            assert!(
                tensor.data() == if *name == positions { &old_bytes } else { &new_bytes },
                "{name}"
            );
            total += tensor.data().len();
        }
        let json = |name: &str| {
            serde_json::from_slice::<Value>(&fs::read(out.join(name)).unwrap()).unwrap()
        };
        assert_eq!(json("config.json"), json!({"vocab_size": 500, "eos_token_id": 0, "n_embd": 3}));
        assert_eq!(json("model.safetensors.index.json")["metadata"]["total_size"], total);
        assert_eq!(json("tokenizer.json")["model"]["vocab"].as_object().unwrap().len(), 500);
        assert!(!out.join("merges.txt").exists());

        for (out, mention) in [("out", "exists"), ("old/inner", "never changed")] {
            let refused = transfer(folder.path(), out);
            assert!(
                !refused.status.success()
                    && String::from_utf8_lossy(&refused.stderr).contains(mention)
            );
        }
        assert!(snapshot() == before);
    }
}

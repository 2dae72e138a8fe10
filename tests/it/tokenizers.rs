//! Importing, downloading and running tokenizers.

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::text::{documents, wordpiece};

/// Trains the tokenizer `t`, and returns its file.
fn trained(server: &Server) -> Value {
    server.upload("web", &documents(50_000));
    server.run(json!({
        "corpus": "web",
        "output": "t",
        "train": {"vocab_size": 600, "special_tokens": ["<|endoftext|>"]},
    }));
    server.get("/v1/tokenizers/t/files/tokenizer.json").expect(200)
}

#[test]
fn a_special_token_in_a_text_is_plain_text_unless_allowed() {
    let server = Server::start();
    let mut library = tokenizers::Tokenizer::from_bytes(trained(&server).to_string()).unwrap();
    let text = "the<|endoftext|> end";
    let allowed = server
        .post("/v1/tokenizers/t/encode", json!({"texts": [text], "allow_special": true}))
        .expect(200);
    assert_eq!(allowed["ids"][0], json!(library.encode(text, false).unwrap().get_ids()));
    assert!(allowed["ids"][0].as_array().unwrap().contains(&json!(0)));
    assert_eq!(server.post("/v1/tokenizers/t/decode", allowed).expect(200)["texts"][0], text);

    library.set_encode_special_tokens(true);
    let plain = server.encode("t", &[text]).remove(0);
    assert_eq!(plain, library.encode(text, false).unwrap().get_ids());
    assert!(!plain.contains(&0));
}

#[test]
fn decoding_half_a_character_or_an_unknown_id() {
    let server = Server::start();
    trained(&server);
    let ids = server.encode("t", &["🦀"]).remove(0);
    assert_eq!(
        server.post("/v1/tokenizers/t/decode", json!({"ids": [ids[..ids.len() - 1]]})).expect(200)
            ["texts"],
        json!(["\u{fffd}"])
    );
    for id in [600, -1, 1i64 << 40] {
        let problem = server
            .post("/v1/tokenizers/t/decode", json!({"ids": [[], [5, 6, id]]}))
            .problem(422, "invalid_request", &id.to_string());
        assert_eq!(problem["pointer"], "/ids/1/2");
    }
}

#[test]
fn files_in_other_forms_give_the_ids_of_the_whole_text() {
    let server = Server::start();
    let file = trained(&server);
    let mut strings = file.clone();
    for merge in strings["model"]["merges"].as_array_mut().unwrap() {
        *merge = format!("{} {}", merge[0].as_str().unwrap(), merge[1].as_str().unwrap()).into();
    }
    let mut limited = file.clone();
    limited["truncation"] =
        json!({"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0});
    limited["padding"] = json!({
        "strategy": {"Fixed": 64},
        "direction": "Right",
        "pad_to_multiple_of": null,
        "pad_id": 0,
        "pad_type_id": 0,
        "pad_token": "<|endoftext|>",
    });
    limited["model"]["dropout"] = 0.5.into();

    let texts = documents(3000);
    for (name, body, warnings) in [
        ("strings", strings.to_string(), 0),
        ("limited", limited.to_string(), 3),
        ("bom", format!("\u{feff}{file}"), 0),
    ] {
        let imported = server.put(&format!("/v1/tokenizers/{name}"), body).expect(201);
        assert_eq!(
            (&imported["eos_token"], &imported["pad_token"]),
            (&json!("<|endoftext|>"), &json!("<|endoftext|>"))
        );
        assert_eq!(
            (&imported["vocab_size"], imported["warnings"].as_array().unwrap().len()),
            (&json!(600), warnings)
        );
        // With this option the library encodes, and it would heed those settings.
        let by_library = server.post(
            &format!("/v1/tokenizers/{name}/encode"),
            json!({"texts": texts, "add_special_tokens": true}),
        );
        assert_eq!(by_library.expect(200)["ids"], json!(server.encode("t", &texts)), "{name}");
        assert_eq!(server.encode(name, &texts), server.encode("t", &texts), "{name}");
    }
}

#[test]
fn any_other_algorithm_is_served_by_the_library() {
    let server = Server::start();
    let body = format!("{:#}", wordpiece());
    let imported = server.put("/v1/tokenizers/bert", body.clone()).expect(201);
    assert_eq!(
        (&imported["algorithm"], &imported["eos_token"]),
        (&json!("wordpiece"), &json!(null))
    );
    assert_eq!(server.encode("bert", &["Ab c ?"]), [[3, 6, 5, 0]]);
    let framed = server
        .post("/v1/tokenizers/bert/encode", json!({"texts": ["Ab"], "add_special_tokens": true}))
        .expect(200);
    assert_eq!(framed["ids"], json!([[1, 3, 6, 2]]));
    assert_eq!(
        server.post("/v1/tokenizers/bert/decode", framed).expect(200)["texts"],
        json!(["[CLS] ab [SEP]"])
    );

    let files = server.archive("/v1/tokenizers/bert");
    assert_eq!(files.keys().collect::<Vec<_>>(), ["tokenizer.json", "tokenizer_config.json"]);
    assert_eq!(files["tokenizer.json"], body.as_bytes());
}

#[test]
fn an_import_is_checked_and_immutable() {
    let server = Server::start();
    let body = wordpiece().to_string();
    let mut unknown_merge = wordpiece();
    unknown_merge["model"] = json!({"type": "BPE", "vocab": {"a": 0}, "merges": ["a b"]});
    let mut huge_id = wordpiece();
    huge_id["model"]["vocab"]["z"] = 4_000_000_000u32.into();
    for bad in [
        String::new(),
        "{}".into(),
        body[..100].into(),
        unknown_merge.to_string(),
        huge_id.to_string(),
    ] {
        server.put("/v1/tokenizers/t", bad).problem(422, "invalid_tokenizer", "");
    }
    server.put("/v1/tokenizers/t?eos_token=%3C/s%3E", body.clone()).problem(
        422,
        "invalid_request",
        "`</s>`",
    );

    let imported =
        server.put("/v1/tokenizers/t?eos_token=[SEP]&bos_token=[CLS]", body.clone()).expect(201);
    assert_eq!(
        server.put("/v1/tokenizers/t?eos_token=[SEP]&bos_token=[CLS]", body.clone()).expect(200),
        imported
    );
    server.put("/v1/tokenizers/t", body).problem(409, "name_taken", "`t`");
    let config = server.get("/v1/tokenizers/t/files/tokenizer_config.json").expect(200);
    assert_eq!(
        ["tokenizer_class", "eos_token", "pad_token", "bos_token"].map(|key| &config[key]),
        ["PreTrainedTokenizerFast", "[SEP]", "[SEP]", "[CLS]"]
    );
    assert_eq!(server.all("/v1/tokenizers"), [imported]);

    server.delete("/v1/tokenizers/t").expect(204);
    assert_eq!(server.stored_files().len(), 0);
    server.post("/v1/tokenizers/t/encode", json!({"texts": []})).problem(404, "not_found", "`t`");
}

#[test]
fn a_unigram_model_does_not_find_special_tokens_among_its_pieces() {
    let server = Server::start();
    let mut file = wordpiece();
    let pieces = ["[UNK]", "[CLS]", "[SEP]", "[", "SEP", "]"].map(|piece| json!([piece, -1.0]));
    file["model"] = json!({"type": "Unigram", "unk_id": 0, "vocab": pieces});
    ["normalizer", "pre_tokenizer"].into_iter().for_each(|part| file[part] = Value::Null);
    server.put("/v1/tokenizers/t", file.to_string()).expect(201);
    assert_eq!(server.encode("t", &["[SEP]"]), [[3, 4, 5]]);
    let allowed = server
        .post("/v1/tokenizers/t/encode", json!({"texts": ["[SEP]"], "allow_special": true}))
        .expect(200);
    assert_eq!(allowed["ids"], json!([[2]]));
    assert_eq!(
        server.post("/v1/tokenizers/t/decode", allowed).expect(200)["texts"],
        json!(["[SEP]"])
    );
}

#[test]
fn special_tokens_decode_to_themselves_and_an_ordinary_eos_is_warned_of() {
    let server = Server::start();
    server.upload("web", &["a b"]);
    server.run(json!({"corpus": "web", "output": "t", "train": {"special_tokens": ["«eos»"]}}));
    let ids = server
        .post("/v1/tokenizers/t/encode", json!({"texts": ["é«eos»é"], "allow_special": true}))
        .expect(200);
    assert_eq!(
        server.post("/v1/tokenizers/t/decode", ids).expect(200)["texts"],
        json!(["é«eos»é"])
    );
    let job = server.run(json!({
        "corpus": "web",
        "tokenizer": "t",
        "pack": {"pad_token": "!", "validation_fraction": 0},
    }));
    assert!(job["warnings"][0].as_str().unwrap().starts_with("`!` ends, pads or begins"), "{job}");
    server.put("/v1/tokenizers/u", "{\"tokenizer_class\": \"x\"}").problem(
        422,
        "invalid_tokenizer",
        "tokenizer_config.json",
    );
}

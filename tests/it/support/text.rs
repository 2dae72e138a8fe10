//! Text and tokenizer files to test with.

use std::io::Write;

use serde_json::{Value, json};

/// Returns seeded documents of about `bytes` in all, in several scripts and of very different
/// lengths. Some are duplicates.
pub fn documents(bytes: usize) -> Vec<String> {
    let mut words: Vec<_> = include_str!("../../../LICENSE").split_whitespace().collect();
    words.extend(
        [
            "привет",
            "мир",
            "你好，世界",
            "e\u{301}te\u{301}",
            "😀",
            "12345",
            "\n",
            "\n\n\t",
            "x.y(z)",
            "don't",
        ]
        .repeat(20),
    );
    let mut rng = fastrand::Rng::with_seed(7);
    let mut documents = Vec::<String>::new();
    let mut total = 0;
    while total < bytes {
        let max_words = 2 << rng.u32(..10);
        let fresh = (0..rng.usize(1..max_words))
            .map(|_| words[rng.usize(..words.len())])
            .collect::<Vec<_>>()
            .join(" ");
        let document = if rng.u8(..20) == 0 {
            rng.choice(&documents).cloned().unwrap_or(fresh)
        } else {
            fresh
        };
        total += document.len();
        documents.push(document);
    }
    documents
}

pub fn jsonl(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Returns a BERT-like tokenizer, which only the `tokenizers` crate can serve.
pub fn wordpiece() -> Value {
    let special = |(id, content): (usize, &str)| {
        json!({
            "id": id,
            "content": content,
            "single_word": false,
            "lstrip": false,
            "rstrip": false,
            "normalized": false,
            "special": true,
        })
    };
    let added_tokens: Vec<_> =
        ["[UNK]", "[CLS]", "[SEP]"].into_iter().enumerate().map(special).collect();
    json!({
        "version": "1.0",
        "added_tokens": added_tokens,
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": false},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "b": 4, "c": 5, "##b": 6},
        },
    })
}

/// Returns a spec that cleans, trains and packs, at a size that runs quickly.
pub fn whole_job(corpus: &str, output: &str) -> Value {
    json!({
        "corpus": corpus,
        "output": output,
        "clean": {},
        "train": {"vocab_size": 800, "holdout": 0.1},
        "pack": {"sequence_length": 128},
    })
}

/// Returns a tokenizer that only the library can run.
pub fn slow_wordpiece() -> Value {
    let mut file = wordpiece();
    file["pre_tokenizer"] = json!({"type": "Whitespace"});
    file
}

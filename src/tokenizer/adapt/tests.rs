//! Extending, pruning and transfer, for both kinds of base.

use itertools::Itertools;
use serde_json::{Map, Value, json};
use tokenizers::Model;

use super::{Base, transfer_sources};
use crate::tokenizer::tests::{REAL_TEXT, library, train, trainer};
use crate::tokenizer::training::merge_runs;
use crate::tokenizer::*;

const FOREIGN: &str = "ภาษาไทย ภาษาไทย ภาษา 2024 2024 2024\n";

/// Returns a file shaped like RoBERTa's, with a special token after the model's vocabulary.
fn byte_level() -> Value {
    let mut file = train(&trainer(PreTokenizer::Gpt2, 700), &[REAL_TEXT[0]]);
    let mut last = file["added_tokens"][0].clone();
    last["id"] = 700.into();
    last["content"] = "</s>".into();
    file["added_tokens"].as_array_mut().unwrap().push(last);
    file["post_processor"] = json!({
        "type": "RobertaProcessing", "sep": ["</s>", 700], "cls": ["<|pad|>", 1],
        "trim_offsets": true, "add_prefix_space": false,
    });
    file
}

/// Returns a file shaped like Llama 2's.
pub fn sentencepiece() -> Value {
    let merges = [
        ["▁", "t"],
        ["h", "e"],
        ["t", "h"],
        ["▁t", "he"],
        ["▁", "th"],
        ["▁t", "h"],
        ["▁th", "e"],
        ["i", "n"],
        ["▁", "▁"],
    ];
    let bytes = (0..=255).map(|byte| format!("<0x{byte:02X}>"));
    let tokens = ["<unk>", "<s>", "▁"]
        .map(String::from)
        .into_iter()
        .chain(bytes)
        .chain(('!'..='~').map(String::from));
    let vocab: Map<_, _> = tokens
        .chain(merges.map(|merge| merge.concat()))
        .unique()
        .zip((0..).map(Value::from))
        .collect();
    let special = |id: u32, content: &str| {
        json!({
            "id": id, "content": content, "single_word": false, "lstrip": false, "rstrip": false,
            "normalized": false, "special": true,
        })
    };
    let piece = |id: &str, kind: &str| json!({kind: {"id": id, "type_id": 0}});
    json!({
        "version": "1.0", "added_tokens": [special(0, "<unk>"), special(1, "<s>")],
        "normalizer": {"type": "Sequence", "normalizers": [
            {"type": "Prepend", "prepend": "▁"},
            {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
        ]},
        "pre_tokenizer": null,
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [piece("<s>", "SpecialToken"), piece("A", "Sequence")],
            "pair": [piece("A", "Sequence"), piece("B", "Sequence")],
            "special_tokens": {"<s>": {"id": "<s>", "ids": [1], "tokens": ["<s>"]}},
        },
        "decoder": {"type": "Sequence", "decoders": [
            {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
            {"type": "ByteFallback"},
            {"type": "Fuse"},
            {"type": "Strip", "content": " ", "start": 1, "stop": 0},
        ]},
        "model": {
            "type": "BPE", "unk_token": "<unk>", "fuse_unk": true, "byte_fallback": true,
            "vocab": vocab, "merges": merges,
        },
    })
}

fn adapt(file: &Value, texts: &[&str], vocab_size: usize) -> Value {
    let base = Base::open(file.to_string().into()).unwrap();
    let mut counter = Counter::default();
    let mut run = Vec::new();
    for text in texts {
        base.pre_tokens()(text, &mut |text, spans| {
            counter.add(text, spans);
            Ok(())
        })
        .unwrap();
    }
    counter.write_run(&mut run).unwrap();
    let mut counts = Counts::default();
    merge_runs(vec![&run[..]], |word, count| counts.push(word, count)).unwrap();
    let adapted =
        base.adapt(&trainer(PreTokenizer::Gpt2, 0).0, counts, vocab_size, &|_| {}).unwrap();
    assert_eq!(adapted.vocab_size, vocab_size);
    serde_json::from_slice(&adapted.json).unwrap()
}

fn assert_sound(file: &Value) {
    let tokenizer = library(file);
    for (token, id) in
        tokenizer.get_vocab(false).into_iter().filter(|(token, _)| !token.starts_with('<'))
    {
        assert_eq!(
            tokenizer
                .get_model()
                .tokenize(&token)
                .unwrap()
                .iter()
                .map(|found| found.id)
                .collect_vec(),
            [id],
            "{token}"
        );
    }
    for text in [REAL_TEXT[1], FOREIGN, "😀\0 é"] {
        assert_eq!(
            tokenizer.decode(tokenizer.encode(text, true).unwrap().get_ids(), true).unwrap(),
            text
        );
    }
}

#[test]
fn extending_keeps_old_ids_and_pruning_keeps_every_text() {
    for (file, least) in [(byte_level(), 259), (sentencepiece(), 259)] {
        let old = library(&file);
        let texts = [REAL_TEXT[1], &FOREIGN.repeat(50)];
        let extended = adapt(&file, &texts, old.get_vocab_size(true) + 300);
        let new = library(&extended);
        assert!(old.get_vocab(true).iter().all(|(token, id)| new.token_to_id(token) == Some(*id)));
        for text in texts {
            assert!(
                3 * new.encode(text, false).unwrap().len()
                    < 2 * old.encode(text, false).unwrap().len()
            );
        }
        assert_sound(&extended);
        assert_eq!(
            new.encode("2024", false).unwrap().len() > 4,
            file["model"]["byte_fallback"] == true
        );
        [least, least + 200].iter().for_each(|size| assert_sound(&adapt(&extended, &texts, *size)));
    }
}

#[test]
fn a_pruned_leaf_leaves_its_count_to_its_parts() {
    let file = train(&trainer(PreTokenizer::Gpt2, 1000), &["abc", "abc", "abc", "xy", "pq"]);
    let merges = |size| {
        adapt(&file, &["abc", "abc", "ab", "ab", "xy", "xy", "xy", "pq"], size)["model"]["merges"]
            .take()
    };
    assert_eq!(merges(261), json!([["a", "b"], ["ab", "c"], ["x", "y"]]));
    assert_eq!(merges(259), json!([["a", "b"]]));
}

#[test]
fn a_new_token_comes_from_the_old_pieces_that_spell_it() {
    let wordpiece =
        (Trainer { algorithm: Algorithm::Wordpiece, ..trainer(PreTokenizer::Gpt4, 0).0 }, 800);
    let files = [
        byte_level(),
        adapt(&sentencepiece(), &[FOREIGN], 372),
        train(&wordpiece, &[REAL_TEXT[1], FOREIGN]),
    ];
    let tokenizers = files.map(|file| Tokenizer::load(file.to_string().into()).unwrap());
    let roles = ["<|endoftext|>", "<s>", "<|endoftext|>"]
        .map(|eos| Roles { eos_token: Some(eos.into()), ..Roles::default() });
    for (new, old) in (0..3).cartesian_product(0..3) {
        let sources =
            transfer_sources((&tokenizers[new], &roles[new]), (&tokenizers[old], &roles[old]))
                .unwrap();
        for (id, token) in tokenizers[new].vocabulary().unwrap().plain() {
            let pieces = sources[id as usize]
                .iter()
                .flat_map(|id| &tokenizers[old].vocabulary().unwrap().get(*id).unwrap().bytes);
            assert!(
                pieces.eq(&token.bytes) && (new != old || sources[id as usize] == [id]),
                "{new} {old} {}",
                token.spelling
            );
        }
        let [new_eos, old_eos] = [new, old].map(|at| {
            tokenizers[at].token_id(roles[at].eos_token.as_ref().unwrap()).unwrap().unwrap()
        });
        assert_eq!(sources[new_eos as usize], [old_eos]);
    }
}

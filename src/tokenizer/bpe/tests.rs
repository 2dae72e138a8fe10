//! Tests the trainer and the encoder against the `tokenizers` crate.

use proptest::prelude::*;
use serde_json::{Value, json};
use tokenizers::models::TrainerWrapper;
use tokenizers::models::bpe::{BPE, BpeTrainer};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

use crate::testing::{seeded, tricky_text};
use crate::tokenizer::tests::*;
use crate::tokenizer::*;

fn assert_trains_as_the_library(trainer: &Settings, texts: &[impl AsRef<str>]) {
    let ours = train(trainer, texts);
    let mut theirs = tokenizers::Tokenizer::new(BPE::default());
    theirs.with_pre_tokenizer(library(&ours).get_pre_tokenizer().cloned());
    let mut their_trainer: TrainerWrapper = BpeTrainer::builder()
        .show_progress(false)
        .vocab_size(trainer.1)
        .initial_alphabet(ByteLevel::alphabet().into_iter().collect())
        .special_tokens(
            trainer
                .0
                .special_tokens
                .iter()
                .map(|token| tokenizers::AddedToken::from(token, true))
                .collect(),
        )
        .min_frequency(trainer.0.min_frequency)
        // The library's limit is exclusive.
        .max_token_length(trainer.0.max_token_bytes.checked_add(1))
        .build()
        .into();
    theirs
        .train(
            &mut their_trainer,
            texts.iter().map(|text| text.as_ref()).collect::<Vec<_>>().into_iter(),
        )
        .unwrap();
    let theirs = serde_json::to_value(&theirs).unwrap();
    assert_eq!(ours["model"]["merges"], theirs["model"]["merges"]);
    assert_eq!(ours["model"]["vocab"], theirs["model"]["vocab"]);
    assert_eq!(ours["added_tokens"], theirs["added_tokens"]);
}

#[test]
fn real_text_trains_and_encodes_as_in_the_library() {
    let paragraphs: Vec<_> = REAL_TEXT.iter().flat_map(|text| text.split("\n\n")).collect();
    for pre_tokenizer in pre_tokenizers() {
        // Under `identity`, the source that lists the special tokens would come to spell them.
        let trainer = with_unused_special(trainer(pre_tokenizer, 3000));
        assert_trains_as_the_library(&trainer, &paragraphs);
        assert!(assert_encodes_as_the_library(&train(&trainer, &paragraphs), &REAL_TEXT));
    }
}

#[test]
fn identity_caps_tokens_at_128_bytes() {
    let texts = ["ab".repeat(700), "a".repeat(129), "x".repeat(3) + &"ab".repeat(63)];
    let trainer = trainer(PreTokenizer::Identity, 1000);
    assert_trains_as_the_library(&trainer, &texts);
    let file = train(&trainer, &texts);
    assert_eq!(
        file["model"]["vocab"].as_object().unwrap().keys().map(|token| token.chars().count()).max(),
        Some(128)
    );
}

#[test]
fn a_pair_seen_more_often_than_32_bits_can_count_is_merged_first() {
    let mut counts = Counts::default();
    for (pre_token, count) in
        [("ab", 1000), ("cd", 1 << 31), ("ef", (1 << 32) + 5), ("xgh", 1 << 32), ("ygh", 1 << 32)]
    {
        counts.push(pre_token.as_bytes(), count);
    }
    let merges = &file(&trainer(PreTokenizer::Gpt4, 1000), counts)["model"]["merges"];
    assert_eq!(
        *merges,
        json!([["g", "h"], ["e", "f"], ["x", "gh"], ["y", "gh"], ["c", "d"], ["a", "b"]])
    );
}

#[test]
fn no_merge_spells_a_special_token() {
    let file = train(&trainer(PreTokenizer::Identity, 1000), &["<|pad|>"; 5]);
    let tokenizer = Tokenizer::load(file.to_string().into()).unwrap();
    let ids = encode(&tokenizer, "<|pad|>", EncodeOptions::default());
    assert_eq!((ids.len(), tokenizer.decode(&ids).unwrap().as_str()), (2, "<|pad|>"));
}

#[test]
fn a_million_of_one_letter_gets_the_right_ids() {
    let file = train(&trainer(PreTokenizer::Gpt4, 300), &["a".repeat(64)]);
    let tokenizer = Tokenizer::load(file.to_string().into()).unwrap();
    let id = |length: usize| tokenizer.token_id(&"a".repeat(length)).unwrap().unwrap();
    let expected = [vec![id(64); 15_625], vec![id(2), id(1)]].concat();
    assert!(encode(&tokenizer, &"a".repeat(1_000_003), EncodeOptions::default()) == expected);
}

#[test]
fn a_contraction_after_a_tab_is_encoded_as_in_the_library() {
    let texts = ["\n\t'sequential", "sequential 's \n\t'", "'sequential\n\t"];
    for pre_tokenizer in pre_tokenizers() {
        assert!(assert_encodes_as_the_library(
            &train(&trainer(pre_tokenizer, 400), &texts),
            &texts
        ));
    }
}

#[test]
fn more_pre_tokens_than_the_cache_holds_keep_their_ids() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = || {
        " ".to_owned()
            + &(0..random.usize(1..24)).map(|_| random.char('a'..='f')).collect::<String>()
    };
    let text: String = (0..50_000).map(|_| word()).collect();
    assert!(assert_encodes_as_the_library(
        &train(&trainer(PreTokenizer::Gpt2, 600), &[&text[..20_000]]),
        &[text]
    ));
}

#[test]
fn parts_of_every_length_in_a_pre_token_of_many_batches_keep_their_ids() {
    let mut random = fastrand::Rng::with_seed(2);
    let words: Vec<String> =
        (0..400).map(|index| (0..index % 80).map(|_| random.char('a'..='c')).collect()).collect();
    // No merge has a dash, so the text falls apart at each.
    let file = train(&trainer(PreTokenizer::Identity, 600), &words);
    assert!(assert_encodes_as_the_library(&file, &[words.join("-"), words.concat()]));
}

type Variation = fn(&mut Value);

/// Returns changes that make our file look like other people's, each with whether the fast path
/// still serves it.
fn variations() -> Vec<(Variation, bool)> {
    fn byte_level(add_prefix_space: bool) -> Value {
        json!({"type": "ByteLevel", "add_prefix_space": add_prefix_space, "trim_offsets": true})
    }
    fn add_token(file: &mut Value, content: &str, lstrip: bool) {
        let token = json!({
            "id": 0, "content": content, "single_word": false, "lstrip": lstrip, "rstrip": false,
            "normalized": true, "special": false,
        });
        file["added_tokens"].as_array_mut().unwrap().push(token);
    }
    fn merges(file: &mut Value) -> &mut Vec<Value> {
        file["model"]["merges"].as_array_mut().unwrap()
    }
    fn drop_nul(file: &mut Value) {
        file["model"]["vocab"].as_object_mut().unwrap().retain(|token, _| !token.contains('Ā'));
        merges(file).retain(|pair| !pair.to_string().contains('Ā'));
    }
    vec![
        (|_| {}, true),
        (
            |file| {
                merges(file).iter_mut().for_each(|pair| {
                    *pair = format!("{} {}", pair[0].as_str().unwrap(), pair[1].as_str().unwrap())
                        .into()
                })
            },
            true,
        ),
        (|file| merges(file).reverse(), true),
        (|file| file["pre_tokenizer"] = byte_level(false), true),
        (|file| file["pre_tokenizer"] = byte_level(true), true),
        (
            |file| {
                let digits = json!({"type": "Digits", "individual_digits": true});
                file["pre_tokenizer"] =
                    json!({"type": "Sequence", "pretokenizers": [digits, byte_level(false)]});
            },
            true,
        ),
        (|file| file["normalizer"] = json!({"type": "NFC"}), true),
        (|file| file["normalizer"] = json!({"type": "Lowercase"}), true),
        (
            |file| {
                [("  ", false), ("the", true), ("é!", false)]
                    .into_iter()
                    .for_each(|(token, lstrip)| add_token(file, token, lstrip))
            },
            true,
        ),
        (|file| file["model"]["vocab"]["wide"] = 70_000.into(), true),
        (
            |file| {
                merges(file).truncate(10);
                file["model"]["ignore_merges"] = true.into()
            },
            true,
        ),
        (drop_nul, true),
        (
            |file| {
                drop_nul(file);
                file["model"]["unk_token"] = "<|pad|>".into()
            },
            false,
        ),
    ]
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn training_matches_the_library(
        texts in prop::collection::vec(prop_oneof![tricky_text(60), "[ab ]{0,80}"], 1..8),
        pre_tokenizer in prop::sample::select(pre_tokenizers()),
        vocab_size in 257..600usize,
        min_frequency in 0..4u64,
    ) {
        let mut trainer = with_unused_special(trainer(pre_tokenizer, vocab_size));
        trainer.0.min_frequency = min_frequency;
        assert_trains_as_the_library(&trainer, &texts);
    }
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn encoding_matches_the_library(
        texts in prop::collection::vec(
            prop_oneof![3 => tricky_text(100), 1 => "[ab]{0,200}"],
            4..10,
        ),
        pre_tokenizer in prop::sample::select(pre_tokenizers()),
    ) {
        let trained = train(&trainer(pre_tokenizer, 500), &texts[2..]);
        for (index, (vary, fast)) in variations().into_iter().enumerate() {
            let mut file = trained.clone();
            vary(&mut file);
            let was_fast = assert_encodes_as_the_library(&file, &texts);
            prop_assert_eq!(was_fast, fast, "variation {}", index);
        }
    }
}

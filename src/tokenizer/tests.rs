//! Tests what holds for every algorithm, and has the helpers that compare one with the `tokenizers`
//! crate.

use proptest::prelude::*;
use serde_json::{Value, json};
use tokenizers::{Normalizer as _, OffsetReferential, OffsetType, PreTokenizer as _};

use super::training::{max_thinning, merge_runs};
use super::*;
use crate::testing::{seeded, tricky_text};

pub const REAL_TEXT: [&str; 3] =
    [include_str!("../../LICENSE"), include_str!("bpe/pairs.rs"), include_str!("../testing.rs")];

/// Pairs a trainer with a vocabulary size.
pub type Settings = (Trainer, usize);

pub fn trainer(pre_tokenizer: PreTokenizer, vocab_size: usize) -> Settings {
    let max_token_bytes =
        if pre_tokenizer == PreTokenizer::Identity { 128 } else { MAX_PRE_TOKEN_BYTES };
    let special_tokens = vec!["<|endoftext|>".into(), "<|pad|>".into()];
    let trainer = Trainer {
        algorithm: Algorithm::default(),
        pre_tokenizer,
        normalizer: None,
        special_tokens,
        min_frequency: 0,
        max_token_bytes,
    };
    (trainer, vocab_size)
}

pub fn with_unused_special((trainer, vocab_size): Settings) -> Settings {
    (Trainer { special_tokens: vec!["<|unused|>".into()], ..trainer }, vocab_size)
}

/// Counts each text as a run of its own, as tasks do.
pub fn count(trainer: &Trainer, texts: &[impl AsRef<str>]) -> Counts {
    let mut split = trainer.pre_tokens().unwrap();
    let mut counts = Counts::default();
    let run = |text: &str| {
        let mut counter = Counter::default();
        let mut run = Vec::new();
        split(text, &mut |text, spans| {
            counter.add(text, spans);
            Ok(())
        })
        .unwrap();
        counter.write_run(&mut run).unwrap();
        std::io::Cursor::new(run)
    };
    merge_runs(texts.iter().map(AsRef::as_ref).map(run).collect(), |word, n| counts.push(word, n))
        .unwrap();
    counts
}

pub fn train(settings: &Settings, texts: &[impl AsRef<str>]) -> Value {
    file(settings, count(&settings.0, texts))
}

pub fn file((trainer, vocab_size): &Settings, counts: Counts) -> Value {
    files(trainer, counts, &[*vocab_size]).remove(0).1
}

fn files(trainer: &Trainer, counts: Counts, sizes: &[usize]) -> Vec<(usize, Value)> {
    let mut files = Vec::new();
    let keep = |size, trained: Trained| {
        files.push((size, serde_json::from_slice(&trained.json)?));
        Ok(())
    };
    trainer.train(counts, sizes, &|_| {}, keep).unwrap();
    files
}

pub fn library(file: &Value) -> tokenizers::Tokenizer {
    tokenizers::Tokenizer::from_bytes(file.to_string()).unwrap()
}

pub fn encode(tokenizer: &Tokenizer, text: &str, options: EncodeOptions) -> Vec<u32> {
    let mut ids = Ids::new(tokenizer.id_type());
    tokenizer.encoder(0).unwrap().encode(text, options, &mut ids).unwrap();
    ids.to_vec()
}

/// Returns whether our own encoder served the file.
pub fn assert_encodes_as_the_library(file: &Value, texts: &[impl AsRef<str>]) -> bool {
    let ours = Tokenizer::load(file.to_string().into()).unwrap();
    let mut theirs = library(file);
    // The second round finds the cache warm.
    for allow_special in [false, true] {
        theirs.set_encode_special_tokens(!allow_special);
        for text in texts.iter().map(AsRef::as_ref) {
            let ids =
                encode(&ours, text, EncodeOptions { allow_special, ..EncodeOptions::default() });
            assert!(
                ids == theirs.encode_fast(text, false).unwrap().get_ids(),
                "{:?}",
                crate::error::excerpt(text, 300)
            );
            let options = EncodeOptions { allow_special, ..EncodeOptions::default() };
            let round_trips =
                ours.encoder(0).unwrap().round_trip(text, options, &mut Ids::new(ours.id_type()));
            assert_eq!(round_trips.unwrap(), ours.decode(&ids).unwrap() == text, "{text:.300?}");
        }
    }
    ours.encoder_kind().0 == EncoderKind::Fast
}

pub fn pre_tokenizers() -> Vec<PreTokenizer> {
    use PreTokenizer::*;
    vec![Gpt2, Gpt4, O200k, Punct, Identity, Regex(r"\p{L}+|\d".into())]
}

fn bert(normalizer: Option<Normalizer>) -> Trainer {
    let special_tokens = BERT_TOKENS.map(|(_, token)| token.into()).into();
    Trainer {
        algorithm: Algorithm::Wordpiece,
        normalizer,
        special_tokens,
        ..trainer(PreTokenizer::Bert, 0).0
    }
}

#[test]
fn each_size_of_a_shared_run_is_what_it_is_alone() {
    let chinese: String = ('一'..).take(300).collect();
    let texts = [REAL_TEXT[0], &chinese];
    let byte_level = [Algorithm::Bpe, Algorithm::Unigram, Algorithm::Wordpiece]
        .map(|algorithm| Trainer { algorithm, ..trainer(PreTokenizer::Gpt4, 0).0 });
    for trainer in byte_level.into_iter().chain([bert(None)]) {
        let shared = files(&trainer, count(&trainer, &texts), &[900, 520, 1000, 50_000]);
        assert_eq!(shared.len(), 4);
        for (size, file) in shared {
            let found = library(&file).get_vocab_size(true);
            assert!(found == size || (1000..size).contains(&found), "{found} of {size}");
            assert!(
                file == train(&(trainer.clone(), size), &texts),
                "{:?} {size}",
                trainer.algorithm
            );
        }
    }
}

#[test]
fn unigram_does_not_depend_on_the_threads_and_takes_long_words() {
    let (trainer, size) = trainer(PreTokenizer::Identity, 700);
    let settings =
        (Trainer { algorithm: Algorithm::Unigram, max_token_bytes: 12, ..trainer }, size);
    let lines: Vec<_> = REAL_TEXT[1].lines().chain([REAL_TEXT[0]]).collect();
    let [one, three] = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| train(&settings, &lines))
    });
    assert!(one == three);
    let tokenizer = Tokenizer::load(one.to_string().into()).unwrap();
    assert_eq!(
        tokenizer.vocabulary().unwrap().plain().map(|(_, token)| token.bytes.len()).max(),
        Some(12)
    );
    assert!(
        encode(&tokenizer, REAL_TEXT[0], EncodeOptions::default()).len() < REAL_TEXT[0].len() / 2
    );
}

#[test]
fn thinning_keeps_the_expected_count() {
    let kept = (0..40_000u32).filter(|word| max_thinning(&word.to_le_bytes(), 3) >= 16).count();
    assert!((kept * 16).abs_diff(120_000) < 4000, "{kept}");
    assert!((0..1000u32).all(|word| max_thinning(&word.to_le_bytes(), 16) >= 16));
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn unigram_and_wordpiece_lose_no_byte_and_encode_as_in_the_library(
        mut texts in prop::collection::vec(
            prop_oneof![3 => tricky_text(100), 1 => "[ab#＃]{0,30}"],
            4..10,
        ),
        pre_tokenizer in prop::sample::select(pre_tokenizers()),
        algorithm in prop::sample::select(vec![Algorithm::Unigram, Algorithm::Wordpiece]),
        normalizer in prop::sample::select(
            vec![None, None, Some(Normalizer::Nfkc), Some(Normalizer::Lowercase)],
        ),
    ) {
        texts.push("x".repeat(600));
        let (trainer, size) = with_unused_special(trainer(pre_tokenizer, 700));
        let trainer = Trainer { algorithm, normalizer, max_token_bytes: 32, ..trainer };
        let file = train(&(trainer, size), &texts[2..]);
        prop_assert!(assert_encodes_as_the_library(&file, &texts));
        let ours = Tokenizer::load(file.to_string().into()).unwrap();
        let theirs = library(&file);
        for text in &texts {
            let mut ids = Ids::new(ours.id_type());
            let options = EncodeOptions::default();
            let round_trips = ours.encoder(0).unwrap().round_trip(text, options, &mut ids).unwrap();
            prop_assert_eq!(round_trips, theirs.decode(&ids.to_vec(), false).unwrap() == *text);
            prop_assert!(round_trips || normalizer.is_some());
        }
    }

    #[test]
    fn berts_words_are_the_librarys(
        text in tricky_text(200),
        normalizer in prop::sample::select(
            vec![None, Some(Normalizer::Uncased), Some(Normalizer::Nfkc)],
        ),
    ) {
        let trainer = bert(normalizer);
        let mut ours = Vec::new();
        trainer.pre_tokens().unwrap()(&text, &mut |text, spans| {
            ours.extend(spans.iter().map(|span| text[span.range()].to_owned()));
            Ok(())
        }).unwrap();
        let library = library(&train(&(trainer, 400), &[&text]));
        let mut theirs = tokenizers::PreTokenizedString::from(&*text);
        theirs.normalize(|text| library.get_normalizer().unwrap().normalize(text)).unwrap();
        library.get_pre_tokenizer().unwrap().pre_tokenize(&mut theirs).unwrap();
        let words = theirs.get_splits(OffsetReferential::Normalized, OffsetType::None);
        prop_assert_eq!(ours, words.iter().map(|word| word.0).collect::<Vec<_>>());
    }
}

fn small_file(model: Value, changes: Value) -> Value {
    let mut file = train(&trainer(PreTokenizer::Gpt2, 300), &REAL_TEXT[..1]);
    if !model.is_null() {
        file["model"] = model;
    }
    file.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    file
}

fn load(file: &Value) -> Tokenizer {
    Tokenizer::load(file.to_string().into()).unwrap()
}

#[test]
fn an_imported_unigram_lists_its_special_tokens_as_they_are_spelled() {
    let pieces = ["<|endoftext|>", "<|pad|>", "a"];
    let model = json!({"type": "Unigram", "unk_id": 1, "vocab": pieces.map(|piece| (piece, -1.0))});
    // The bug that this guards against depended on hash order, so one try may miss it.
    for _ in 0..10 {
        let tokenizer = load(&small_file(model.clone(), json!({"pre_tokenizer": null})));
        let tokens = tokenizer.vocabulary().unwrap().iter();
        assert!(tokens.map(|(_, token)| &token.spelling).eq(pieces));
    }
}

#[test]
fn an_added_token_is_found_in_its_normal_form_and_a_sequence_of_normalizers_stays_fast() {
    let added = json!([{
        "id": 300, "content": "COVID", "single_word": false, "lstrip": false, "rstrip": false,
        "normalized": true, "special": false,
    }]);
    for steps in [json!([{"type": "Lowercase"}]), json!([])] {
        let normalizer = json!({"type": "Sequence", "normalizers": steps});
        let file =
            small_file(Value::Null, json!({"normalizer": normalizer, "added_tokens": added}));
        assert_encodes_as_the_library(&file, &["a covid b", "a COVID b"]);
        assert!(load(&file).streams(EncodeOptions::default()));
    }
}

#[test]
fn the_spelling_of_a_fallback_byte_is_text() {
    let vocab: serde_json::Map<_, _> =
        ["<|endoftext|>", "<|pad|>", "<0x41>", "<", "0", "x", "4", "1", ">"]
            .into_iter()
            .zip(0..)
            .map(|(token, id)| (token.into(), json!(id)))
            .collect();
    let model = json!({"type": "BPE", "byte_fallback": true, "vocab": vocab, "merges": []});
    let tokenizer = load(&small_file(model, json!({"pre_tokenizer": null, "decoder": null})));
    for segmentation in [Segmentation::LongestPrefix, Segmentation::FewestTokens] {
        let options = EncodeOptions { segmentation, ..EncodeOptions::default() };
        assert_eq!(encode(&tokenizer, "<0x41>A", options), [3, 4, 5, 6, 7, 8, 2]);
    }
}

#[test]
fn a_costly_regex_is_stopped_on_normalized_text_and_in_a_decoder() {
    let costly = json!({"Regex": "(a+)+b"});
    let split = json!({"type": "Split", "pattern": costly, "behavior": "Removed", "invert": false});
    let replace = json!({"type": "Replace", "pattern": costly, "content": ""});
    let decoder = json!({"type": "Sequence", "decoders": [{"type": "Fuse"}, replace]});
    let tokenizer = load(&small_file(
        Value::Null,
        json!({"normalizer": {"type": "Lowercase"}, "pre_tokenizer": split, "decoder": decoder}),
    ));
    let id = |token| tokenizer.token_id(token).unwrap().unwrap();
    let decoded = tokenizer.decode(&[vec![id("a"); 60], vec![id("!"), id("b")]].concat());
    let checked = tokenizer.check_regex_cost(&format!("{}!B", "A".repeat(60)));
    for error in [decoded.unwrap_err(), checked.unwrap_err()] {
        assert!(error.detail.contains("regex"), "{error}");
    }
}

#[test]
fn tokens_that_share_an_id_are_refused() {
    let mut file = small_file(Value::Null, json!({}));
    file["model"]["vocab"]["duplicate"] = json!(299);
    let imported =
        TokenizerFiles::import(file.to_string().into(), Roles::default(), &[], &mut Vec::new());
    assert!(imported.is_err_and(|error| error.detail.contains("id 299")));
}

//! What holds for every algorithm, and the helpers for testing one against the `tokenizers` crate.

use proptest::prelude::*;
use serde_json::Value;
use tokenizers::{Normalizer as _, OffsetReferential, OffsetType, PreTokenizer as _};

use super::*;
use crate::testing::{seeded, tricky_text};

pub const REAL_TEXT: [&str; 3] =
    [include_str!("../../LICENSE"), include_str!("bpe/pairs.rs"), include_str!("../testing.rs")];

/// A trainer and a vocabulary size.
pub type Settings = (Trainer, usize);

pub fn trainer(pre_tokenizer: PreTokenizer, vocab_size: usize) -> Settings {
    let longest_token =
        if pre_tokenizer == PreTokenizer::Identity { 128 } else { LONGEST_PRE_TOKEN };
    let special_tokens = vec!["<|endoftext|>".into(), "<|pad|>".into()];
    let (algorithm, normalizer, min_frequency) = Default::default();
    (
        Trainer {
            algorithm,
            pre_tokenizer,
            normalizer,
            special_tokens,
            min_frequency,
            longest_token,
        },
        vocab_size,
    )
}

pub fn with_unused_special((trainer, vocab_size): Settings) -> Settings {
    (Trainer { special_tokens: vec!["<|unused|>".into()], ..trainer }, vocab_size)
}

/// Counts each text as a run of its own, as tasks do.
pub fn count(trainer: &Trainer, texts: &[impl AsRef<str>]) -> Counts {
    let (mut split, mut counts) = (trainer.pre_tokens().unwrap(), Counts::default());
    let run = |text: &str| {
        let (mut counter, mut run) = (Counter::default(), Vec::new());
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
    let (ours, mut theirs) = (Tokenizer::load(file.to_string().into()).unwrap(), library(file));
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
        }
    }
    ours.is_fast()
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
    let settings = (Trainer { algorithm: Algorithm::Unigram, longest_token: 12, ..trainer }, size);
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
    let kept = (0..40_000u32).filter(|word| most_thinning(&word.to_le_bytes(), 3) >= 16).count();
    assert!((kept * 16).abs_diff(120_000) < 4000, "{kept}");
    assert!((0..1000u32).all(|word| most_thinning(&word.to_le_bytes(), 16) >= 16));
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn unigram_and_wordpiece_lose_no_byte_and_encode_as_in_the_library(
        mut texts in prop::collection::vec(prop_oneof![3 => tricky_text(100), 1 => "[ab#＃]{0,30}"], 4..10),
        pre_tokenizer in prop::sample::select(pre_tokenizers()),
        algorithm in prop::sample::select(vec![Algorithm::Unigram, Algorithm::Wordpiece]),
        normalizer in prop::sample::select(vec![None, None, Some(Normalizer::Nfkc), Some(Normalizer::Lowercase)]),
    ) {
        texts.push("x".repeat(600));
        let (trainer, size) = with_unused_special(trainer(pre_tokenizer, 700));
        let file = train(&(Trainer { algorithm, normalizer, longest_token: 32, ..trainer }, size), &texts[2..]);
        prop_assert!(assert_encodes_as_the_library(&file, &texts));
        let (ours, theirs) = (Tokenizer::load(file.to_string().into()).unwrap(), library(&file));
        for text in &texts {
            let mut ids = Ids::new(ours.id_type());
            let round_trips = ours.encoder(0).unwrap().round_trip(text, EncodeOptions::default(), &mut ids).unwrap();
            prop_assert_eq!(round_trips, theirs.decode(&ids.to_vec(), false).unwrap() == *text);
            prop_assert!(round_trips || normalizer.is_some());
        }
    }

    #[test]
    fn berts_words_are_the_librarys(text in tricky_text(200), normalizer in prop::sample::select(vec![None, Some(Normalizer::Uncased), Some(Normalizer::Nfkc)])) {
        let (trainer, mut ours) = (bert(normalizer), Vec::new());
        trainer.pre_tokens().unwrap()(&text, &mut |text, spans| {
            ours.extend(spans.iter().map(|span| text[span.range()].to_owned()));
            Ok(())
        }).unwrap();
        let (library, mut theirs) = (library(&train(&(trainer, 400), &[&text])), tokenizers::PreTokenizedString::from(&*text));
        theirs.normalize(|text| library.get_normalizer().unwrap().normalize(text)).unwrap();
        library.get_pre_tokenizer().unwrap().pre_tokenize(&mut theirs).unwrap();
        prop_assert_eq!(ours, theirs.get_splits(OffsetReferential::Normalized, OffsetType::None).iter().map(|word| word.0).collect::<Vec<_>>());
    }
}

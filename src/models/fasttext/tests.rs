//! `tests/python/test_models.py` compares the reader with the `fasttext` package.

use proptest::prelude::*;
use proptest::sample::Index;

use super::training::{Examples, Trained};
use super::*;
use crate::testing::{seeded, tricky_text};

fn trained(word_ngrams: usize) -> Trained {
    let mut examples = Examples::default();
    for _ in 0..20 {
        examples.add("dog bites man", true);
        examples.add("man bites dog __label__x", false);
    }
    examples.train(word_ngrams, 5, 0, || {})
}

fn open(bytes: &[u8]) -> Result<FastText> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    FastText::open(file.path())
}

#[test]
fn bigrams_tell_word_order_and_the_file_gives_the_trainers_probabilities() {
    let trained = trained(2);
    assert!(
        trained.probability("dog bites man") > 0.9 && trained.probability("man bites dog") < 0.1
    );
    let model = open(&trained.to_bytes()).unwrap();
    assert_eq!(model.labels(), training::LABELS);
    proptest!(seeded(100), |(text in tricky_text(20))| {
        let text = format!("dog bites {text} man");
        let read = model.probabilities(&text, &mut Scratch::default())[0];
        prop_assert!((read - trained.probability(&text)).abs() < 1e-4);
    });
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_damaged_file_is_refused_or_predicts(
        edits in prop::collection::vec((any::<Index>(), 0..5u8), 1..4),
        missing in prop::option::weighted(0.1, 1..50usize),
    ) {
        let mut bytes = trained(1).to_bytes();
        edits.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        bytes.truncate(bytes.len() - missing.unwrap_or(0));
        if let Ok(model) = open(&bytes) {
            let probabilities = model.probabilities("a dog é", &mut Scratch::default());
            prop_assert_eq!(probabilities.len(), model.labels().len());
        }
    }
}

use itertools::Itertools;
use proptest::prelude::*;
use serde_json::Value;

use super::{Merged, train};
use crate::testing::{seeded, tricky_text};
use crate::tokenizer::tests::{REAL_TEXT, assert_encodes_as_the_library, count, trainer};
use crate::tokenizer::{PreTokenizer, Trainer};

fn superbpe(
    words: PreTokenizer,
    texts: &[impl AsRef<str>],
    sizes: [usize; 2],
) -> (Trainer, Merged) {
    let (first, _) = trainer(words, 0);
    let second = first.for_superwords().unwrap();
    let subwords = train(&first, count(&first, texts), sizes[0], &|_| {}).unwrap();
    let merged = subwords.with_superwords(&second, count(&second, texts), 3, sizes[1], &|_| {});
    (second, merged.unwrap())
}

fn file((trainer, merged): &(Trainer, Merged)) -> Value {
    let mut file = Value::Null;
    let keep = |_, trained: crate::tokenizer::Trained| {
        file = serde_json::from_slice(&trained.json)?;
        Ok(())
    };
    trainer.save_sizes(merged, &[merged.symbols.len()], keep).unwrap();
    file
}

#[test]
fn tokens_cross_spaces_only_after_the_transition_and_within_the_guards() {
    let numbers = "in 12345 of the 12345 ".repeat(200);
    let (_, merged) = superbpe(PreTokenizer::Gpt4, &[REAL_TEXT[0], &numbers], [500, 900]);
    let texts = merged.symbols.iter().map(|bytes| String::from_utf8_lossy(bytes)).collect_vec();
    let words = |text: &str| text.split_whitespace().count();
    assert_eq!(texts[..500].iter().map(|text| words(text)).max(), Some(1));
    assert_eq!(texts[500..].iter().map(|text| words(text)).max(), Some(3));
    assert!(texts.len() == 900 && merged.symbols.iter().all_unique());
    for text in texts.iter().filter(|text| text.contains(|c: char| c.is_ascii_digit())) {
        assert!(text.len() <= 3 && text.parse::<u32>().is_ok(), "{text:?}");
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn encoding_in_two_phases_gives_the_librarys_ids(
        texts in prop::collection::vec(tricky_text(300), 4),
        words in prop::sample::select(&[PreTokenizer::Gpt2, PreTokenizer::Gpt4, PreTokenizer::O200k]),
        transition in 256..420_usize,
    ) {
        let training = [&texts[0], &texts[1], &REAL_TEXT[0][..3000]];
        let file = file(&superbpe(words, &training, [transition, 700]));
        let long = "the of the ".repeat(2000);
        let all = texts.iter().map(String::as_str).chain([REAL_TEXT[0], &long, "a<|pad|> b"]);
        prop_assert!(assert_encodes_as_the_library(&file, &all.collect_vec()));
    }
}

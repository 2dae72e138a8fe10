use proptest::prelude::*;
use tokenizers::pre_tokenizers::digits::Digits;
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};
use tokenizers::{OffsetReferential, OffsetType, PreTokenizedString, SplitDelimiterBehavior};

use super::pre_tokenizer::{GPT2, GPT4, O200K, PUNCT, QWEN};
use super::*;
use crate::testing::{seeded, tricky_text};

const GRAMMARS: [&str; 5] = [GPT2, GPT4, O200K, PUNCT, QWEN];

fn ours(cut: Cut, text: &str) -> Vec<String> {
    let mut pieces = Vec::new();
    Splitter::chain(vec![cut])
        .split(text, &mut Scratch::default(), &mut |text, spans| {
            pieces.extend(spans.iter().map(|span| text[span.range()].to_owned()));
            Ok(())
        })
        .unwrap();
    pieces
}

fn theirs(pre_tokenizer: &impl tokenizers::PreTokenizer, text: &str) -> Vec<String> {
    let mut text = PreTokenizedString::from(text);
    pre_tokenizer.pre_tokenize(&mut text).unwrap();
    let splits = text.get_splits(OffsetReferential::Original, OffsetType::Byte);
    splits.into_iter().map(|(piece, ..)| piece.to_owned()).filter(|p| !p.is_empty()).collect()
}

fn isolated(pattern: &str) -> Split {
    Split::new(SplitPattern::Regex(pattern.into()), SplitDelimiterBehavior::Isolated, false)
        .unwrap()
}

#[test]
fn gpt4_and_punct_differ_on_leading_symbols() {
    let text = "xs.append(12345)\n\treturn  x";
    let split = |pattern| ours(Cut::pattern(pattern).unwrap(), text).join("|");
    assert_eq!(split(GPT4), "xs|.append|(|123|45|)\n|\treturn| | x");
    assert_eq!(split(PUNCT), "xs|.|append|(|123|45|)\n|\t|return| | x");
}

#[test]
fn every_code_point_is_classed_as_the_regex_classes_it() {
    // Planes 4 to 13 are unassigned, and 15 and 16 are private.
    let characters = ('\0'..='\u{3ffff}').chain('\u{e0000}'..='\u{e01ff}');
    // One disputed character would send its neighbours to the regex as well, and hide them.
    let characters = characters.filter(|c| !disputed::occur_in(&c.to_string()));
    let text: String = characters.map(|c| format!("a{c}B{c}1 '{c}x A{c}Ab ")).collect();
    for pattern in [GPT2, GPT4, O200K] {
        let simd = ours(Cut::pattern(pattern).unwrap(), &text);
        let regex = ours(Cut::Regex(Regex::new(pattern).unwrap()), &text);
        let first_difference = simd.iter().zip(&regex).find(|(a, b)| a != b);
        assert_eq!(first_difference, None, "{pattern}");
        assert_eq!(simd.len(), regex.len());
    }
}

#[test]
fn a_pattern_that_backtracks_without_end_is_an_error() {
    let splitter = Splitter::new(&PreTokenizer::Regex("(a|aa)+\\1$".into())).unwrap();
    let text = "a".repeat(60) + "!";
    let error = splitter.split(&text, &mut Scratch::default(), &mut |_, _| Ok(())).unwrap_err();
    assert!(error.detail.contains("backtracks"), "{error}");
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn patterns_cut_where_the_library_cuts(text in tricky_text(120)) {
        let custom = [r"\w+", r"\b", r"a*", r"^.|\d{1,3}+", r"(?=[A-Z])"];
        for pattern in GRAMMARS.into_iter().chain(custom) {
            let expected = theirs(&isolated(pattern), &text);
            prop_assert_eq!(ours(Cut::pattern(pattern).unwrap(), &text), expected, "{}", pattern);
        }
    }

    #[test]
    fn digits_cut_where_the_library_cuts(text in tricky_text(40), individual: bool) {
        let expected = theirs(&Digits::new(individual), &text);
        prop_assert_eq!(ours(Cut::Digits { individual }, &text), expected);
    }
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn windows_change_no_cut(text in tricky_text(300)) {
        let text = text.repeat(60_000 / text.len().max(1));
        for pattern in GRAMMARS {
            let expected = theirs(&isolated(pattern), &text);
            prop_assert!(ours(Cut::pattern(pattern).unwrap(), &text) == expected);
        }
    }
}

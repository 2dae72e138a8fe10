use proptest::prelude::*;
use tokenizers::pre_tokenizers::digits::Digits;
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};
use tokenizers::{OffsetReferential, OffsetType, PreTokenizedString, SplitDelimiterBehavior};

use super::pre_tokenizer::DEEPSEEK;
use super::*;
use crate::testing::{seeded, tricky_text};

/// Returns each list of patterns that a vector program serves. `None` cuts around each digit.
fn grammars() -> Vec<Vec<Option<String>>> {
    let patterns = WELL_KNOWN
        .map(String::from)
        .into_iter()
        .chain(WELL_KNOWN.into_iter().filter_map(keeping_marks));
    let patterns = patterns.chain(Superwords::all().map(Superwords::pattern));
    let mut all: Vec<_> = patterns.map(|pattern| vec![Some(pattern)]).collect();
    all.extend([vec![None, Some(GPT2.into())], vec![None, keeping_marks(GPT2)]]);
    all.push(DEEPSEEK.map(|pattern| Some(pattern.into())).into());
    all
}

fn chain(patterns: &[Option<String>]) -> Splitter {
    let cut = |pattern: &Option<String>| {
        pattern
            .as_ref()
            .map_or(Cut::Digits { individual: true }, |pattern| Cut::pattern(pattern).unwrap())
    };
    let splitter = Splitter::chain(patterns.iter().map(cut).collect());
    assert!(!splitter.needs_regex());
    splitter
}

fn library_chain(patterns: &[Option<String>]) -> Sequence {
    let cut = |pattern: &Option<String>| {
        pattern.as_ref().map_or(Digits::new(true).into(), |pattern| isolated(pattern).into())
    };
    Sequence::new(patterns.iter().map(cut).collect())
}

fn ours(cut: Cut, text: &str) -> Vec<String> {
    pieces(&Splitter::chain(vec![cut]), text)
}

fn pieces(splitter: &Splitter, text: &str) -> Vec<String> {
    let mut pieces = Vec::new();
    splitter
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
    assert_eq!(split(super::pre_tokenizer::PUNCT), "xs|.|append|(|123|45|)\n|\t|return| | x");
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
fn every_code_point_is_classed_alike_as_a_symbol_a_digit_and_a_mark() {
    let characters = ('\0'..='\u{1ffff}').chain('\u{e0000}'..='\u{e01ff}').map(String::from);
    let characters = characters.filter(|c| !disputed::occur_in(c) && !disputed::symbols_in(c));
    let text: String = characters.map(|c| format!("a{c}b  {c}{c}! ")).collect();
    let superwords = vec![Superwords::after(&PreTokenizer::Gpt4).map(Superwords::pattern)];
    for patterns in grammars()[grammars().len() - 2..].iter().chain([&superwords]) {
        let expected = theirs(&library_chain(patterns), &text);
        let found = pieces(&chain(patterns), &text);
        assert_eq!(found.iter().zip(&expected).find(|(a, b)| a != b), None, "{patterns:?}");
        assert_eq!(found.len(), expected.len());
    }
}

#[test]
fn vector_programs_cut_where_the_library_cuts() {
    let marks = "[ 'sa1\n\tक\u{93f}\u{301}\u{200d}❤\u{fe0f}中あ.]{0,20}";
    for patterns in grammars() {
        let ours = chain(&patterns);
        let library = library_chain(&patterns);
        proptest!(seeded(600), |(text in prop_oneof![tricky_text(120), marks])| {
            prop_assert_eq!(pieces(&ours, &text), theirs(&library, &text), "{:?}", patterns);
        });
        proptest!(seeded(6), |(text in tricky_text(300))| {
            let windows = text.repeat(40_000 / text.len().max(1));
            prop_assert!(pieces(&ours, &windows) == theirs(&library, &windows));
        });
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
        for pattern in custom {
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

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use proptest::prelude::*;

use super::lines::{self, LineRule, LineUnit};
use super::passages::{self, PassageRule, Span, SpanOutcome};
use super::*;
use crate::shuffle::MemoryBudget;
use crate::testing::seeded;

fn without_lines(
    texts: &[String],
    unit: LineUnit,
    min_chars: usize,
    rule: LineRule,
) -> Vec<String> {
    let keys = texts.iter().zip(0..).flat_map(|(text, number)| unit.keys(text, number, min_chars));
    let mut cuts = vec![Vec::new(); texts.len()];
    let emit = |number, cut| {
        cuts[number as usize].push(cut);
        Ok(())
    };
    rule.find(keys.sorted_by_key(|key| key.order()).map(Ok), emit).unwrap();
    let edit = |(text, mut cuts): (&String, Vec<Cut>)| {
        lines::widen(text, &mut cuts);
        without(text, &cuts)
    };
    texts.iter().zip(cuts).map(edit).collect()
}

fn passage_cuts(texts: &[String], rule: PassageRule, budget_bytes: usize) -> Vec<Vec<Cut>> {
    let mut spans = Vec::new();
    for (text, number) in texts.iter().zip(0..) {
        Span::for_each(text, number, rule.min_bytes, |span| spans.push(span));
    }
    let mut cuts = vec![Vec::new(); texts.len()];
    let mut compared = Vec::new();
    let emit = |outcome| {
        match outcome {
            SpanOutcome::Cut(number, cut) => cuts[number as usize].push(cut),
            SpanOutcome::Compare(span) => compared.push(span),
        }
        Ok(())
    };
    rule.match_spans(spans.into_iter().sorted().map(Ok), emit).unwrap();
    let budget = MemoryBudget { bytes: budget_bytes, spill_folder: std::env::temp_dir() };
    for group in compared.chunk_by(|a, b| a.minimizer == b.minimizer) {
        let read = |span: &Span| Ok(span.with_text(&texts[span.place.number as usize]));
        let emit = |number, cut| {
            cuts[number as usize].push(cut);
            Ok(())
        };
        rule.match_windows(group.iter().map(read), &budget, emit).unwrap();
    }
    cuts
}

fn corpus(parts: &'static [&str], length: usize) -> impl Strategy<Value = Vec<String>> {
    let text = prop::collection::vec(prop::sample::select(parts), 0..length);
    prop::collection::vec(text.prop_map(|parts| parts.concat()), 1..8)
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn the_lines_that_go_are_those_of_a_naive_count(
        texts in corpus(&["a\n", " a \r\n", "é\n", "bb\n", "}\n", "\n", "a", "\n\n"], 14),
        is_paragraph: bool,
        min_chars in 0..3_usize,
        rule in (1..4_u64, any::<bool>(), 0..3_u64),
    ) {
        let rule = LineRule { max_count: rule.0, keep_first: rule.1, first_own: rule.2 };
        let units = |text: &String| {
            let lines = text.lines().collect_vec();
            let size = if is_paragraph { usize::MAX } else { 1 };
            let units = lines.split(|line| line.trim().is_empty()).flat_map(|it| it.chunks(size));
            units.map(|lines| lines.join("\n").trim().to_owned()).collect_vec()
        };
        let counts = texts.iter().flat_map(|text| BTreeSet::from_iter(units(text))).counts();
        let unit = if is_paragraph { LineUnit::Paragraph } else { LineUnit::Line };
        let found = without_lines(&texts, unit, min_chars, rule);
        let mut seen = BTreeSet::new();
        for ((text, found), number) in texts.iter().zip(found).zip(0..) {
            let mut expected = units(text);
            expected.retain(|unit| {
                let is_spared = seen.insert(unit.clone()) && rule.keep_first;
                let counts = unit.contains(char::is_alphabetic)
                    && unit.chars().count() >= min_chars
                    && counts[unit] as u64 > rule.max_count;
                is_spared || !counts || number < rule.first_own
            });
            prop_assert_eq!(units(&found), expected);
        }
    }

    #[test]
    fn the_bytes_that_go_are_those_of_a_naive_search(
        texts in corpus(&["ab ", "ab ", "aaaaaaaaaaaaaaaaaaa", "x", "the same old words\n", "世界"], 40),
        min_bytes in 2..50_usize,
        first_own in 0..3_u64,
        budget in prop::sample::select(&[2000, 1 << 20, 1 << 20]),
    ) {
        let found = passage_cuts(&texts, PassageRule { min_bytes, first_own }, budget);
        let mut firsts = HashMap::new();
        for ((text, mut cuts), number) in texts.iter().zip(found).zip(0..) {
            let mut expected = BTreeSet::new();
            for (offset, window) in text.as_bytes().windows(min_bytes).enumerate() {
                let first = *firsts.entry(window).or_insert((number, offset));
                if number >= first_own && (first.0 < number || first.1 + min_bytes <= offset) {
                    expected.extend(offset..offset + min_bytes);
                }
            }
            prop_assert_eq!(&cuts.iter().flat_map(Cut::range).collect::<BTreeSet<_>>(), &expected);
            passages::narrow(text, &mut cuts);
            prop_assert!(cuts.iter().flat_map(Cut::range).all(|at| expected.contains(&at)));
            if text.is_ascii() {
                let kept = without(text, &cuts);
                let mut words = text.split_whitespace();
                prop_assert!(kept.split_whitespace().all(|word| words.contains(word)), "{kept}");
            }
        }
    }
}

#[test]
fn a_deleted_line_leaves_the_layout_and_fenced_code_as_they_were() {
    let rule = LineRule { max_count: 1, keep_first: true, first_own: 0 };
    for (text, expected) in [
        ("a\nMenu\nb\n", "a\nb\n"),
        ("a\n\nMenu\n\nMenu\n\nb", "a\n\nb"),
        ("a\nMenu\n\nb", "a\n\nb"),
        ("Menu\n\n  a\r\n\r\nMenu\r\n", "  a\r\n"),
        ("a\n\nMenu", "a"),
        ("```sh\nMenu\n```\nMenu\nb", "```sh\nMenu\n```\nb"),
        ("Menu\nMenu\n", ""),
    ] {
        let texts = ["Menu\n```sh", text].map(String::from);
        assert_eq!(without_lines(&texts, LineUnit::Line, 1, rule)[1], expected, "{text:?}");
    }
}

#[test]
fn a_passage_is_cut_between_words_or_between_characters_without_spaces() {
    for (first, second, expected) in [
        ("unread on and on again", "I spread on and on against it", "I spread  against it"),
        ("x.\nAll rights reserved.\ny", "Hello.\nAll rights reserved.\nBye", "Hello.\nBye"),
        ("x Share this\nPrint it y", "One Share this\nPrint it two", "One \n two"),
        ("ཀ་བཅས་ཀྱི་ཐོག", "ཁ་བཅས་ཀྱི་ཐོབ", "ཁ་ཐོབ"),
        ("一人人生而自由七", "丁人人生而自由万", "丁万"),
        ("กินข้าวกัน", "ดินข้าวกี", "ดิกี"),
        ("a-very-long-word1", "a-very-long-word2", "a-very-long-word2"),
    ] {
        let rule = PassageRule { min_bytes: 12, first_own: 0 };
        let mut cuts = passage_cuts(&[first.into(), second.into()], rule, 1 << 20).remove(1);
        passages::narrow(second, &mut cuts);
        assert_eq!(without(second, &cuts), expected);
    }
}

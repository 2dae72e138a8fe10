use serde_json::{Value, json};

use super::Benchmark;
use super::folded::Folded;

const TEMPLATE: &str = "\
    Read the question below with care, think it through step by step, and then give only the \
    final answer.";
const TRAIN: &str = "\
    A well-known train doesn't stop for 1,200 kilometres; how long does its journey take at 80 \
    kilometres an hour?";
const SHORT: &str = "What is the capital of Niger?";

/// Returns, for each document, the item for which it is removed.
fn overlaps(items: &[&str], documents: &[&str], mut settings: Value) -> Vec<Option<u64>> {
    settings["against"] = json!("b");
    let items = items.iter().zip(0..).map(|(item, at)| (at, String::new(), Folded::item(item)));
    let benchmark = Benchmark::new(items.collect(), &serde_json::from_value(settings).unwrap());
    let found: Vec<_> = documents.iter().map(|text| benchmark.find(text)).collect();
    let mut holders = vec![0; benchmark.ngram_count()];
    found.iter().flatten().for_each(|ngram| holders[*ngram as usize] += 1);
    let judge = benchmark.judge(&holders);
    found.iter().map(|found| judge.overlap(found).map(|item| item.position)).collect()
}

#[test]
fn wrapping_case_and_punctuation_hide_nothing() {
    let chinese = "一列火车以每小时八十公里的速度行驶，全程需要多少时间？";
    let documents = [
        "Quiz.\r\nA WELL KNOWN TRAIN DOESNT STOP FOR 1200\r\nKILO-\r\n\
         METRES — HOW LONG DOES ITS JOURNEY TAKE",
        "**what is the\ncapital of niger**",
        "问题:一列火车以每小时八十\n公里的速度行驶,全程需要多少时间",
        "Où se trouve le cafe\u{301} le plus ﬁn de la ville ?",
        "What is the capital of Nigeria?",
        "A well-known train doesn't stop for anyone.",
    ];
    let items = [TRAIN, SHORT, chinese, "où se trouve le café le plus fin de la ville", "Yes"];
    assert_eq!(
        overlaps(&items, &documents, json!({})),
        [Some(0), Some(1), Some(2), Some(3), None, None]
    );
}

#[test]
fn a_template_that_items_share_is_no_overlap() {
    let items =
        [TRAIN, SHORT, "Who wrote Hamlet?"].map(|question| format!("{TEMPLATE} {question}"));
    let pages = ["", "A cat sat.", "Who wrote Emma?", "Who wrote Hamlet?"]
        .map(|rest| format!("{TEMPLATE}\n{rest}"));
    let documents: Vec<_> =
        pages.iter().map(String::as_str).chain([TRAIN, SHORT, "Who wrote Hamlet?"]).collect();
    assert_eq!(
        overlaps(&items.each_ref().map(String::as_str), &documents, json!({})),
        [None, None, None, Some(2), Some(0), Some(1), None]
    );
    assert_eq!(overlaps(&[TRAIN, TRAIN], &[&TRAIN[..90]], json!({})), [Some(0)]);
}

#[test]
fn what_many_documents_share_is_no_overlap_unless_it_is_the_whole_item() {
    let item = format!("{TEMPLATE} {TRAIN}");
    let unlucky = format!("{TEMPLATE} A well dressed man.");
    let documents = [&[TEMPLATE; 11][..], &[&unlucky, TRAIN]].concat();
    assert_eq!(overlaps(&[&item], &documents, json!({})), [&[None; 12][..], &[Some(0)]].concat());
    assert_eq!(overlaps(&[&item], &documents, json!({"max_documents": 20})), [Some(0); 13]);
    assert_eq!(overlaps(&[TRAIN], &[TRAIN; 50], json!({})), [Some(0); 50]);
    assert_eq!(overlaps(&[SHORT], &[SHORT; 50], json!({})), [None; 50]);
    assert_eq!(
        overlaps(&[&item], &[TEMPLATE, &item], json!({"min_overlap": 0.5})),
        [None, Some(0)]
    );
}

#[test]
fn a_term_in_a_script_without_spaces_is_no_overlap() {
    let items = [
        "เทคโนโลยีสารสนเทศมีความสำคัญอย่างไรต่อการศึกษา",
        "下列关于中华人民共和国全国人民代表大会常务委员会的说法，哪一项是正确的？",
    ];
    let documents = [
        "คณะเทคโนโลยีสารสนเทศ",
        "昨天，中华人民共和国全国人民代表大会常务委员会在北京开会。",
        &format!("ข้อ{}", items[0]),
        &format!("一{}", items[1]),
    ];
    assert_eq!(overlaps(&items, &documents, json!({})), [None, None, Some(0), Some(1)]);
}

#[test]
fn capitals_that_lose_a_distinction_hide_nothing() {
    let items = [
        "Wie groß ist die Straße vor dem Haus?",
        "Türkiye’nin en kalabalık ili hangisidir ve nüfusu kaçtır?",
    ];
    let documents = [
        "WIE GROSS IST DIE STRASSE VOR DEM HAUS?",
        "TÜRKİYE’NİN EN KALABALIK İLİ HANGİSİDİR VE NÜFUSU KAÇTIR?",
    ];
    assert_eq!(overlaps(&items, &documents, json!({})), [Some(0), Some(1)]);
}

#[test]
fn a_template_shorter_than_an_ngram_is_cut_too() {
    let header = "The following are multiple choice questions (with answers) about high school \
         geography.\n\n";
    let items = [SHORT, "What river is the longest in South America?"]
        .map(|question| format!("{header}{question}"));
    let documents = [&format!("{header}What a nice day."), SHORT];
    assert_eq!(
        overlaps(&items.each_ref().map(String::as_str), &documents, json!({})),
        [None, Some(0)]
    );
}

//! The helpers for every step's tests, and the tests that run several steps.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::text::words;
use super::*;
use crate::corpus::Document;
use crate::error::Result as Fallible;
use crate::testing::{seeded, tricky_text};

pub const PROSE: &str = "\
    The committee met on Tuesday to review the budget, and agreed that the library should have \
    longer hours.\n\
    Several members asked how the extra staff would be paid for, given that the last grant ended \
    with the spring term.\n\
    The treasurer replied that a second application was already under way and could be decided \
    before winter.\n\
    Nobody objected when the chair proposed to put the question of parking off until the next \
    session.\n\
    A short report will be sent to every household, together with a form on which residents may \
    comment.";
pub const KRUTI_DEV: &str = "iz/kku dk;kZy;] mRrj izns'k ty fuxe] 6&jk.kk izrki ekxZ y[kuA";

/// Returns the text and the metadata that `steps` leave, or the removal as `step reason`.
fn try_run(steps: &[Step], text: &str, meta: &str) -> Fallible<Result<(String, String), String>> {
    let models = Models::default();
    let documents = [Document { id: "d", text, meta, has_cells: false }];
    let mut batch = Batch::new(0, &documents);
    for (range, _) in passes(steps) {
        Pass::new(steps, range, &models, 1).run(&mut batch)?;
    }
    Ok(batch.current(0).map(|kept| (kept.text.into(), kept.meta.into())).ok_or_else(|| {
        let removal: Removal =
            serde_json::from_str(batch.outcomes[0].removal.as_ref().unwrap()).unwrap();
        format!("{} {}", removal.step, removal.reason)
    }))
}

fn run(steps: &[Step], text: &str) -> Result<String, String> {
    try_run(steps, text, "{}").unwrap().map(|(text, _)| text)
}

/// Runs the one step that `step` spells in JSON.
pub fn try_step(step: Value, text: &str) -> Fallible<Result<String, String>> {
    Ok(try_run(&[serde_json::from_value(step).unwrap()], text, "{}")?.map(|(text, _)| text))
}

pub fn step(step: Value, text: &str) -> Result<String, String> {
    try_step(step, text).unwrap()
}

/// Returns the metadata that `steps` leave.
pub fn meta_after(steps: Value, text: &str, meta: &str) -> String {
    try_run(&serde_json::from_value::<Vec<Step>>(steps).unwrap(), text, meta).unwrap().unwrap().1
}

#[track_caller]
pub fn assert_gives(settings: Value, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(step(settings.clone(), text).as_deref(), Ok(*expected), "{text:?}");
    }
}

#[track_caller]
pub fn assert_unchanged(steps: &[Step], texts: &[&str]) {
    for text in texts {
        assert_eq!(run(steps, text).as_deref(), Ok(*text));
    }
}

/// Checks that `filter`, at its defaults, removes each text for the reason beside it.
#[track_caller]
pub fn assert_removes(filter: &str, cases: &[(String, &str)]) {
    for (text, reason) in cases {
        assert_eq!(step(json!({filter: {}}), text).err(), Some(format!("{filter} {reason}")));
    }
}

/// Fills in `{BEGIN}`, `{END}` and `{BASE64:n}`, so that no file holds what looks like a key.
pub fn with_keys(template: &str) -> String {
    const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    let placeholders = super::step::regex(r"\{(?:(BEGIN|END)|BASE64:(\d+)|NOTHING)\}");
    let mut state = 0;
    let mut random = || {
        state = xxhash_rust::xxh3::xxh3_64_with_seed(b"key", state);
        char::from(ALPHABET[state as usize % ALPHABET.len()])
    };
    let fill = |found: &regex::Captures| match (found.get(1), found.get(2)) {
        (Some(word), _) => format!("-----{} RSA {} KEY-----", word.as_str(), "PRIVATE"),
        (_, Some(count)) => (0..count.as_str().parse().unwrap()).map(|_: u32| random()).collect(),
        _ => String::new(),
    };
    placeholders.replace_all(template, fill).into()
}

/// Repeats `line`, with a different word in place of `N` each time.
pub fn numbered_lines(line: &str, count: usize) -> String {
    (0..count).map(|n| line.replace('N', &format!("w{n}x"))).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_ascii_preset_repairs_before_it_folds() {
    assert_eq!(run(&Preset::AsciiEnglish.steps(), "CafÃ© don’t"), Ok("cafe don't".into()));
}

#[test]
fn the_default_preset_leaves_other_languages_and_code_alone() {
    let code =
        ["s.replace(\"&amp;\", \"&\")", "all:\n\tcc -o main main.c\n\n\n    indented  twice\n"];
    let languages = [
        "你好，世界！",
        "10⁶",
        "Łódź",
        "น้ำ",
        "می\u{200c}خواهم",
        "👩\u{200d}💻",
        "В этом году её «ёлка» — l’été",
    ];
    assert_unchanged(&Preset::Default.steps(), &[&code[..], &languages].concat());
    assert_unchanged(
        &Preset::Code.steps(),
        &[&code[..], &["e\u{301} Ã© \r\n----------\n a@example.com 93.184.216.34", KRUTI_DEV]]
            .concat(),
    );
}

#[test]
fn good_prose_passes_the_web_preset_however_its_lines_end() {
    let quoted = PROSE.replace('\n', "”\n") + "\"";
    let filters = &Preset::Web.steps()[4..8];
    for text in [
        PROSE.replace('\n', "\r\n"),
        PROSE.replace('\n', "\n\n"),
        PROSE.replace('\n', "\r\n\r\n\r\n"),
        quoted,
    ] {
        assert!(run(&Preset::Web.steps(), &text).is_ok(), "{text}");
        filters.iter().for_each(|filter| {
            assert!(run(std::slice::from_ref(filter), &text).is_ok(), "{}: {text}", filter.name())
        });
    }
}

#[test]
fn rules_about_english_words_judge_no_other_language() {
    let texts = [
        "今天早上我们去了城外的公园，天气非常好。\n孩子们在草地上放风筝，老人坐在湖边下棋。\n\
         中午大家一起吃了自己带来的饭菜，还喝了热茶。\n下午忽然下起小雨，我们只好提前回家。\n\
         虽然有点遗憾，但是每个人都觉得很开心。\n下个周末如果有时间，我还想再去一次。",
        "เมื่อเช้านี้ฉันตื่นแต่เช้าเพื่อไปตลาดกับแม่ เราซื้อผักสดและผลไม้มาหลายอย่าง\n\
         หลังจากกลับถึงบ้านแม่ก็ทำแกงเขียวหวานให้ทุกคนกิน รสชาติอร่อยมากจนไม่เหลือเลย\n\
         ตอนบ่ายฝนตกหนักเราจึงนั่งอ่านหนังสืออยู่ในห้อง พอตกเย็นอากาศก็เย็นสบายขึ้น",
        "आज सुबह हम शहर के बाहर एक पुराने बाग़ में घूमने गए।\n\
         वहाँ बच्चे घास पर खेल रहे थे और बुज़ुर्ग पेड़ों की छाया में बैठे थे।\n\
         दोपहर को सबने मिलकर घर से लाया हुआ खाना खाया।\nशाम होते ही अचानक तेज़ बारिश शुरू हो गई।\n\
         फिर भी यह दिन हमें लंबे समय तक याद रहेगा।",
        "오늘 아침 우리는 도시 밖에 있는 오래된 공원에 산책을 하러 갔다.\n\
         아이들은 잔디밭에서 연을 날렸고 어른들은 호수 옆에 앉아 이야기를 나누었다.\n\
         점심에는 집에서 가져온 김밥과 과일을 다 같이 나누어 먹었다.\n\
         오후에 갑자기 비가 내리기 시작해서 예정보다 일찍 돌아와야 했다.\n\
         조금 아쉬웠지만 모두가 즐거운 하루였다고 말하며 다음 주에 다시 오기로 약속했다.",
        "Heute früh sind wir mit den Kindern in einen alten Park vor der Stadt gefahren.\n\
         Die Kleinen ließen Drachen steigen, während ihre Großeltern am See saßen.\n\
         Mittags aßen alle gemeinsam, was sie von zu Hause mitgebracht hatten.\n\
         Am Nachmittag begann es plötzlich zu regnen, also kehrten wir früher zurück.\n\
         Trotzdem fanden alle, dass es ein schöner Ausflug gewesen sei.",
    ];
    assert_unchanged(&Preset::Web.steps(), &texts);
}

#[test]
fn the_first_flag_stands_and_when_spares_other_documents() {
    let steps = json!([
        {"length": {"min_chars": 5, "flag": "why.not", "when": "strict"}},
        {"filter": {"where": "false", "flag": "why.not"}},
    ]);
    let flagged = |meta| meta_after(steps.clone(), "abc", meta);
    assert_eq!(flagged(r#"{"strict":true}"#), r#"{"strict":true,"why":{"not":"too_short"}}"#);
    assert_eq!(flagged("{}"), r#"{"why":{"not":"condition_false"}}"#);
}

#[test]
fn a_flag_from_an_earlier_job_is_moved_aside() {
    let steps = json!([{"length": {"min_chars": 2, "flag": "why"}}]);
    let after = |text| meta_after(steps.clone(), text, r#"{"why":"old"}"#);
    assert_eq!(after("ab"), r#"{"source_why":"old"}"#);
    assert_eq!(after("a"), r#"{"source_why":"old","why":"too_short"}"#);
}

fn text_part() -> impl Strategy<Value = String> {
    prop_oneof![tricky_text(20), "[-.=~`═ ]{0,14}", "[Ãâ€™©Â\u{80}-\u{ff}&]{0,6}"]
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_step_fails_on_any_text(parts in prop::collection::vec(text_part(), 0..12)) {
        let text = parts.concat();
        let has_defaults = |name: &&&str| {
            serde_json::from_value::<Step>(json!({**name: {}})).is_ok_and(|step| step.check().is_ok())
        };
        for name in Step::NAMES.iter().filter(has_defaults) {
            if let Ok(kept) = step(json!({*name: {}}), &text) {
                prop_assert!(!kept.trim().is_empty() || kept == text);
            }
        }
        let mut joined = String::new();
        words::split(&text, |word| joined.push_str(word));
        prop_assert_eq!(joined, text.split_whitespace().collect::<String>());
        let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
        let without_runs = step(json!({"repeats": {}}), &text).unwrap_or_default();
        prop_assert_eq!(letters(&without_runs), letters(&text));
    }
}

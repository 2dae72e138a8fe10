//! Each step on the texts that other tools get wrong.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::corpus::Document;
use crate::testing::{seeded, tricky_text};

const PROSE: &str = "The committee met on Tuesday to review the budget, and agreed that the library should have longer hours.\n\
    Several members asked how the extra staff would be paid for, given that the last grant ended with the spring term.\n\
    The treasurer replied that a second application was already under way and could be decided before winter.\n\
    Nobody objected when the chair proposed to put the question of parking off until the next session.\n\
    A short report will be sent to every household, together with a form on which residents may comment.";
const KRUTI_DEV: &str = "iz/kku dk;kZy;] mRrj izns'k ty fuxe] 6&jk.kk izrki ekxZ y[kuA";

/// The text that `steps` leave, or the removal as `step reason`.
fn run(steps: &[Step], text: &str) -> Result<String, String> {
    let (models, mut fate) = (Models::default(), Outcome::default());
    let document = Document { id: "d", text, meta: "{}" };
    for (range, _) in passes(steps) {
        Pass::new(steps, range, &models).run(0, document, &mut fate).unwrap();
    }
    let kept = fate.of(document).map(|kept| kept.text.to_owned());
    kept.ok_or_else(|| {
        fate.removal.map(|removal| format!("{} {}", removal.step, removal.reason)).unwrap()
    })
}

fn step(step: Value, text: &str) -> Result<String, String> {
    run(&[serde_json::from_value(step).unwrap()], text)
}

#[track_caller]
fn assert_gives(settings: Value, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(step(settings.clone(), text).as_deref(), Ok(*expected), "{text:?}");
    }
}

#[track_caller]
fn assert_unchanged(steps: &[Step], texts: &[&str]) {
    for text in texts {
        assert_eq!(run(steps, text).as_deref(), Ok(*text));
    }
}

#[test]
fn repair_undoes_mojibake_and_strips_what_terminals_left() {
    assert_gives(
        json!({"repair": {}}),
        &[
            ("cafÃ©, donâ€™t", "café, don’t"),
            ("cafÃƒÂ©", "café"),
            ("Õ€Õ¸Õ¤Õ¾Õ¡Õ® 1", "Հոդված 1"),
            ("voilÃ le travail &amp; ＆lt; cafÃ©", "voilà le travail &amp; ＆lt; café"),
            ("РџСЂРёРІРµС‚ РјРёСЂ", "Привет мир"),
            ("caf√© don‚Äôt", "café don’t"),
            ("é is fine\nbut Ã© is not", "é is fine\nbut é is not"),
            ("it\u{92}s", "it’s"),
            (
                "\u{feff}a\0b \x1b[1;31mred\x1b[0m\x1b]0;title\x07\r\nc\rd\u{2028}e\x0c",
                "ab red\nc\nd\ne\x0c",
            ),
        ],
    );
    let styled = "“ﬁne” &lt;ＡＢ&gt;";
    assert_gives(json!({"repair": {}}), &[(styled, styled)]);
    for (setting, expected) in [
        ("quotes", "\"ﬁne\" &lt;ＡＢ&gt;"),
        ("ligatures", "“fine” &lt;ＡＢ&gt;"),
        ("widths", "“ﬁne” &lt;AB&gt;"),
        ("html_entities", "“ﬁne” <ＡＢ>"),
    ] {
        assert_gives(json!({"repair": {setting: true}}), &[(styled, expected)]);
    }
    assert_gives(
        json!({"repair": {"mojibake": false, "line_ends": false}}),
        &[("Ã©\r\n\0", "Ã©\r\n")],
    );
}

#[test]
fn a_line_of_megabytes_is_repaired_whole() {
    for (damaged, sound) in [("cafÃ© ", "café "), ("ä½\u{a0}å¥½", "你好")] {
        assert!(
            step(json!({"repair": {}}), &damaged.repeat(100_000)) == Ok(sound.repeat(100_000)),
            "{sound}"
        );
    }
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
fn folding_is_an_explicit_choice() {
    assert_gives(
        json!({"normalize": {"form": "nfkd", "strip_accents": true, "lowercase": true}}),
        &[("Café 10⁶ İ", "cafe 106 i")],
    );
    assert_gives(
        json!({"normalize": {"strip_accents": true}}),
        &[("Việt น้ำ हिन्दी 한글", "Viet น้ำ हिन्दी 한글")],
    );
    assert_gives(
        json!({"normalize": {"whitespace": true}}),
        &[("\n a \t b\u{a0}c \r\n \n\n\nd\n", "a b c\n\nd")],
    );
    assert_gives(json!({"ascii": {}}), &[("café\u{a0}olé", "caf ol")]);
    assert_gives(
        json!({"ascii": {"mode": "transliterate"}}),
        &[("Łódź — “yes”", "Lodz -- \"yes\"")],
    );
    assert_gives(json!({"ascii": {"mode": "drop"}}), &[("a small café", "a small café")]);
    assert_eq!(step(json!({"ascii": {"mode": "drop"}}), "café"), Err("ascii non_ascii".into()));
    assert_eq!(step(json!({"ascii": {}}), "你好"), Err("ascii empty".into()));
    assert_eq!(run(&Preset::AsciiEnglish.steps(), "CafÃ© don’t"), Ok("cafe don't".into()));
}

#[test]
fn a_run_goes_and_its_neighbours_do_not_fuse() {
    assert_gives(
        json!({"repeats": {}}),
        &[
            ("a - - - - - -- - - - b", "a b"),
            ("a\n. . . . . . . . . .\r\nb", "a\nb"),
            ("* * * * * * * * * * end", "end"),
            ("  Contents..........7", "  Contents 7"),
            ("======== a ======== b ════════\n", "a b\n"),
            (
                "A long sentence that is no heading at all.\n--------\nb",
                "A long sentence that is no heading at all.\nb",
            ),
            ("```\n--------\n```\n--------\n", "```\n--------\n```\n"),
            ("Heading\n~~~~~~~\n\n**********\nb", "Heading\n~~~~~~~\n\nb"),
        ],
    );
    assert_gives(
        json!({"repeats": {"identical_lines": true}}),
        &[("a\na\n\n\nb\na\na", "a\n\n\nb\na\n")],
    );
    assert_gives(json!({"repeats": {"min_length": 4}}), &[("a....b...c", "a b...c")]);
}

#[test]
fn a_run_that_is_structure_stays() {
    let structure = [
        "...",
        "1000000000",
        "-------",
        "          indented",
        "/**********/",
        "| -------- | :-------: |",
        "# --------",
        "a -------->",
        "A heading\n=========\n",
        "=========\nA heading\n=========\n",
        "~~~\n--------\n~~~",
        "a\na\n",
    ];
    assert_unchanged(&[serde_json::from_value(json!({"repeats": {}})).unwrap()], &structure);
}

#[test]
fn gibberish_goes_whole_or_by_the_line() {
    assert_eq!(step(json!({"gibberish": {}}), KRUTI_DEV), Err("gibberish gibberish".into()));
    assert_eq!(
        step(json!({"gibberish": {"lines": true}}), &[KRUTI_DEV; 3].join("\n")),
        Err("gibberish gibberish".into())
    );
    let mixed = format!("{PROSE}\n{KRUTI_DEV}\nizrki\n{KRUTI_DEV}\nFinis\n{PROSE}");
    assert_gives(json!({"gibberish": {}}), &[(&mixed, &mixed), ("iz/kku", "iz/kku"), ("", "")]);
    assert_gives(
        json!({"gibberish": {"lines": true}}),
        &[(&mixed, &format!("{PROSE}\nFinis\n{PROSE}"))],
    );
    let prefaced = format!("{}\n{}", &PROSE[..300], KRUTI_DEV.repeat(40));
    assert_eq!(step(json!({"gibberish": {}}), &prefaced), Err("gibberish gibberish".into()));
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
    assert!(
        step(json!({"gopher_repetition": {}}), "The committee approved the budget yesterday.")
            .is_ok()
    );
}

#[test]
fn rules_about_english_words_judge_no_other_language() {
    let texts = [
        "今天早上我们去了城外的公园，天气非常好。\n孩子们在草地上放风筝，老人坐在湖边下棋。\n中午大家一起吃了自己带来的饭菜，还喝了热茶。\n下午忽然下起小雨，我们只好提前回家。\n虽然有点遗憾，但是每个人都觉得很开心。\n下个周末如果有时间，我还想再去一次。",
        "เมื่อเช้านี้ฉันตื่นแต่เช้าเพื่อไปตลาดกับแม่ เราซื้อผักสดและผลไม้มาหลายอย่าง\nหลังจากกลับถึงบ้านแม่ก็ทำแกงเขียวหวานให้ทุกคนกิน รสชาติอร่อยมากจนไม่เหลือเลย\nตอนบ่ายฝนตกหนักเราจึงนั่งอ่านหนังสืออยู่ในห้อง พอตกเย็นอากาศก็เย็นสบายขึ้น",
        "आज सुबह हम शहर के बाहर एक पुराने बाग़ में घूमने गए।\nवहाँ बच्चे घास पर खेल रहे थे और बुज़ुर्ग पेड़ों की छाया में बैठे थे।\nदोपहर को सबने मिलकर घर से लाया हुआ खाना खाया।\nशाम होते ही अचानक तेज़ बारिश शुरू हो गई।\nफिर भी यह दिन हमें लंबे समय तक याद रहेगा।",
        "오늘 아침 우리는 도시 밖에 있는 오래된 공원에 산책을 하러 갔다.\n아이들은 잔디밭에서 연을 날렸고 어른들은 호수 옆에 앉아 이야기를 나누었다.\n점심에는 집에서 가져온 김밥과 과일을 다 같이 나누어 먹었다.\n오후에 갑자기 비가 내리기 시작해서 예정보다 일찍 돌아와야 했다.\n조금 아쉬웠지만 모두가 즐거운 하루였다고 말하며 다음 주에 다시 오기로 약속했다.",
        "Heute früh sind wir mit den Kindern in einen alten Park vor der Stadt gefahren.\nDie Kleinen ließen Drachen steigen, während ihre Großeltern am See saßen.\nMittags aßen alle gemeinsam, was sie von zu Hause mitgebracht hatten.\nAm Nachmittag begann es plötzlich zu regnen, also kehrten wir früher zurück.\nTrotzdem fanden alle, dass es ein schöner Ausflug gewesen sei.",
    ];
    assert_unchanged(&Preset::Web.steps(), &texts);
}

#[test]
fn each_filter_names_the_first_rule_that_fails() {
    let lines = |line: &str, count: usize| {
        (0..count).map(|n| line.replace('N', &format!("w{n}x"))).collect::<Vec<_>>().join("\n")
    };
    let words = lines("N", 300).replace('\n', " ");
    for (filter, text, reason) in [
        ("length", " \n".into(), "too_short"),
        ("gopher_quality", "Too short to be worth it.".into(), "too_few_words"),
        ("gopher_quality", "it is to be as it is to me ".repeat(9), "short_words"),
        ("gopher_quality", format!("{PROSE}{}", " #tag".repeat(20)), "hashes"),
        ("gopher_quality", format!("- {}", PROSE.replace('\n', "\n• ")), "bullet_lines"),
        ("gopher_quality", PROSE.replace(".\n", "...\n"), "ellipsis_lines"),
        ("gopher_quality", format!("{PROSE}{}", " 1234".repeat(30)), "few_alphabetic_words"),
        (
            "gopher_quality",
            "cheap running shoes with free shipping for everything this weekend ".repeat(9),
            "few_stop_words",
        ),
        ("gopher_repetition", format!("{PROSE}\n\nagain\n\nagain"), "repeated_paragraphs"),
        ("gopher_repetition", format!("{PROSE}{}", "\nMenu".repeat(5)), "repeated_lines"),
        ("gopher_repetition", lines("click here N", 30), "top_2_gram"),
        ("gopher_repetition", format!("{words} {}", &words[..700]), "repeated_5_grams"),
        ("c4", format!("{PROSE}\nLorem Ipsum dolor sit."), "lorem_ipsum"),
        ("c4", format!("{PROSE}\nif (x) {{ y }}"), "curly_bracket"),
        (
            "c4",
            "Dr. Lee met Mr. J. Smith in the U.S. today... It cost 3.50 a head. Really.".into(),
            "too_few_sentences",
        ),
        ("fineweb", PROSE.replace('.', ""), "few_punctuated_lines"),
        ("fineweb", lines("Item N is here.", 9), "short_lines"),
        ("fineweb", format!("{PROSE}\nShare this page.\nShare this page."), "repeated_line_chars"),
        ("fineweb", lines("Anextraordinarilylongcompoundword N.", 20), "newlines_per_word"),
    ] {
        assert_eq!(step(json!({filter: {}}), &text).err(), Some(format!("{filter} {reason}")));
    }
    let cluttered = format!(
        "Home\n{}\nPlease enable JavaScript now.\nRead our Privacy Policy here.\nsee {} there",
        PROSE.replace("budget", "budget[12][edit]"),
        "x".repeat(1001)
    );
    assert_gives(json!({"c4": {}}), &[(&cluttered, PROSE)]);
    assert_gives(
        json!({"c4": {"terminal_punctuation": true}}),
        &[(&format!("A line with no end\n{PROSE}"), PROSE)],
    );
}

#[test]
fn personal_data_becomes_placeholders_and_look_alikes_stay() {
    // Put together here, so that no scanner takes this file for a leak.
    let key = format!(
        "-----BEGIN RSA {0}-----\n{1}\n-----END RSA {0}-----",
        "PRIVATE KEY",
        "MIIB".repeat(20)
    );
    let tokens =
        format!("AKIA{} ghp_{} sk-proj-{}", "A1".repeat(8), "a1".repeat(18), "a-B".repeat(12));
    assert_gives(
        json!({"pii": {}}),
        &[
            ("Write to jo.o'neil+x@mail.example.com.", "Write to <EMAIL>."),
            (
                "iptables 93.184.216.34; configure 93.184.216.34",
                "iptables <IP_ADDRESS>; configure <IP_ADDRESS>",
            ),
            ("2a00:1450:4001:81b::200e: refused", "<IP_ADDRESS>: refused"),
            ("请联系jo@example.org谢谢", "请联系<EMAIL>谢谢"),
            (
                "from 93.184.216.34:80, DNS 8.8.8.8, 2606:4700:4700::1111.",
                "from <IP_ADDRESS>:80, DNS <IP_ADDRESS>, <IP_ADDRESS>.",
            ),
            (&format!("k = \"{key}\"; {tokens}"), "k = \"<SECRET>\"; <SECRET> <SECRET> <SECRET>"),
        ],
    );
    let look_alikes = [
        "Version 1.2.3.4",
        "section 4.1.2.3",
        "see 4.1.2.3",
        "logo@2x.png",
        "Chrome/120.0.60.99",
        "version: 52.0.2.100",
        "1.3.6.1.4.1.311",
        "git@example.org:a/b",
        "127.0.0.1 192.168.1.1 10.0.0.1 255.255.255.0 192.0.2.1 2001:db8::1:2",
        "2024:10:11",
        "sk-learn",
        "999.1.1.1",
    ];
    assert_unchanged(&[serde_json::from_value(json!({"pii": {}})).unwrap()], &look_alikes);
}

#[test]
fn words_are_cut_much_as_spacy_cuts_them() {
    let mut found = Vec::new();
    words::split(
        "“Don't,” said Dr. Lee's well-read U.S. aide... ($3.50, 1,000 and/or https://a.example/b-c)",
        |word| found.push(word),
    );
    assert_eq!(
        found.join(" "),
        "“ Do n't , ” said Dr. Lee 's well - read U.S. aide ... ( $ 3.50 , 1,000 and / or https://a.example/b-c )"
    );
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_step_fails_on_any_text(parts in prop::collection::vec(prop_oneof![tricky_text(20), "[-.=~`═ ]{0,14}", "[Ãâ€™©Â\u{80}-\u{ff}&]{0,6}"], 0..12)) {
        let text = parts.concat();
        for name in Step::NAMES.iter().filter(|name| **name != "decontaminate") {
            if let Ok(kept) = step(json!({*name: {}}), &text) {
                prop_assert!(!kept.trim().is_empty() || kept == text);
            }
        }
        let (mut joined, letters) = (String::new(), |text: &str| text.replace(|c: char| !c.is_alphanumeric(), ""));
        words::split(&text, |word| joined.push_str(word));
        prop_assert_eq!(joined, text.split_whitespace().collect::<String>());
        prop_assert_eq!(letters(&step(json!({"repeats": {}}), &text).unwrap_or_default()), letters(&text));
    }

    #[test]
    fn the_quick_look_misses_no_run(before in "[a-zé ]{0,12}", symbol in "[-.═€]", gaps in prop::collection::vec(any::<bool>(), 7)) {
        let run: String = gaps.iter().map(|gap| format!("{symbol}{}", if *gap { " " } else { "" })).collect();
        prop_assert_eq!(step(json!({"repeats": {}}), &format!("x{before}{run}{symbol}y")), Ok(format!("x{} y", before.trim_end())));
    }
}

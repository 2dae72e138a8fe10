//! Every format is written and read back, whole and damaged.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::write::{COMPRESSIONS, FORMATS, compress, file};
use super::*;
use crate::testing::{seeded, tricky_text};

fn texts() -> impl Strategy<Value = Vec<String>> {
    const SYNTAX: &[&str] = &[
        "\"",
        "\"\"",
        ",",
        ";",
        "\t",
        "\r",
        "\n",
        "\\",
        "{",
        "]",
        "text",
        " ",
        "x",
        "NaN",
        "\nWARC/1.0\r\n",
        "\u{feff}",
    ];
    let syntax = prop::collection::vec(select(SYNTAX), 1..12).prop_map(|parts| parts.concat());
    // A CSV of little but NUL is binary by any test.
    let text = prop_oneof![
        tricky_text(30).prop_map(|text| text.replace('\0', "\0 and more than nothing")),
        syntax
    ];
    prop::collection::vec(
        text.prop_filter("a table warns of these", |text| !text.is_empty()),
        1..12,
    )
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn every_format_reads_back(
        texts in texts(),
        name in select(&FORMATS[..]),
        compression in select(&COMPRESSIONS[..]),
        variant in 0..420usize,
    ) {
        let read = read(
            &format!("{name}.{compression}"),
            compress(compression, &file(name, &texts, variant)),
        );
        prop_assert_eq!(&read.texts, &texts);
        prop_assert_eq!(&read.ids, &(0..texts.len()).map(|n| format!("d{n}")).collect::<Vec<_>>());
        read.assert_notes(&[], &[]);
    }

    #[test]
    fn plain_text_reads_back(
        lines in prop::collection::vec("[a-zé😀.][a-z é😀\t]{0,20}", 1..30),
        end in select(&["\n", "\r\n", "\r"][..]),
    ) {
        for (query, joint) in [
            ("documents=line", "\n"),
            ("documents=paragraph", "\n \n\n"),
            ("separator=<eos>", "<eos>\n"),
            ("separator=%0A%25%0A", "\n%\n"),
        ] {
            prop_assert_eq!(
                &read(&format!("a.txt?{query}"), lines.join(joint).replace('\n', end)).texts,
                &lines
            );
        }
        prop_assert_eq!(read("a.txt", lines.join(end)).texts, [lines.join("\n")]);
    }

    /// A cut can go unreported only where a format has no end marker.
    #[test]
    fn a_cut_file_is_noticed(
        texts in texts(),
        name in select(&FORMATS[..]),
        compression in select(&COMPRESSIONS[..]),
        variant in 0..420usize,
        at: Index,
    ) {
        let bytes = compress(compression, &file(name, &texts, variant));
        match try_read(&format!("{name}.{compression}"), &bytes[..at.index(bytes.len())]) {
            Err(error) => prop_assert_eq!(error.code, Code::UnreadableFile),
            Ok(read) => {
                let is_told = read.report.skipped.count > 0 || !read.report.warnings.is_empty();
                let is_endless = compression.is_empty()
                    && ["jsonl", "csv", "tsv", "wet"].iter().any(|end| name.ends_with(end));
                prop_assert!(
                    is_told
                        || read.texts == texts
                        || (is_endless && texts.starts_with(&read.texts)),
                    "{:?}",
                    read
                );
            }
        }
    }
}

fn damage_cases() -> u32 {
    std::env::var("DAMAGE_CASES").map_or(2000, |cases| cases.parse().unwrap())
}

fn damaging_byte() -> impl Strategy<Value = u8> {
    prop_oneof![any::<u8>(), select(&b"\0\x7f\xff\"\n,{]"[..])]
}

proptest! {
    #![proptest_config(seeded(damage_cases()))]

    #[test]
    fn a_damaged_file_is_refused_or_read(
        texts in texts(),
        name in select(&FORMATS[..]),
        compression in prop_oneof![3 => Just(""), 1 => select(&COMPRESSIONS[..])],
        variant in 0..420usize,
        edits in prop::collection::vec((any::<Index>(), damaging_byte()), 1..4),
    ) {
        let mut bytes = compress(compression, &file(name, &texts, variant));
        edits.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        match try_read(&format!("{name}.{compression}"), &bytes) {
            Err(error) => prop_assert!(
                error.code == Code::UnreadableFile && error.detail.contains(name),
                "{}",
                error
            ),
            // Compression has a checksum, so what comes through it is whole.
            Ok(read) => prop_assert!(
                compression.is_empty() || read.texts == texts || read.report.skipped.count > 0,
                "{:?}",
                read
            ),
        }
    }
}

#[test]
fn files_larger_than_a_shard_keep_their_order() {
    let texts: Vec<_> = (0..4000).map(|n| format!("{n} \"é\",\n").repeat(1 + n % 50)).collect();
    for name in FORMATS {
        assert!(read(name, file(name, &texts, 1)).texts == texts, "{name}");
    }
}

#[test]
fn compressed_members_may_follow_one_another_and_be_padded() {
    for compression in &COMPRESSIONS[1..] {
        let members = ["{\"text\": \"a\"}\n", "", "{\"text\": \"b\"}\n"]
            .map(|line| compress(compression, line.as_bytes()));
        let padded = [members.concat(), vec![0; 1024]].concat();
        assert_eq!(read("a.jsonl", &padded).texts, ["a", "b"], "{compression}");
        assert_eq!(read("a.jsonl", compress("gz", &padded)).texts, ["a", "b"], "{compression}");
        assert_refused("a.jsonl", [padded, b"junk".into()].concat(), "damaged");
    }
    assert_refused(
        "a",
        (0..5).fold(b"x".to_vec(), |bytes, _| compress("gz", &bytes)),
        "more than 4 times",
    );
}

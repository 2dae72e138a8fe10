use serde_json::json;

use super::*;

const CLEAN: &str = "id,text,score\n1,\"Hello, \"\"é\"\"\",1.5\n2,\"two\nlines\",2\n3,third,3\n";

#[test]
fn every_way_of_saving_a_table_gives_the_same_documents() {
    let delimited =
        |delimiter: &str| CLEAN.replace(", ", "\0").replace(',', delimiter).replace('\0', ", ");
    let row_ends =
        |end: &str| CLEAN.replace("two\n", "two\0").replace('\n', end).replace('\0', "\n");
    let titled = ["The header is on line"];
    for (body, warnings) in [
        (CLEAN.to_owned(), &[][..]),
        (format!("\u{feff}{}", row_ends("\r\n")), &[]),
        (row_ends("\r"), &[]),
        (row_ends(",\n"), &[]),
        (row_ends("\n\n,,\n  \n"), &[]),
        (CLEAN.trim_end().into(), &[]),
        (delimited(";"), &[]),
        (delimited("\t"), &[]),
        (delimited("|"), &[]),
        (delimited(", "), &[]),
        (CLEAN.replace("id,text,score", "ID , Text,score "), &[]),
        (CLEAN.replace("id,text,score", "\"id\",\"content\",\"score\""), &[]),
        (format!("Text\n\n{CLEAN}"), &titled),
        (format!("Reviews,,\nContent,all of them,\n,,\n{CLEAN}"), &titled),
        (format!("sep=;\n{}", delimited(";")), &titled),
        (format!("Keys,Data,Data\n{CLEAN}"), &titled),
    ] {
        let read = read("a.CSV", &body);
        assert_eq!(read.texts, ["Hello, \"é\"", "two\nlines", "third"], "{body}");
        assert_eq!(
            (read.ids.concat(), &read.metas[0]),
            ("123".into(), &json!({"score": "1.5"})),
            "{body}"
        );
        let titles = read.skips();
        assert!(titles.iter().all(|skip| skip.ends_with("title above the header")));
        assert_eq!(!titles.is_empty(), warnings == titled, "{body}");
        read.assert_notes(&vec![":"; titles.len()], warnings);
    }
}

#[test]
fn a_table_is_known_without_its_extension() {
    let utf16: Vec<_> =
        "\u{feff}id\ttext\r\n1\té\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let read = read("Book1.txt", utf16);
    assert_eq!(read.texts, ["é"]);
    read.assert_notes(&[], &["format=text"]);
    assert_eq!(
        super::read("a.txt", "Text, and more\nof it.\n").texts,
        ["Text, and more\nof it.\n"]
    );
}

#[test]
fn quotation_marks_in_a_tsv_without_quoting_swallow_no_row() {
    let read = read(
        "a.tsv",
        "text\tn\n\"Hi,\" she said\t1\n\"open\t2\nplain\t3\n5\" tall\t4\n\"open again\t5\n\
         last\t6\n",
    );
    assert_eq!(
        read.texts,
        ["\"Hi,\" she said", "\"open", "plain", "5\" tall", "\"open again", "last"]
    );
    read.assert_notes(&[], &["In 3 of 6 documents, quotation marks"]);
}

#[test]
fn a_bad_row_costs_only_itself() {
    let body =
        b"id,text,n\n1,a,1\n2,one, two,1\n3,caf\xe9,1\n4,\"b\nb\",1\nid,text,n\n5\n6,c\n7,,1\n\
         8,d,1\n9,\"never closed,1\n10,e,1\n";
    let read = read("a.csv", body);
    assert_eq!(read.texts, ["a", "b\nb", "c", "", "d", "e"]);
    read.assert_notes(
        &[
            ":3 it has 4 cells",
            ":4 byte 4",
            ":8 it has 1 cells",
            ":12 a quotation mark",
            ":7 it repeats the header",
        ],
        &["line 12 is never closed", "are empty", "fewer cells"],
    );
    assert_refused("a.csv?strict=true", body, "line 3");
    assert_eq!(super::read("a.csv?encoding=cp1252", body).texts[1], "café");
}

#[test]
fn columns_can_be_named_and_none_hides_another() {
    let read = read("a.tsv?columns=text,parts", "word\tw, o\ncontent\tc\n");
    assert_eq!(
        (read.texts, read.ids),
        (vec!["word".into(), "content".into()], vec!["a.tsv:1".into(), "a.tsv:2".into()])
    );
    assert_eq!(
        super::read("a.csv", ",text,n,n\n0,a,1,2\n").metas,
        [json!({"column_1": "0", "n": "1", "n_2": "2"})]
    );
    assert_eq!(
        super::read("a.csv", "text\none, two; three\n\"a\nb\"\n").texts,
        ["one, two; three", "a\nb"]
    );
    assert_eq!(
        super::read("a.csv?text_field=Review Body", "stars;review body\n5;good\n").texts,
        ["good"]
    );
    assert_eq!(super::read("a.csv", "text\nfirst\ntext, and more\nlast\n").texts.len(), 3);
    assert_eq!(super::read("a.csv?columns=text", "a, b\nc; d\n").texts, ["a, b", "c; d"]);
    assert_refused(
        "a.csv",
        "stars;body\n5;good\n",
        "(its fields: `stars`, `body`); name the one with the text in `text_field`",
    );
    assert_refused("a.csv?columns=a,b", "1,2\n", "`columns` has no field");
    assert_refused("a.tsv?columns=text", "word\tparts\nother\tparts\n", "it has 2 cells");
}

#[test]
fn a_word_in_a_table_without_a_header_is_not_taken_for_one() {
    assert_refused(
        "a.csv",
        "title,body\nA,a\nContents,the table of\nB,b\nC,c\n",
        "`title`, `body`",
    );
    assert_refused("a.tsv", "apple\t1\ncontent\t2\npear\t3\nplum\t4\n", "`columns`");
}

#[test]
fn stray_marks_that_pair_up_swallow_no_row_of_a_tsv() {
    let read =
        read("a.tsv", "id\ttext\n1\t\"Hello\n2\tplain\n3\t6 ft 2\"\n4\t\"def f():\n\treturn\"\n");
    assert_eq!(read.texts, ["\"Hello", "plain", "6 ft 2\"", "def f():\n\treturn"]);
    read.assert_notes(&[], &["quotation marks"]);
}

#[test]
fn a_header_is_never_a_document() {
    for (name, body) in [
        ("a.csv", "\u{feff}id,text\r\n1,a\r\n\u{feff}id,text\r\n2,b\r\n"),
        ("a.csv?columns=id,text", "1,a\n\nid,text\n2,b"),
    ] {
        let read = read(name, body);
        assert_eq!(read.texts, ["a", "b"]);
        read.assert_notes(&[":3 it repeats the header"], &[]);
    }
}

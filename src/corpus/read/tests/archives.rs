use serde_json::json;

use super::write::{compress, tar, zip};
use super::*;

#[test]
fn text_members_become_documents_and_the_rest_are_counted() {
    let members: [(&str, &[u8]); 11] = [
        ("./src/main.rs", b"fn main() {}\r\n"),
        ("src/._main.rs", b"Mac OS X"),
        (".git/HEAD", b"ref: refs/heads/main\n"),
        ("link@", b""),
        ("logo.png", b"\x89PNG\0"),
        ("../x", b"outside"),
        ("__init__.py", b""),
        ("package.json", b"{\n \"name\": \"p\"\n}"),
        ("old.c", b"/* caf\xe9 */"),
        ("broken.gz", b"\x1f\x8b\x08"),
        ("inner.zip", &zip(&[("deep.md", "# Deep")])),
    ];
    for (name, bytes) in [("a.tgz", compress("gz", &tar(&members))), ("a.zip", zip(&members))] {
        let read = read(name, bytes);
        assert_eq!(read.texts, ["fn main() {}\n", "outside", "{\n \"name\": \"p\"\n}", "# Deep"]);
        assert_eq!(
            (&read.ids[0], &read.metas[3]),
            (&format!("{name}/src/main.rs:1"), &json!({"path": "inner.zip/deep.md"}))
        );
        let skips = [
            "old.c:1 byte 7",
            "broken.gz:1 It is damaged",
            "src/._main.rs:1",
            ".git/HEAD:1",
            "link@:1 it is a link",
            "logo.png:1 it is binary",
            "__init__.py:1 it is empty",
        ];
        read.assert_notes(&skips, &["1 of 4 documents are from JSON or CSV members"]);
    }
}

#[test]
fn data_members_are_read_as_records_unless_told_otherwise() {
    let archive = tar(&[
        ("a.jsonl", "{\"text\": \"a\"}\nbad\n"),
        ("b.csv", "text,n\nb,1\n"),
        ("README", "Read me"),
    ]);
    let read = read("a.tar", &archive);
    assert_eq!((read.texts.concat(), &read.ids[1]), ("abRead me".into(), &"a.tar/b.csv:2".into()));
    read.assert_notes(&["a.jsonl:2"], &["1 documents from plain text members"]);
    assert_eq!(super::read("a.tar?format=text", &archive).texts[1], "text,n\nb,1\n");
    assert_eq!(super::read("a.tar", [archive.clone(), archive].concat()).texts.len(), 6);
}

#[test]
fn an_archive_without_usable_text_is_refused() {
    let others = zip(&[("1.json", "{\"body\": \"a\"}"), ("2.json", "{\"body\": \"b\"}")]);
    assert_refused("a.zip", &others, "`text_field`");
    assert_eq!(read("a.zip?text_field=body", &others).texts, ["a", "b"]);
    assert_refused("a.tar", tar(&[("a.bin", "\0")]), "Nothing in it is text");
    assert_refused(
        "a.tar",
        (0..5).fold(b"deep".to_vec(), |inner, _| tar(&[("x", inner)])),
        "more than 4 archives",
    );

    let cut = compress("gz", "{\"text\": \"a\"}\n".repeat(100_000).as_bytes());
    assert_refused(
        "a.tar",
        tar(&[("good.txt", &b"good"[..]), ("cut.jsonl.gz", &cut[..cut.len() - 20])]),
        "member `cut.jsonl.gz`",
    );
}

#[test]
fn a_zip_with_one_name_twice_is_refused() {
    let mut bytes = zip(&[("a.txt", "one"), ("b.txt", "two")]);
    memchr::memmem::find_iter(&bytes.clone(), "b.txt").for_each(|at| bytes[at] = b'a');
    assert_refused("a.zip", bytes, "the same name");
}

#[test]
fn members_are_known_by_their_content_too() {
    let archive = tar(&[
        ("AA/wiki_00", "{\"body\": \"a\"}\n{\"body\": \"b\"}\n"),
        ("c.txt", "n\tbody\n1\tc\n"),
        ("d.parquet", "version https://git-lfs"),
    ]);
    let read = read("a.tar?text_field=body", archive);
    assert_eq!(read.texts, ["a", "b", "c"]);
    read.assert_notes(&["d.parquet:1 It is damaged"], &[]);
}

#[test]
fn an_empty_data_file_does_not_refuse_the_text_beside_it() {
    let read = read("a.tar", tar(&[("a.json", ""), ("b.txt", "text")]));
    assert_eq!(read.texts, ["text"]);
    read.assert_notes(&["a.json:1 it is empty"], &[]);
}

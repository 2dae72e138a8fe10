use super::*;

fn list(lines: &str) -> AddressList {
    let mut list = AddressList::default();
    list.add_lines(lines);
    list.sorted()
}

fn entry<'a>(list: &'a AddressList, address: &str) -> Option<&'a str> {
    list.find(&Address::parse(address)?).map(|entry| entry.text)
}

#[test]
fn a_domain_covers_its_subdomains_by_whole_labels_in_any_spelling() {
    let list = list("example.com\nBücher.DE\nxn--e1afmkfd.xn--p1ai\n10.1.2.3\n2.4");
    for (address, expected) in [
        ("https://example.com", Some("example.com")),
        ("HTTP://user:word@A.b.EXAMPLE.com.:8080/x?y#z", Some("example.com")),
        ("www.example.com/to?url=http://other.org", Some("example.com")),
        ("https://notexample.com", None),
        ("https://example.com.evil.org/example.com", None),
        ("https://example.com@other.org", None),
        ("https://www.xn--bcher-kva.de/", Some("Bücher.DE")),
        ("https://ПРИМЕР.рф/", Some("xn--e1afmkfd.xn--p1ai")),
        ("http://10.1.2.3/", Some("10.1.2.3")),
        ("http://10.1.2.4/", None),
    ] {
        assert_eq!(entry(&list, address), expected, "{address}");
    }
}

#[test]
fn an_address_covers_what_lies_under_its_path() {
    let list = list("example.com/~bad/\nhttps://example.org/a%20b?id=1");
    for (address, is_listed) in [
        ("http://example.com/~bad", true),
        ("https://www.example.com/%7EBad/page.html", true),
        ("http://example.com/~bad?page=2", true),
        ("http://example.com/~badge", false),
        ("http://example.com/", false),
        ("http://example.org/a b?id=1&more", true),
        ("http://example.org/a b?id=12", false),
    ] {
        assert_eq!(entry(&list, address).is_some(), is_listed, "{address}");
    }
}

#[test]
fn the_lists_of_other_tools_are_understood_and_other_lines_are_counted() {
    let list = list("# A list\n\n0.0.0.0 a.org # ads\r\n*.b.org\n.c.org\n||d.org^\nnot one\ne,f");
    for domain in ["a.org", "x.b.org", "c.org", "d.org"] {
        assert!(entry(&list, domain).is_some(), "{domain}");
    }
    assert_eq!(entry(&list, "0.0.0.0"), None);
    assert!(list.unusable_lines().unwrap().starts_with("2 lines"));
}

#[test]
fn an_entry_matches_what_was_meant_or_is_counted_as_unusable() {
    let list = list("a.org/*\nb.org/ads/*\n0.0.0.0 c.org d.org\ne.org#note\nf.org/#/x\ng.org/*/x");
    for address in ["a.org/x", "b.org/ads/1", "c.org", "d.org", "e.org/x"] {
        assert!(entry(&list, address).is_some(), "{address}");
    }
    assert_eq!([entry(&list, "b.org/x"), entry(&list, "f.org/good")], [None, None]);
    assert!(list.unusable_lines().unwrap().starts_with("2 lines"));
}

#[test]
fn entries_whose_hashes_collide_are_told_apart() {
    // With this many on each side, some twenty pairs have the same 32 bits.
    let list = list(&(0..300_000).map(|number| format!("in{number}.org")).join("\n"));
    let find = |host: String| list.find(&Address { host, path: String::new() }).is_some();
    assert!((0..300_000).all(|number| !find(format!("out{number}"))));
    assert!((0..300_000).step_by(100).all(|number| find(format!("in{number}.org"))));
}

#[test]
fn words_match_whole() {
    let words = Words::new(&["Sex".into(), "free money".into(), "казино".into()]);
    for (address, expected) in [
        ("https://sussex.ac.uk/essex", None),
        ("https://a.org/tag/SEX.html", Some(0)),
        ("https://free-money.biz", Some(1)),
        ("https://free.org/no/money", None),
        ("https://a.org/?q=%D0%9A%D0%B0%D0%B7%D0%B8%D0%BD%D0%BE", Some(2)),
        ("https://казино.рф", Some(2)),
    ] {
        assert_eq!(words.find(&Address::parse(address).unwrap()), expected, "{address}");
    }
}

#[test]
fn a_rule_that_hides_part_of_a_page_blocks_nothing() {
    let list = list("a.org##.ad\nb.org#@#.ad\n## A heading\nc.org ## a note");
    let blocked = ["a.org", "b.org", "c.org"].map(|address| entry(&list, address).is_some());
    assert_eq!(blocked, [false, false, true]);
    assert!(list.unusable_lines().unwrap().starts_with("2 lines"));
}

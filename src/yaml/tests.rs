use super::*;

fn root(text: &str) -> Node {
    Document::parse("s.yaml", text).unwrap().root
}

fn error_of(text: &str) -> Error {
    Document::parse_mapping("s.yaml", text).unwrap_err()
}

#[test]
fn scalars_read_as_people_mean_them() {
    assert_eq!(["1_000", "010", "-0x10", "+7"].map(|text| root(text).as_int()), [1000, 8, -16, 7].map(Some));
    assert_eq!(["'3'", "1.0", "_1", "true"].map(|text| root(text).as_int()), [None; 4]);
    assert_eq!(["1e-5", "'0.5'", "2", "1_0.5"].map(|text| root(text).as_f64()), [1e-5, 0.5, 2.0, 10.5].map(Some));
    assert!(root(".nan").as_f64().unwrap().is_nan());
    assert_eq!(["yes", "Off", "true"].map(|text| root(text).as_bool()), [true, false, true].map(Some));
    assert_eq!((root("y").as_bool(), root("no").as_str()), (None, Some("no")));
    assert_eq!(root("1.50").text().unwrap(), "1.50");
    assert_eq!([root("!!str 3").as_str(), root("!unit 3").as_str()], [Some("3"); 2]);
    assert!(["", "~", "NULL", "# only a comment", "---"].iter().all(|text| root(text).is_null()));
    assert!(root("{a: , b: 1}").get("a").is_none());
}

#[test]
fn own_keys_win_a_merge_and_then_the_earlier_base() {
    let document = root("a: &a {p: 1, q: 1}\nb: &b !base {q: 2, r: 2}\nc: {<<: [*a, *b], p: 3}");
    let merged = document.get("c").unwrap();
    assert_eq!(["p", "q", "r"].map(|key| merged.get(key).unwrap().as_int().unwrap()), [3, 1, 2]);
    assert_eq!(merged.entries().unwrap().len(), 3);
}

#[test]
fn a_collection_spans_its_own_text() {
    let text = "a: [1, {b: 2}]\nc:\n  - d: 1\n    e: 2\n# after\nf: 3\n";
    let written = |node: &Node| &text[node.span.start..node.span.end];
    let document = root(text);
    assert_eq!(written(document.get("a").unwrap()), "[1, {b: 2}]");
    assert_eq!(written(&document.get("c").unwrap().items().unwrap()[0]), "d: 1\n    e: 2");
}

#[test]
fn errors_are_named_and_placed() {
    for (text, words, line) in [
        ("a: 1\nb: 2\na: 3", "duplicate key `a`, first seen on line 1", 3),
        ("a:\n\tb: 1", "tab", 2),
        ("a:\n  b: 1\n\tc: 2", "tab", 3),
        ("a: 1\n---\nb: 2", "more than one", 2),
        ("a: &a [*a]", "alias inside", 1),
        ("a: 1\nb: {<<: 3}", "`<<` takes", 2),
        ("a: 1\nb: *c", "not valid YAML", 2),
        ("a: [1", "not valid YAML", 1),
        ("", "is empty", 1),
        ("- 1", "holds a list", 1),
    ] {
        let error = error_of(text);
        let diagnostic = error.diagnostic();
        assert!(diagnostic.message.contains(words) && diagnostic.suggested_fix.is_some(), "{error}");
        assert_eq!((error.reason(), diagnostic.line), (Reason::BadSpec, Some(line)), "{error}");
    }
    assert_eq!(error_of("a: 1\na: 2").diagnostic().labels.len(), 2);
}

#[test]
fn limits_count_what_aliases_stand_for() {
    let nested = |levels: usize, core: &str| format!("{}{core}{}", "[".repeat(levels), "]".repeat(levels));
    assert!(Document::parse("s.yaml", &nested(64, "1")).is_ok());
    for text in [
        nested(65, "1"),
        "{a: ".repeat(50_000),
        "- ".repeat(50_000),
        format!("a: &a {}\nb: {}", nested(40, "1"), nested(40, "*a")),
        format!("a: &a [{}]\nb: [{}]", "0,".repeat(2000), "*a,".repeat(2000)),
        format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a,".repeat(100)),
    ] {
        assert_eq!(error_of(&text).reason(), Reason::LimitExceeded);
    }
}

#[test]
fn a_place_in_a_value_is_found_in_every_style() {
    for text in [
        "a: 形 + target + 1",
        "a: 形 +\n  target",
        "a: | # 注释\n  形 = 1\n\n    target\n",
        "a: |2-\n\n   target\n",
        "a: >-\n  形 +\n  1 + target\nb: 1",
        "a: &x !!str 'it''s 形 target'",
        "a: \"\\u5f62\\n\\\"\\x20\\\n  \\ target\"",
    ] {
        let Document { source, root } = Document::parse("s.yaml", text).unwrap();
        let node = root.get("a").unwrap();
        let start = node.as_str().unwrap().find("target").unwrap();
        let found = node.locate(&source, Span::new(start, start + 6));
        assert_eq!(&text[found.start..found.end], "target", "{text}");
    }
}

#[test]
fn a_reader_lists_the_keys_that_it_did_not_read() {
    let text = "base: &base {atl: 2}\nentry: {rtol: 1, note: a, empty: , <<: *base}";
    let document = Document::parse("s.yaml", text).unwrap();
    let mut fields = document.root_field().get("entry").reader();
    assert_eq!([fields.get("rtol").as_int(), fields.get("atol").as_int()], [Some(1), None]);
    fields.mark_read(&["note"]);
    let unread: Vec<_> = fields.unread().map(|(key, _)| (&text[key.span().start..key.span().end], key.path)).collect();
    assert_eq!(unread, [("empty", "entry.empty".to_owned()), ("atl", "entry.atl".to_owned())]);
}

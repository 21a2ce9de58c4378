//! Delimiters, encodings, comments, titles and quotes.

use pairlink_graph::read::{self, Delimiter, ReadOptions};

use crate::*;

#[test]
fn all_text_layouts_give_same_graph() {
    for text in [
        "ann bob\nbob cy",
        "  ann   bob \nbob\tcy\n",
        "ann,bob\r\nbob, cy\r\n",
        "ann;bob\rbob;cy\r",
        "ann|bob\nbob|cy\n",
        "\u{feff}Source\tTarget\n\nann\tbob\n\t\nbob\tcy\t\n",
        "\"from\",\"to\"\n\"ann\",\"bob\"\n,\n\"bob\",\"cy\"\n",
        "# a comment, with \"one quote\n% another\nann bob\n# here too\nbob cy\n",
        "Links from ann to others\nExported 1 May, 2024\n\nHEAD,TAIL\nann,bob\nbob,cy\n",
        "sep=;\nnode1;node2\nann;bob\nbob;cy\n",
        "#node1\tnode2\nann\tbob\nbob\tcy\n",
        "Target,Source\nbob,ann\nTarget,Source\ncy,bob\n",
        ",source,target\n0,ann,bob\n1,bob,cy\n",
        "\"from\" \"to\"\n\"1\" \"ann\" \"bob\"\n\"2\" \"bob\" \"cy\"\n",
        "person,friend\nann,bob\nbob,cy\n",
        "Our friends,\n,\nann,bob\nbob,cy\n",
        "ann bob {}\nbob cy {}\n",
    ] {
        assert_eq!(read_edges(text), ["ann-bob", "bob-cy"], "{text:?}");
    }
}

#[test]
fn names_are_preserved_verbatim() {
    assert_eq!(read_edges("alice bob\n007 7\nNA null\n"), ["007-7", "NA-null", "alice-bob"]);
    assert_eq!(read_edges("New York\tSan José\nOslo\tNew York\n"), ["New York-Oslo", "New York-San José"]);
    assert_eq!(read_edges("\"Lee, A.\",\"say \"\"hi\"\"\"\n"), ["Lee, A.-say \"hi\""]);
    assert_eq!(read_edges("\"Weird Al\" Y.\t5\" disk\n"), ["\"Weird Al\" Y.-5\" disk"]);
}

#[test]
fn data_like_first_row_is_not_header() {
    assert_eq!(read_edges("node1 node2\nnode2 node3\n"), ["node1-node2", "node2-node3"]);
    assert_eq!(read_edges("drug:aspirin gene:ptgs\ndrug:statin gene:hmgcr\n").len(), 2);
    assert_eq!(read_edges("a b\nc d\ne f\nfrom to\n").len(), 4);
}

#[test]
fn unrecognised_header_is_ambiguous_and_can_be_declared() {
    let text: String =
        (0..30).fold("left,right\n".to_owned(), |text, index| text + &format!("n{index},n{}\n", index + 1));
    assert_rejected(&text, &["ReadOptions::header = Some(true)"]);
    assert_eq!(read_with(&text, &ReadOptions { header: Some(true), ..Default::default() }).graph.edge_count(), 30);
    let no_header = ReadOptions { header: Some(false), ..Default::default() };
    assert_eq!(format_edges(&read_with("from,to\n", &no_header).graph), ["from-to"]);
}

#[test]
fn ambiguous_comment_lines_produce_note() {
    let text = "source,target\n#rust,#go\nc,d\n";
    assert_eq!(read_edges(text), ["#go-#rust", "c-d"]);
    assert!(has_hint(&read_default(text), Hint::COMMENTS));
    assert_eq!(
        format_edges(&read_with(text, &ReadOptions { comments: Some(true), ..Default::default() }).graph),
        ["c-d"]
    );
    assert!(has_hint(&read_default("#rust #go\nc d\n"), Hint::NO_COMMENTS));
    let no_comments = ReadOptions { comments: Some(false), ..Default::default() };
    assert_eq!(read_with("#rust #go\nc d\n", &no_comments).graph.edge_count(), 2);
}

#[test]
fn gzip_and_utf16_are_detected() {
    let text = "source\ttarget\r\nÅse\t李\r\n";
    let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
    let little_endian: Vec<u8> = units().flat_map(u16::to_le_bytes).collect();
    let joined = [compress_gzip("Åse\t"), compress_gzip("李\n")].concat();
    for bytes in [
        compress_gzip(text),
        compress_gzip(&little_endian),
        little_endian,
        units().flat_map(u16::to_be_bytes).collect(),
        joined,
    ] {
        assert_eq!(read_edges(bytes), ["Åse-李"]);
    }
    assert_rejected(&compress_gzip(text)[..20], &["edges.txt", "truncated or corrupt"]);
}

#[test]
fn other_encodings_require_option() {
    let latin = b"a,b\nJos\xe9,b\n";
    assert_rejected(latin, &["line 2", "ReadOptions::encoding"]);
    assert_rejected(b"a\0,\0b\0", &["ReadOptions::encoding"]);
    let with_encoding = |label: &str| ReadOptions { encoding: Some(label.into()), ..Default::default() };
    assert_eq!(format_edges(&read_with(latin, &with_encoding("latin1")).graph), ["José-b", "a-b"]);
    assert_error_contains(read_named("x", latin, &with_encoding("latn1")), &["did you mean \"latin1\""]);
}

#[test]
fn malformed_row_error_has_line_number() {
    for line_ending in ["\n", "\r\n", "\r"] {
        assert_rejected(["a,b", "", "b,c", "d", "e,f"].join(line_ending), &["edges.txt, line 4", "target is missing"]);
    }
    assert_rejected("source,target\n\"a\nb\",c\nLee, A.,b\n", &["line 4", "3 cells"]);
    assert_rejected("a,b\n\"c,d\ne,f\n", &["line 2", "quote"]);
    assert_rejected("a,b\n\"c,d\ne,\"f\"\n", &["line 2", "quote"]);
    assert_rejected("a\nb\n", &["ReadOptions::delimiter"]);
}

#[test]
fn explicit_delimiter_overrides_detection() {
    let options = ReadOptions { delimiter: Some(Delimiter::Spaces), ..Default::default() };
    assert_eq!(format_edges(&read_with("a,1 b,2\n", &options).graph), ["a,1-b,2"]);
}

#[test]
fn empty_input_error_gives_reason() {
    assert_rejected("", &["no edges"]);
    assert_rejected("# only this\n", &["no edges"]);
    assert_rejected("source,target\n", &["a header and no edges"]);
    assert_error_contains(read::graph("no/such.csv", &ReadOptions::default()), &["no/such.csv"]);
}

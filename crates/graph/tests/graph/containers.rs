//! Workbooks, zip archives and zstd.

use std::io::{Cursor, Write};

use crate::*;

/// Written by openpyxl. Its sheets are `Cover`, `Trade` with a title and a table at B4, `Nodes`, a hidden one and an
/// empty one.
const WORKBOOK: &[u8] = include_bytes!("workbook.xlsx");

fn create_zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(*name, zip::write::SimpleFileOptions::default().compression_level(Some(3))).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// Returns [`WORKBOOK`] with the contents of the member `name` replaced by the result of `edit`.
fn edit_workbook(name: &str, edit: impl Fn(&str) -> String) -> Vec<u8> {
    let mut archive = zip::ZipArchive::new(Cursor::new(WORKBOOK)).unwrap();
    let members = Vec::from_iter((0..archive.len()).map(|index| {
        let member = archive.by_index(index).unwrap();
        let member_name = member.name().unwrap().into_owned();
        let text = std::io::read_to_string(member).unwrap();
        (if member_name.ends_with(name) { edit(&text) } else { text }, member_name)
    }));
    create_zip(&Vec::from_iter(members.iter().map(|(text, name)| (&**name, text.as_bytes()))))
}

fn append_cells(cells: &str) -> Vec<u8> {
    edit_workbook("sheet2.xml", |text| text.replace("</sheetData>", &format!("<row>{cells}</row></sheetData>")))
}

#[test]
fn sheet_gives_same_graph_as_clean_csv() {
    let csv = "from,to,weight,date\n1,2,1.5,2024-01-02\n2,007,2,2024-01-02 12:00\n\"a \"\"b\"\"\tc\",1234567890123,3,2024-01-03";
    let loaded = read_default(WORKBOOK);
    assert_eq!(loaded.graph, read_default(csv).graph);
    assert!(
        loaded.summary.contains(r#"sheet "Trade" and not "Cover", "Nodes", header on line 4"#),
        "{}",
        loaded.summary
    );
    let graph = read_with_nodes("1 2", WORKBOOK, ReadOptions::default()).unwrap().graph;
    assert_eq!(format_nodes(&graph), ["1//Ann", "2//", "9//Bob"]);
}

#[test]
fn empty_cell_keeps_its_column() {
    let loaded = read_default(append_cells("<c r='B20'><v>77</v></c><c r='D20'><v>5</v></c>"));
    assert_eq!(format_edges(&loaded.graph), read_edges(WORKBOOK));
    assert!(has_note(&loaded, "empty target"));
}

#[test]
fn two_sheets_of_edges_are_ambiguous() {
    let workbook = edit_workbook("xl/workbook.xml", |text| text.replace("hidden", "visible"));
    assert_rejected(workbook, &["\"Trade\"", "\"Old\""]);
}

#[test]
fn workbook_beyond_limit_is_rejected() {
    assert_rejected(append_cells("<c r='XFD1048576'><v>1</v></c>"), &["columns"]);
    let tall_cells = String::from_iter((10..3000).map(|row| format!("<c r='NAA{row}'><v>1</v></c>")));
    assert_rejected(append_cells(&tall_cells), &["bytes of cells"]);
    assert_rejected(append_cells(&("<a>".repeat(300) + &"</a>".repeat(300))), &["nested"]);
    let fonts = format!("<font><name val='{}'/></font>{}</fonts>", "x".repeat(100_000), "<font/>".repeat(3000));
    assert_rejected(edit_workbook("styles.xml", |text| text.replace("</fonts>", &fonts)), &["styles"]);
    let declared_range = edit_workbook("sheet2.xml", |text| text.replace("B2:E8", "A1:XFD1048576"));
    assert_eq!(read_edges(declared_range).len(), 3);
}

#[test]
fn sheets_that_share_member_are_rejected() {
    let workbook = edit_workbook("xl/workbook.xml", |text| {
        let sheets = (0..500).map(|index| format!(r#"<sheet name="S{index}" sheetId="{index}" r:id="rId2"/>"#));
        text.replace("</sheets>", &(String::from_iter(sheets) + "</sheets>"))
    });
    assert_rejected(workbook, &["share a zip member"]);
}

#[test]
fn export_is_detected_by_member_name() {
    assert_eq!(read_edges(create_zip(&[("kg/train2id.txt", b"2\n0 1 5\n1 2 6\n")])), ["0>1 5", "1>2 6"]);
}

#[test]
fn zip_member_is_chosen_only_on_evidence() {
    let gml = b"graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]";
    let compressed_text = compress_gzip("1 2");
    for members in [
        &[("data/g.adjlist.gz", &compressed_text[..]), ("__MACOSX/._g", b"x"), ("README.md", b"x")][..],
        &[("g_nodes.csv", b"x"), ("g.csv", b"1,2")],
        &[("a.csv", b"x"), ("edges.csv", b"1,2")],
        &[("g.txt", b"x"), ("g.gml", gml)],
    ] {
        assert_eq!(read_edges(create_zip(members)), ["1-2"]);
    }
    assert_eq!(read_edges(create_zip(&[("g.xlsx", WORKBOOK)])).len(), 3);
    assert_rejected(create_zip(&[("train.txt", b"1 2"), ("test.txt", b"1 2")]), &["\"train.txt\", \"test.txt\""]);
    assert_rejected(create_zip(&[("g.zip", &create_zip(&[("g.txt", b"1 2")]))]), &["contains another"]);
    assert_rejected(create_zip(&[("META-INF/manifest.xml", b"")]), &["OpenDocument"]);
}

#[test]
fn zip_member_cannot_exceed_limit_or_declared_size() {
    let archive = create_zip(&[("g.txt", b"1 2\n2 3\n")]);
    let size_offset = archive.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap() + 24;
    for (size, expected_text) in [(1_u32 << 30, "200 times"), (4, "zip")] {
        let mut archive = archive.clone();
        archive[size_offset..][..4].copy_from_slice(&size.to_le_bytes());
        assert_rejected(archive, &[expected_text]);
    }
}

#[test]
fn zstd_is_decompressed_within_limits() {
    let compress = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    let graph = read_named("g.adjlist.zst", compress(b"a b c"), &ReadOptions::default()).unwrap().graph;
    assert_eq!(format_edges(&graph), ["a-b", "a-c"]);
    assert_rejected(&compress(b"a b\nb c\n")[..12], &["zstd", "truncated"]);
    // A frame header that declares a window of 2^31 bytes.
    assert_rejected(b"\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00", &["zstd", "memory"]);
    let bomb = compress(format!("# {}\n", "x".repeat(1 << 20)).as_bytes()).repeat(5000);
    assert_rejected(create_zip(&[("g.zst", &bomb)]), &["200 times"]);
}

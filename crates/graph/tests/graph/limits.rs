//! Input that exceeds a limit is rejected, even if it is infinite.

use std::io::{self, Read};

use pairlink_graph::read::{self, ReadOptions, limits};

use crate::*;

fn read_infinite(prefix: &str, repeated_byte: u8) -> pairlink_graph::Result<read::LoadedGraph> {
    read::graph_from(prefix.as_bytes().chain(io::repeat(repeated_byte)), "pipe", &ReadOptions::default())
}

#[test]
fn unterminated_line_quote_or_tag_is_rejected() {
    assert_error_contains(read_infinite("a,b\n", b'x'), &["line 2", "bytes in a line"]);
    assert_error_contains(read_infinite("a,b\n\"", b'\n'), &["line 2", "quote"]);
    assert_error_contains(read_infinite("<graphml><graph><node id=\"", b'x'), &["limit"]);
}

#[test]
fn excess_cells_columns_or_depth_are_rejected() {
    assert_rejected(format!("a,b\nb,c\n{}", ",x".repeat(limits::MAX_CELLS)), &["cells in a row"]);
    assert_rejected(",x".repeat(limits::MAX_COLUMNS), &["columns"]);
    assert_rejected(format!("<graphml><graph>{}", "<a>".repeat(limits::MAX_XML_DEPTH)), &["nested"]);
}

#[test]
fn small_file_cannot_declare_huge_graph() {
    let format_matrix = |size| format!("%%MatrixMarket matrix coordinate pattern general\n{size}\n1 2\n");
    assert_rejected(format_matrix("400000000 400000000 1"), &["line 2", "limit"]);
    assert_rejected(format_matrix("9 9 3000000000"), &["line 2", "edges"]);
    assert_rejected(format_matrix("400000000 400000000 400000000"), &["declares"]);
}

#[test]
fn gzip_bomb_is_rejected() {
    let member = compress_gzip(format!("# {}\n", "x".repeat(1 << 20)));
    assert_rejected(member.repeat(1000), &["200 times its size"]);
}

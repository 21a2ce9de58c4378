//! Files of vectors.

use std::fs;

use pairlink_core::Vectors;
use pairlink_embed::file;
use pairlink_graph::Graph;

fn build_edge_graph(source: &str, target: &str) -> Graph {
    Graph::from_edges([(source, target)]).unwrap()
}

#[test]
fn vectors_round_trip_exactly_by_name() {
    let directory = tempfile::tempdir().unwrap();
    let vectors = Vectors::new(2, vec![0.1, -1e-30, 3e38, 0.0]).unwrap();
    for (name, [source, target]) in [("v.txt", ["007", "7"]), ("v.npy", [" New York", "a\t\"b"])] {
        let path = directory.path().join(name);
        file::write(&path, build_edge_graph(source, target).schema(), &vectors).unwrap();
        assert_eq!(
            file::read(&path, build_edge_graph(target, source).schema()).unwrap().values(),
            [3e38, 0.0, 0.1, -1e-30]
        );
        assert!(
            file::read(&path, build_edge_graph(source, "c").schema())
                .unwrap_err()
                .to_string()
                .contains("\"c\" has no vector")
        );
        assert!(file::write(&path, build_edge_graph(source, "b\nc").schema(), &vectors).is_err());
    }
    assert_eq!(fs::read_to_string(directory.path().join("v.txt")).unwrap(), "2 2\n007 0.1 -1e-30\n7 3e38 0.0\n");

    let path = directory.path().join("v.npy");
    let graph = build_edge_graph(" New York", "a\t\"b");
    let bytes = fs::read(&path).unwrap();
    assert!(bytes.starts_with(b"\x93NUMPY\x01\x00v\x00{'descr': '<f4', 'fortran_order': False, 'shape': (2, 2, ), } "));
    for length in 0..bytes.len() {
        fs::write(&path, &bytes[..length]).unwrap();
        assert!(file::read(&path, graph.schema()).unwrap_err().to_string().contains("v.npy"));
    }
}

#[test]
fn malformed_text_errors_name_the_cause() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, expected) in [
        ("", "no row"),
        ("2 0\na\nb\n", "line 1"),
        ("2 2\na 1 2\nb 1\n", "line 3"),
        ("a,1,2x\nb,1,2\n", "line 1: \"2x\" is not a number"),
        ("3 1\na 1\nb 1\n", "declares 3"),
        ("2 1\na 1\na 1\n", "two vectors"),
        ("2 1\na 1\nb nan\n", "not finite"),
    ] {
        fs::write(&file, text).unwrap();
        let error = file::read(file.path(), build_edge_graph("a", "b").schema()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn text_dialects_give_equal_vectors() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for text in [
        "\u{feff}2 3\r\n0 0.5 -1 2 \r\n#b 3 4 5e0 \r\n\r\n",
        "\" 9 9 9\n, 9 9 9\n#b 3 4 5\n0 0.5 -1 2",
        "0\t0.5\t-1\t2\n#b\t3\t4\t5\n",
        "0\t0.5 -1 2\n#b\t3 4 5\n",
        "node,x,y,z\n\"0\",0.5,-1,2\n#b,3,4,5\n,,,\n",
        "0,1,2,3\n0,0.5,-1,2\n#b,3,4,5\n",
        ",name,0,1,2\n0,#b,3,4,5\n1,0,0.5,-1,2\n",
        "id;d1;d2;d3\n0;0,5;-1;2\n#b;3;4;5,0\n",
        "\"V1\" \"V2\" \"V3\"\n\"0\" 0.5 -1 2\n\"#b\" 3 4 5\n",
    ] {
        fs::write(&file, text).unwrap();
        let vectors = file::read(file.path(), build_edge_graph("0", "#b").schema())
            .unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(vectors.values(), [0.5, -1.0, 2.0, 3.0, 4.0, 5.0], "{text:?}");
    }
}

/// Reads a `.npy` file of format 2.0 for the nodes `a` and `b`. Its header is `header`, with the declared length
/// `header_size`.
fn read_npy(header: &str, header_size: usize, data: &[u8]) -> pairlink_core::Result<Vectors> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("v.npy");
    fs::write(&path, [b"\x93NUMPY\x02\x00", &(header_size as u32).to_le_bytes()[..], header.as_bytes(), data].concat())
        .unwrap();
    fs::write(directory.path().join("v.names.txt"), "a\nb\n").unwrap();
    file::read(&path, build_edge_graph("a", "b").schema())
}

#[test]
fn invalid_npy_headers_are_rejected() {
    let format_header =
        |dtype: &str, shape: &str| format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}}}\n");
    let data = [1.0f32, 2.0].map(f32::to_le_bytes).concat();
    let valid_header = format_header("<f4", "(2, 1)");
    assert_eq!(read_npy(&valid_header, valid_header.len(), &data).unwrap().values(), [1.0, 2.0]);
    assert!(read_npy(&valid_header, u32::MAX as usize, &data).is_err());

    let nested_shape = "(".repeat(4000) + &")".repeat(4000);
    for (dtype, shape, expected) in [
        ("<i4", "(2, 1)", "float32 or float64"),
        ("<f2", "(2, 2)", "float32 or float64"),
        ("<f4", "(2,)", "two-dimensional"),
        ("<f4", "(2, 0)", "two-dimensional"),
        ("<f4", "(4294967296, 4294967296)", "two-dimensional"),
        ("<f4", "(0x100000000, 4_294_967_296)", "two-dimensional"),
        ("<f4", &nested_shape, "two-dimensional"),
        ("<f4", "(2, 1000000000000)", "8 bytes of data are not 2 vectors of size 1000000000000"),
    ] {
        let header = format_header(dtype, shape);
        let message = read_npy(&header, header.len(), &data).unwrap_err().to_string();
        assert!(message.contains(expected), "{dtype} {shape}: {message}");
    }
}

#[test]
fn npy_reads_float64_in_fortran_order() {
    let directory = tempfile::tempdir().unwrap();
    let header = format!("{:117}\n", "{'descr': '<f8', 'fortran_order': True, 'shape': (2, 3), }");
    let data = [1.0f64, 4.0, 2.0, 5.0, 3.0, 6.0].map(f64::to_le_bytes).concat();
    fs::write(directory.path().join("v.npy"), [b"\x93NUMPY\x01\x00v\x00", header.as_bytes(), &data].concat()).unwrap();
    fs::write(directory.path().join("v.names.txt"), "\u{feff}b\r\na\r\n\r\n").unwrap();
    let vectors = file::read(&directory.path().join("v.npy"), build_edge_graph("a", "b").schema()).unwrap();
    assert_eq!(vectors.values(), [4.0, 5.0, 6.0, 1.0, 2.0, 3.0]);
}

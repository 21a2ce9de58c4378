//! Parquet. pyarrow wrote the sample, with zstd, from
//! `{"source": ["007", "é"], "tags": [[1], []], "target": [7.0, 7.0], "weight": [0.5, 2], "date": 2024-03-14 twice}`.

use crate::*;

const SAMPLE: &[u8] = include_bytes!("edges.parquet");

#[test]
fn typed_columns_are_read_like_text() {
    assert_eq!(read_edges(SAMPLE), ["007-7=0.5@1710374400", "7-é=2@1710374400"]);
}

#[test]
fn corrupt_file_returns_error_without_panic() {
    assert_rejected(&SAMPLE[..SAMPLE.len() - 1], &["edges.txt", "corrupt"]);
    let rejected_mutations =
        (0..SAMPLE.len()).flat_map(|offset| [1, 0x40, 0xff].map(|bits| (offset, bits))).filter(|&(offset, bits)| {
            let mut bytes = SAMPLE.to_vec();
            bytes[offset] ^= bits;
            read_named("x", bytes, &ReadOptions::default()).is_err()
        });
    assert!(rejected_mutations.count() > 100);
}

/// pyarrow wrote the sample, with the columns `source` (decimals 7 and 8 of scale 0), `target` (UUIDs), `other` (3.0 and
/// NaN) and `time` (0.25 s and 0.5 s after the epoch, in nanoseconds).
#[test]
fn logical_types_and_nan_are_converted() {
    let sample = include_bytes!("logical_types.parquet");
    let expected = ["00000000-0000-0000-0000-0000000000ff-7@250000", "12345678-9abc-def0-1234-56789abcdef0-8@500000"];
    assert_eq!(read_edges(sample), expected);
    let graph = read_with(sample, &ReadOptions { target: "other".into(), ..Default::default() }).graph;
    assert_eq!(format_nodes(&graph), ["3//", "7//", "8//"]);
}

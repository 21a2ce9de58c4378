//! Dated edges. The expected values are from `date -u -d DATE +%s`.

use pairlink_graph::read::{Column, DateOrder, ReadOptions};

use crate::*;

const MARCH_14_2024: i64 = 1_710_374_400;
const FEBRUARY_1_2024: i64 = 1_706_745_600;
const JANUARY_2_2024: i64 = 1_704_153_600;

fn format_dated_edges(cells: &[&str]) -> String {
    cells
        .iter()
        .enumerate()
        .fold("from\tto\tDate\n".into(), |text, (index, cell)| text + &format!("hub\tn{index}\t{cell}\n"))
}

fn read_times(cells: &[&str]) -> Vec<i64> {
    let graph = read_default(format_dated_edges(cells)).graph;
    let mut edges = Vec::from_iter(graph.edges());
    edges.sort_by_key(|edge| {
        [edge.pair.source, edge.pair.target].map(|node| graph.schema().name(node)).into_iter().max()
    });
    edges.into_iter().filter_map(|edge| edge.time).collect()
}

#[test]
fn common_date_formats_are_parsed() {
    for cell in [
        "2024-03-14",
        "2024/3/14",
        "14.03.2024",
        "14/03/2024",
        "3/14/24",
        "14 Mar 2024",
        "March 14, 2024",
        "14-Mar-24",
        "1710374400",
    ] {
        assert_eq!(read_times(&[cell]), [MARCH_14_2024], "{cell}");
    }
    for cell in [
        "2024-03-14T13:30:00Z",
        "2024-03-14 13:30",
        "2024-03-14 13:30:00.250",
        "2024-03-14 13:30:00 UTC",
        "2024-03-14T15:30:00+02:00",
        "3/14/2024 1:30 PM",
        "Thu, 14 Mar 2024 13:30:00 +0000",
        "1710423000.5",
    ] {
        assert_eq!(read_times(&[cell]), [MARCH_14_2024 + 13 * 3600 + 1800], "{cell}");
    }
}

#[test]
fn one_unambiguous_date_determines_column_order() {
    assert_eq!(read_times(&["01/02/2024", "14/03/2024"]), [FEBRUARY_1_2024, MARCH_14_2024]);
    assert_eq!(
        read_times(&["01/02/2024", "03/14/2024", "02/01/2024"]),
        [JANUARY_2_2024, MARCH_14_2024, FEBRUARY_1_2024]
    );
    assert_rejected(format_dated_edges(&["14/03/2024", "03/14/2024"]), &["line 3", "opposite order"]);
}

#[test]
fn ambiguous_date_order_error_has_hints() {
    let text = format_dated_edges(&["01/02/2024"]);
    assert_rejected(&text, &["line 2", "01/02/2024", "ReadOptions::date_order"]);
    let options = ReadOptions { date_order: Some(DateOrder::MonthFirst), ..Default::default() };
    assert_eq!(read_with(&text, &options).graph.columns().times, [JANUARY_2_2024]);
}

#[test]
fn incomparable_times_are_rejected() {
    assert_rejected(format_dated_edges(&["2024-03-14", "soon"]), &["line 3", "ReadOptions::time = Column::Absent"]);
    assert_rejected(format_dated_edges(&["2024-02-30"]), &["line 2"]);
    assert_rejected(format_dated_edges(&["2024-03-14", "2025"]), &["line 3", "bare number"]);
}

#[test]
fn time_column_is_reported_and_can_be_disabled() {
    let text = format_dated_edges(&["2024-03-14", ""]);
    assert_eq!(read_default(&text).time_column.as_deref(), Some("Date"));
    assert!(has_note(&read_default(&text), "1 row without a time"));
    assert!(!read_with(&text, &ReadOptions { time: Column::Absent, ..Default::default() }).graph.has_timestamps());
    assert_eq!(read_default("from,to,sent_at\na,b,2024-03-14\n").time_column.as_deref(), Some("sent_at"));
    assert_eq!(read_default("from,to,travel_time\na,b,35\n").time_column, None);
}

#[test]
fn fractions_are_kept_if_the_order_depends_on_them() {
    assert_eq!(read_times(&["0.25", "0.5", "-0.25", "0.75"]), [250_000, 500_000, -250_000, 750_000]);
    let cells = ["2024-03-14 00:00:00.25", "2024-03-14T00:00:00.5Z"];
    assert_eq!(read_times(&cells), [250_000, 500_000].map(|micros| MARCH_14_2024 * 1_000_000 + micros));
    assert_eq!(read_default(format_dated_edges(&cells)).graph.schema().time_scale(), Some(1_000_000));
    assert_eq!(read_times(&["1.5", "2.25", "2.5", "3"]), [1, 2, 2, 3]);
}

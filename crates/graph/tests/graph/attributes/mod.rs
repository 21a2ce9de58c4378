//! Node attributes.

mod building;
mod inference;
mod leaks;
mod options;
mod round_trip;
mod sources;

use pairlink_graph::attributes::AttributeType;

use crate::*;

/// Reads a table whose first column has the ids `n0`, `n1` and so on, and whose other columns have `header` and `rows`.
fn try_read_table(header: &str, rows: &[impl AsRef<str>], options: ReadOptions) -> pairlink_graph::Result<LoadedGraph> {
    let lines = rows.iter().enumerate().map(|(index, row)| format!("n{index}\t{}\n", row.as_ref()));
    read_with_nodes("n0 n1", format!("id\t{header}\n{}", String::from_iter(lines)), options)
}

#[track_caller]
fn read_table(header: &str, rows: &[impl AsRef<str>]) -> LoadedGraph {
    try_read_table(header, rows, ReadOptions::default()).unwrap()
}

/// Formats the attribute `name` as its type and the value of each node, as in `number: 1 / _ / 2`.
#[track_caller]
fn format_attribute(graph: &Graph, name: &str) -> String {
    let values = graph.find_attribute(name).unwrap_or_else(|| panic!("no {name} in {:?}", graph.attributes())).values();
    let cells =
        Vec::from_iter(graph.nodes().map(|node| values.get(node).map_or("_".into(), |value| value.to_string())));
    format!("{}: {}", values.attribute_type(), cells.join(" / "))
}

fn format_report(loaded: &LoadedGraph) -> String {
    loaded.attribute_report.to_string()
}

fn select_attributes(names: &[&str]) -> ReadOptions {
    ReadOptions { attributes: Some(names.iter().map(|&name| name.to_owned()).collect()), ..ReadOptions::default() }
}

fn set_type(name: &str, attribute_type: AttributeType) -> ReadOptions {
    ReadOptions { attribute_types: vec![(name.to_owned(), attribute_type)], ..ReadOptions::default() }
}

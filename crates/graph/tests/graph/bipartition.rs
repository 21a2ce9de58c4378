//! Inferring the two sides of a bipartite graph.

use pairlink_graph::{Graph, Pair, read::ReadOptions};

use crate::*;

/// Formats a complete bipartite graph of five users and five items. If `has_swapped_rows`, some rows are reversed.
fn format_biclique(has_swapped_rows: bool) -> String {
    let row = |index: usize| {
        let user = index / 5;
        let item = index % 5;
        if has_swapped_rows && index % 3 == 1 { format!("i{item} u{user}\n") } else { format!("u{user} i{item}\n") }
    };
    (0..25).map(row).collect()
}

fn is_valid_pair(graph: &Graph, source: &str, target: &str) -> bool {
    graph.is_type_valid(Pair::new(graph.schema().node(source).unwrap(), graph.schema().node(target).unwrap()))
}

#[test]
fn only_pairs_across_sides_are_valid() {
    let loaded = read_default(format_biclique(true) + "u9 i0\n");
    assert!(has_hint(&loaded, Hint::NO_INFER_SIDES));
    assert!(is_valid_pair(&loaded.graph, "u9", "i3") && is_valid_pair(&loaded.graph, "i3", "u9"));
    assert!(!is_valid_pair(&loaded.graph, "u9", "u1") && !is_valid_pair(&loaded.graph, "i0", "i1"));
    let untyped = read_with(format_biclique(true), &ReadOptions { infer_sides: false, ..Default::default() });
    assert!(is_valid_pair(&untyped.graph, "u0", "u1") && untyped.notes.is_empty());
}

#[test]
fn small_component_has_sides_only_if_columns_determine_them() {
    let determined = read_default(format_biclique(false) + "u8 i8\n").graph;
    assert!(is_valid_pair(&determined, "u8", "i0") && !is_valid_pair(&determined, "u8", "u0"));
    let undetermined = read_default(format_biclique(true) + "u8 i8\n").graph;
    assert!(is_valid_pair(&undetermined, "u8", "i0") && is_valid_pair(&undetermined, "u8", "u0"));
}

#[test]
fn trees_rings_and_odd_cycles_have_no_sides() {
    let graph = |get_neighbour: fn(usize) -> usize| {
        Graph::from_edges((0..100).map(|index| (index.to_string(), get_neighbour(index).to_string())))
    };
    assert!(graph(|index| index / 3).unwrap().infer_sides().is_none());
    assert!(graph(|index| (index + 1) % 100).unwrap().infer_sides().is_none());
    assert_eq!(read_default(format_biclique(false) + "x y\ny z\nz x\n").graph.schema().type_count(), 0);
}

//! The graph's queries against brute force over its list of edges.

use std::collections::{BTreeMap, BTreeSet};

use pairlink_graph::{Edge, EdgeColumns, Graph, GraphBuilder, IncidentEdge, NodeId, Pair, Schema};
use petgraph::{Directed, Undirected};
use proptest::prelude::*;

use crate::{graphs::*, *};

proptest! {
    #![proptest_config(create_config(200))]

    #[test]
    fn queries_match_edge_scan(graph in arbitrary_graph()) {
        let directed = |pair: Pair| graph.schema().is_directed(pair.relation);
        for node in graph.nodes() {
            let mut incident_edges = BTreeSet::new();
            let mut weights = BTreeMap::new();
            for Edge { pair, weight, .. } in graph.edges() {
                for (oriented_pair, is_incoming) in [(pair, false), (pair.reversed(), directed(pair))] {
                    if oriented_pair.source == node {
                        let neighbour = oriented_pair.target;
                        incident_edges.insert(IncidentEdge { neighbour, relation: pair.relation, is_incoming });
                        *weights.entry(oriented_pair.target).or_insert(0.0) += weight.unwrap_or(0.0);
                    }
                }
            }
            prop_assert!(graph.incident_edges(node).iter().eq(&incident_edges));
            prop_assert!(graph.neighbours(node).iter().eq(weights.keys()));
            prop_assert!(graph.neighbour_weights(node).map_or(!graph.is_weighted(), |actual| actual.iter().eq(weights.values())));
            for other in graph.nodes() {
                prop_assert_eq!(graph.linked(node, other), weights.contains_key(&other));
                for pair in graph.schema().relation_ids().map(|relation| Pair::new(node, other).with_relation(relation)) {
                    let expected_index =
                        graph.pairs().position(|edge| edge == pair || (!directed(pair) && edge == pair.reversed()));
                    prop_assert_eq!(graph.find_edge_index(pair), expected_index);
                }
            }
        }
    }

    #[test]
    fn duplicates_sum_and_mirrors_take_larger_sum(
        rows in prop::collection::vec((0..4u32, 0..4u32, 0..9u8, 0..9i64), 0..30),
        directed: bool,
    ) {
        let mut builder = GraphBuilder::new();
        let relation = builder.add_relation("");
        builder.set_directed(relation, directed);
        let nodes = ["a", "b", "c", "d"].map(|name| builder.add_node(name));
        for &(source, target, weight, time) in &rows {
            builder.insert_edge(Edge { pair: Pair::new(NodeId(source), NodeId(target)), weight: Some(weight.into()), time: Some(time) }).unwrap();
        }
        let (graph, counts) = builder.build_with_counts();
        let mut expected = Vec::new();
        for pair in nodes.iter().flat_map(|&a| nodes.map(|b| Pair::new(a, b))) {
            let find_duplicates = |Pair { source, target, .. }| {
                rows.iter().filter(move |row| (row.0, row.1) == (source.0, target.0))
            };
            let orientations = [pair, if directed { pair } else { pair.reversed() }];
            let time = orientations.into_iter().flat_map(find_duplicates).map(|row| row.3).min();
            let sum_weights = |orientation| find_duplicates(orientation).map(|row| f32::from(row.2)).sum::<f32>();
            let weight = orientations.map(sum_weights).into_iter().reduce(f32::max);
            if time.is_some() && (pair.source < pair.target || directed && pair.source != pair.target) {
                expected.push(Edge { pair, weight, time });
            }
        }
        let self_loops = rows.iter().filter(|row| row.0 == row.1).count();
        prop_assert_eq!((counts.self_loops, counts.duplicates), (self_loops, rows.len() - self_loops - expected.len()));
        prop_assert_eq!(graph.edges().collect::<Vec<_>>(), expected);
    }

    #[test]
    fn filter_linked_matches_filter(graph in arbitrary_graph()) {
        let is_retained = |low: NodeId, high: NodeId| !(2 * low.0 + high.0).is_multiple_of(3);
        let expected = graph.filter(|_, edge| is_retained(edge.pair.sorted_endpoints().0, edge.pair.sorted_endpoints().1));
        let actual = graph.filter_by_endpoints(is_retained);
        prop_assert_eq!((&actual, actual.adjacency()), (&expected, expected.adjacency()));
        prop_assert!(actual.pairs().enumerate().all(|(index, pair)| actual.find_edge_index(pair) == Some(index)));
    }

    #[test]
    fn removing_and_adding_edges_restores_graph(graph in arbitrary_graph()) {
        let removed_edges: Vec<Edge> = graph.edges().step_by(2).collect();
        let remaining_graph = graph.with_removed_edges(removed_edges.iter().map(|edge| edge.pair));
        prop_assert!(remaining_graph.edges().eq(graph.edges().skip(1).step_by(2)));
        let removed_rows = graph.rows().filter(|row| graph.contains(row.pair) && !remaining_graph.contains(row.pair));
        prop_assert_eq!(&remaining_graph.with_added_edges(removed_rows).unwrap(), &graph);
        let schema = serde_json::from_str(&serde_json::to_string(graph.schema()).unwrap()).unwrap();
        prop_assert_eq!(Graph::from_parts(schema, graph.to_rows().into_owned()).unwrap(), graph);
    }
}

#[test]
fn large_file_is_independent_of_thread_count() {
    let rows: Vec<[u64; 2]> = (0..60_000).map(|index| [index * index % 1009, index * 7 % 503]).collect();
    let text: String = rows.iter().map(|[a, b]| format!("{a} {b}\n")).collect();
    let names = rows.iter().filter(|[a, b]| a != b).map(|row| row.map(|node| node.to_string()));
    let expected: BTreeSet<String> = names.map(|[a, b]| format!("{}-{}", (&a).min(&b), (&a).max(&b))).collect();
    let [single_threaded, multi_threaded] = [1, 4].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| read_default(&text).graph)
    });
    assert!(format_edges(&single_threaded).iter().eq(&expected) && single_threaded == multi_threaded);
    assert_rejected(text + "lone\n", &["line 60001"]);
}

#[test]
fn interned_names_keep_ids() {
    let mut builder = GraphBuilder::new();
    for id in (0..50_000).chain(0..50_000) {
        assert_eq!(builder.add_node(id), NodeId(id));
    }
    assert_eq!(builder.schema().name(NodeId(31_415)), "31415");
    assert!(builder.schema().node("50000").is_err());
}

#[test]
fn petgraph_converts_both_ways() {
    let graph = Graph::from_weighted_edges([("a", "b", 2.0), ("c", "b", 3.0)]).unwrap();
    assert_eq!(Graph::from_petgraph(&graph.to_petgraph::<Undirected>(), |edge| edge.weight).unwrap(), graph);
    let bidirectional = Graph::from_petgraph(&graph.to_petgraph::<Directed>(), |_| None).unwrap();
    assert_eq!(format_edges(&bidirectional), ["a>b", "b>a", "b>c", "c>b"]);

    let mut duplicate_names = petgraph::Graph::<&str, ()>::new();
    duplicate_names.extend_with_edges([(0, 1)]);
    assert_error_contains(Graph::from_petgraph(&duplicate_names, |()| None), &["both named"]);
}

#[test]
fn inconsistent_parts_are_rejected() {
    let graph = Graph::from_edges([("a", "b")]).unwrap();
    let valid_columns = || graph.columns().clone();
    for (columns, expected_text) in [
        (EdgeColumns { targets: vec![2], ..valid_columns() }, "not in the schema"),
        (EdgeColumns { relations: vec![1], ..valid_columns() }, "not in the schema"),
        (EdgeColumns { targets: vec![], ..valid_columns() }, "length"),
        (EdgeColumns { times: vec![1, 2], ..valid_columns() }, "length"),
        (EdgeColumns { weights: vec![f32::NAN], ..valid_columns() }, "weight"),
    ] {
        assert_error_contains(Graph::from_parts(graph.schema().clone(), columns), &[expected_text]);
    }
    let json = serde_json::to_string(graph.schema()).unwrap();
    let altered = |from, to| serde_json::from_str::<Schema>(&json.replace(from, to));
    assert!(altered("\"b\"", "\"a\"").is_err());
    assert_error_contains(
        Graph::from_parts(altered("\"node_types\":[]", "\"node_types\":[0]").unwrap(), valid_columns()),
        &["type"],
    );
    assert_error_contains(
        Graph::from_parts(altered("ids\":false", "ids\":true").unwrap(), valid_columns()),
        &["column"],
    );
    assert_error_contains(Graph::from_parts(Schema::default(), EdgeColumns::default()), &["no relation"]);
}

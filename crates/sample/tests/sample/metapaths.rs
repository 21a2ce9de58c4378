//! Metapaths as text, and their walks against exact probabilities.

use std::collections::BTreeMap;

use pairlink_core::Run;
use pairlink_graph::{Graph, GraphBuilder};
use pairlink_sample::{Metapath, MetapathWalker};

/// Builds a graph of authors `a` and `b`, papers `p`, `q` and `r`, of which `r` has no venue, and the venue `v`.
fn build_bibliography_graph() -> Graph {
    let mut builder = GraphBuilder::new();
    for (relation, edges) in [("wrote", "ap aq bq br"), ("came out in", "pv qv"), ("cites", "pq qr"), ("read", "aq")] {
        edges.split(' ').for_each(|edge| builder.add_named_edge(&edge[..1], relation, &edge[1..], None).unwrap());
    }
    for (name, nodes) in [("author", "ab"), ("paper", "pqr"), ("peer-reviewed venue", "v")] {
        for node in nodes.chars() {
            let node = builder.add_node(node.to_string());
            builder.set_type(node, name);
        }
    }
    builder.build()
}

fn create_walker(graph: &Graph, texts: &[&str]) -> pairlink_core::Result<MetapathWalker> {
    let metapaths: Result<Vec<_>, _> = texts.iter().map(|text| Metapath::parse(text, graph.schema())).collect();
    MetapathWalker::new(graph, &metapaths?, &Run::new(0))
}

/// Asserts that the walks of up to four nodes are exactly `expected_walks`, each within five standard deviations of its
/// probability.
#[track_caller]
fn assert_walks(texts: &[&str], start: &str, expected_walks: &[(&str, f64)]) {
    const SAMPLE_COUNT: f64 = 20_000.0;
    let (graph, mut rng, mut counts) =
        (build_bibliography_graph(), Run::new(0).rng("test", 0, 0), BTreeMap::<String, f64>::new());
    let walker = create_walker(&graph, texts).unwrap();
    let start = graph.schema().node(start).unwrap();
    for _ in 0..SAMPLE_COUNT as usize {
        let walk = walker.walk(start, &mut rng).take(4).map(|node| graph.schema().name(node)).collect();
        *counts.entry(walk).or_default() += 1.0;
    }
    assert_eq!(counts.len(), expected_walks.len(), "{counts:?}");
    assert_eq!(walker.can_leave(start), expected_walks[0].0.len() > 1);
    for &(walk, probability) in expected_walks {
        let tolerance = 5.0 * (SAMPLE_COUNT * probability * (1.0 - probability)).sqrt();
        assert!((counts[walk] - SAMPLE_COUNT * probability).abs() <= tolerance, "{walk} in {counts:?}");
    }
}

#[test]
fn matching_neighbours_are_uniform_despite_parallel_edges() {
    let expected_walks =
        [("apap", 0.25), ("apaq", 0.25), ("aqap", 0.125), ("aqaq", 0.125), ("aqbq", 0.125), ("aqbr", 0.125)];
    assert_walks(&["author -- paper -- author"], "a", &expected_walks);
    assert_walks(&["author -- paper -- author"], "p", &[("p", 1.0)]);
}

#[test]
fn open_metapath_alternates_with_reverse_and_stops_without_matching_edge() {
    assert_walks(&["-wrote-> -came out in->"], "b", &[("br", 0.5), ("bqvp", 0.25), ("bqvq", 0.25)]);
}

#[test]
fn arrows_set_hop_direction() {
    assert_walks(&["paper -cites-> paper"], "p", &[("pqr", 1.0)]);
    assert_walks(&["paper <-- paper"], "q", &[("qp", 1.0)]);
    assert_walks(&["-cites-"], "p", &[("pqpq", 0.5), ("pqrq", 0.5)]);
}

#[test]
fn walk_samples_among_metapaths_valid_at_start_node() {
    let texts = ["paper -cites-> paper", "<-read-", "author -- paper"];
    assert_walks(&texts, "q", &[("qr", 0.5), ("qaqa", 0.5)]);
}

#[test]
fn metapath_text_round_trips_and_reverses() {
    let graph = build_bibliography_graph();
    let text = "author -wrote-> <-cites- paper -- -came out in- peer-reviewed venue";
    let metapath = Metapath::parse(&format!(" {} ", text.replace(' ', "  ")), graph.schema()).unwrap();
    assert_eq!(metapath.to_text(graph.schema()), text);
    let reversed = "peer-reviewed venue -came out in- -- paper -cites-> <-wrote- author";
    assert_eq!(metapath.reversed().to_text(graph.schema()), reversed);
}

#[test]
fn invalid_metapath_errors_name_the_cause() {
    for (text, message) in [
        ("autor -- paper", r#"unknown node type "autor"; did you mean "author"?"#),
        ("-wrot->", r#"unknown relation "wrot"; did you mean "wrote"?"#),
        ("author -- author -- paper", r#"metapath "author -- author -- paper": no path goes "author -- author""#),
        ("-cites-> -cites-> -cites->", r#"no path goes "-cites-> -cites-> -cites->""#),
        ("author <-wrote- paper", "cannot follow"),
        ("author-paper-author", r#""author-paper-author" is not a metapath"#),
        ("author -wrote paper", "is not a metapath"),
        ("<-wrote->", "is not a metapath"),
        ("", "is not a metapath"),
    ] {
        let error = create_walker(&build_bibliography_graph(), &[text]).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn derived_metapaths_can_be_followed_and_start_at_every_node() {
    let graph = build_bibliography_graph();
    let derived = Metapath::derive_from_graph(&graph);
    let texts = Vec::from_iter(derived.iter().map(|metapath| metapath.to_text(graph.schema())));
    assert_eq!(derived.iter().filter(|metapath| metapath.hops.len() == 1).count(), 8);
    assert!(texts.contains(&"author -wrote-> paper -came out in-> peer-reviewed venue".to_owned()), "{texts:?}");
    let walker = MetapathWalker::new(&graph, &derived, &Run::new(0)).unwrap();
    assert!(graph.nodes().all(|node| walker.can_leave(node)));

    let untyped_graph = Graph::from_edges([("a", "b"), ("b", "c")]).unwrap();
    assert_eq!(
        Vec::from_iter(
            Metapath::derive_from_graph(&untyped_graph).iter().map(|metapath| metapath.to_text(untyped_graph.schema()))
        ),
        ["--"]
    );
}

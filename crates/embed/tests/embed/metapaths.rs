//! metapath2vec.

use pairlink_core::{Run, VectorSource};
use pairlink_embed::Metapath2Vec;
use pairlink_graph::{Graph, GraphBuilder};

use crate::{build_community_graph, build_planted_graph, compute_separation_auc};

/// Builds a graph in which `near` joins the nodes of each community, and `far` those of each pair of communities.
fn build_two_relation_graph() -> Graph {
    let mut builder = GraphBuilder::new();
    build_community_graph().nodes().for_each(|node| _ = builder.add_node(node.0.to_string()));
    for (name, layer) in [
        ("near", build_community_graph()),
        ("far", build_planted_graph(|left, right| (left / 2 == right / 2).then_some(1.0))),
    ] {
        let relation = builder.add_relation(name);
        builder.set_directed(relation, false);
        layer.pairs().for_each(|pair| builder.insert_edge(pair.with_relation(relation)).unwrap());
    }
    builder.build()
}

fn create_metapath2vec(metapaths: &[&str]) -> Metapath2Vec {
    let metapaths = metapaths.iter().map(|&text| text.to_owned()).collect();
    Metapath2Vec { metapaths, dim: 16, walks: 8, walk_length: 30, ..Metapath2Vec::default() }
}

#[test]
fn metapath_determines_node_similarity() {
    let graph = build_two_relation_graph();
    assert!(compute_separation_auc(&graph, &create_metapath2vec(&["-near-"])) > 0.98);
    assert!(compute_separation_auc(&graph, &create_metapath2vec(&["-far-"])) < 0.6);
}

#[test]
fn default_derives_one_metapath_per_relation() {
    let [derived, explicit] = [&[][..], &["-near-", "-far-"]]
        .map(|texts| create_metapath2vec(texts).vectors(&build_two_relation_graph(), &Run::new(0)));
    assert!(derived.unwrap() == explicit.unwrap());
}

#[test]
fn unknown_relation_error_suggests_nearest_name() {
    let error =
        create_metapath2vec(&["-near-", "-fur-"]).vectors(&build_two_relation_graph(), &Run::new(0)).unwrap_err();
    assert_eq!(error.to_string(), r#"unknown relation "fur"; did you mean "far"?"#);
}

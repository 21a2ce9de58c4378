//! The type index, against a scan of the edges.

use pairlink_graph::{GraphBuilder, NodeId, Pair, TypeId};
use rand::{RngExt, SeedableRng};

#[test]
fn has_type_signature_matches_edge_scan() {
    let mut builder = GraphBuilder::new();
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    for index in 0..40 {
        let node = builder.add_node(index);
        if index < 36 {
            builder.set_type(node, &(index % 18).to_string());
        }
    }
    let relations = ["directed", "undirected", "empty"].map(|name| builder.add_relation(name));
    builder.set_directed(relations[1], false);
    for index in 0..30 {
        let [source, target] = [(); 2].map(|()| NodeId(rng.random_range(0..40)));
        builder.insert_edge(Pair::new(source, target).with_relation(relations[index % 2])).unwrap();
    }
    let graph = builder.build();
    let matches_type =
        |expected: Option<TypeId>, node| expected.is_none() || expected == graph.schema().node_type(node);
    let types = Vec::from_iter((0..18).map(|id| Some(TypeId(id))).chain([None]));
    for relation in relations {
        let both_orientations = graph.pairs().flat_map(|pair| [pair, pair.reversed()]);
        let edges = Vec::from_iter(both_orientations.filter(|&pair| pair.relation == relation && graph.contains(pair)));
        for (&source, &target) in types.iter().flat_map(|source| types.iter().map(move |target| (source, target))) {
            let expected =
                edges.iter().any(|pair| matches_type(source, pair.source) && matches_type(target, pair.target));
            assert_eq!(
                graph.has_type_signature(source, relation, target),
                expected,
                "{source:?} {relation:?} {target:?}"
            );
        }
    }
}

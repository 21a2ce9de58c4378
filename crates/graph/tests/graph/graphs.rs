//! Random graphs for the property tests.

use pairlink_graph::{Edge, Endpoint, Graph, GraphBuilder, Pair};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

pub fn create_config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Generates names that resemble headers, numbers, comments or delimiters.
pub fn arbitrary_name() -> impl Strategy<Value = String> {
    let special_names = vec![
        "source",
        "target",
        "id",
        "type",
        "from",
        "to",
        "label",
        "007",
        "7",
        "1",
        "0",
        "NA",
        "<script>",
        "=1+1",
        "#tag",
        "% asym",
        "\u{feff}x",
        "directed",
        "2024-01-01",
        "a,b",
        "a;b",
        "a b",
        "source,target",
        "{}",
    ];
    prop_oneof![select(special_names).prop_map(str::to_owned), "[ab \t\r\n\",;|#%():é\\x00]{1,4}"]
}

prop_compose! {
    /// A graph with any mix of features, and at least one edge.
    pub fn arbitrary_graph()(
        nodes in prop::collection::vec(
            (arbitrary_name(), prop::option::of(arbitrary_name()), prop::option::of(arbitrary_name())),
            2..8,
        ),
        relations in prop::collection::vec((prop::option::of(arbitrary_name()), any::<bool>()), 1..4),
        edges in prop::collection::vec((0..8usize, 0..8usize, 0..4usize, 0.0..1e9f32, any::<i64>()), 1..20),
        [is_bipartite, is_weighted, has_timestamps, has_attributes] in any::<[bool; 4]>(),
    ) -> Graph {
        let mut builder = if is_bipartite { GraphBuilder::bipartite("user", "item") } else { GraphBuilder::new() };
        let mut add_edge = |source: &str, target: &str, relation: usize, weight: f32, time: i64| {
            let (name, directed) = &relations[relation % relations.len()];
            let pair = Pair::new(builder.add_node_at(source, Endpoint::Source), builder.add_node_at(target, Endpoint::Target));
            if pair.source != pair.target {
                let relation = builder.add_relation(name.as_deref().unwrap_or_default());
                builder.set_directed(relation, *directed);
                let edge = Edge { pair: pair.with_relation(relation), weight: is_weighted.then_some(weight), time: has_timestamps.then_some(time) };
                builder.insert_edge(edge).unwrap();
            }
        };
        for (source, target, relation, weight, time) in edges {
            add_edge(&nodes[source % nodes.len()].0, &nodes[target % nodes.len()].0, relation, weight, time);
        }
        add_edge("first", "second", 0, 0.0, 0);
        for (name, node_type, display_name) in &nodes {
            let node = builder.add_node(name);
            node_type.iter().filter(|_| has_attributes).for_each(|node_type| builder.set_type(node, node_type));
            display_name.iter().filter(|_| has_attributes).for_each(|text| builder.set_display_name(node, text));
        }
        builder.build()
    }
}

//! Bipartite graphs of users and items.

use pairlink::{
    Request, Run,
    eval::Answers,
    graph::{Graph, GraphBuilder},
};

use crate::graphs::*;

fn build_user_item_graph(mut builder: GraphBuilder, relation: &str, extra_edges: &[(&str, &str)]) -> Graph {
    let edges = sample_community_edges(60, 12, [0.6, 0.02])
        .into_iter()
        .map(|(source, target)| (format!("user {source}"), format!("item {target}")));
    for (user, item) in edges.chain(extra_edges.iter().map(|&(source, target)| (source.to_owned(), target.to_owned())))
    {
        builder.add_named_edge(&user, relation, &item, None).unwrap();
    }
    for node in (0..builder.schema().node_count() as u32).map(pairlink::graph::NodeId) {
        let node_type = builder.schema().name(node)[..4].to_owned();
        builder.set_type(node, &node_type);
    }
    builder.build()
}

#[test]
fn separate_id_spaces_give_full_recall_when_all_items_are_listed() {
    let split = split_graph(&build_user_item_graph(GraphBuilder::bipartite("user", "item"), "", &[]));
    let recommendations =
        fit_on_split(&split, &create_method("l3", "{}")).recommend(&Request::per_node(100), &Run::new(0)).unwrap();
    let ground_truth = Answers::new(split.train.schema(), split.test.positives());
    assert_eq!(
        ground_truth.compute_per_node_metrics(100, recommendations.iter().map(|scored| scored.pair)).unwrap().recall,
        1.0
    );
}

#[test]
fn top_pairs_have_users_as_sources() {
    let graph = build_user_item_graph(GraphBuilder::new(), "", &[]);
    let top_pairs =
        fit_with_defaults(&graph, &create_method("l3", "{}")).recommend(&Request::top(40), &Run::new(0)).unwrap();
    assert_eq!(
        top_pairs.iter().filter(|scored| graph.schema().name(scored.pair.source).starts_with("user")).count(),
        40
    );
}

#[test]
fn type_filters_apply_to_target_queries_and_evidence_names_relations() {
    let graph = build_user_item_graph(GraphBuilder::new(), "likes", &[]);
    let run = Run::new(0);
    let schema = graph.schema();
    let predictor = fit_with_defaults(&graph, &create_method("l3", "{}"));
    let item = schema.node("item n3").unwrap();
    let request = Request::for_node(item, 3);
    let expected = predictor.recommend(&request, &run).unwrap();
    assert!(expected.len() == 3 && expected.iter().all(|scored| scored.pair.target == item));
    let filtered_request =
        Request { source_type: schema.type_id("user").ok(), target_type: schema.type_id("item").ok(), ..request };
    assert_eq!(predictor.recommend(&filtered_request, &run).unwrap(), expected);
    assert_eq!(
        predictor.explain(expected[0].pair, &run).unwrap().evidence[0].edges,
        ["-likes->", "<-likes-", "-likes->"]
    );
}

#[test]
fn graph_with_user_to_user_edge_is_rejected_with_node_name() {
    let predictor = fit_with_defaults(&build_user_item_graph(GraphBuilder::new(), "", &[]), &create_method("l3", "{}"));
    let updated_graph = build_user_item_graph(GraphBuilder::new(), "", &[("user n5", "user n6")]);
    assert!(predictor.on_graph(&updated_graph).is_err_and(|error| error.to_string().contains("user n5")));
}

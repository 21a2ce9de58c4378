//! The scores and explanations of a fitted model.

use pairlink_core::{Method, Model, Run, TrainSet, Witness};
use pairlink_graph::{Graph, NodeId, Pair};
use pairlink_slice::{Slice, Subgraph};
use rand::RngExt;

use crate::graphs::*;

#[test]
fn relational_rule_generalises_to_held_out_links() {
    let Fitted { graph, held_out, model } = &*FITTED;
    let after = compute_auc(model, graph, held_out);
    let before = model.score_static_embeddings(held_out.pairs(), &Run::new(0));
    let before = pairlink_eval::auc(&before.unwrap(), held_out.labels()).unwrap();
    assert!(after > 0.93 && after > before, "{before} before translation, {after} after");
}

#[test]
fn planted_metapath_ranks_first() {
    let Fitted { graph, held_out, model } = &*FITTED;
    let ranked = model.rank_metapaths(graph, held_out, &Run::new(0)).unwrap();
    assert_eq!(ranked[0].metapath.to_text(graph.schema()), "drug -binds-> gene -causes-> disease");
    assert!(ranked[0].mean_probability > 0.7, "its mean probability must be high: {:?}", ranked[0]);
    assert!(ranked[0].link_fraction > 0.9 && ranked[0].negative_fraction == 0.0);
    assert!(ranked[0].weight > 2.0 * ranked[1].weight, "{:?}", &ranked[..2]);
}

/// Generates `goal` links that follow `rare` twice without exception, and three times as many that follow `common`
/// twice, which most such paths do not have.
fn generate_two_rule_graph() -> Graph {
    let mut rng = Run::new(2).rng("test", 0, 0);
    let mut triples = Vec::new();
    for (relation, middle_count, fan_out, probability) in [("rare", 150, 1, 1.0), ("common", 30, 10, 0.15)] {
        for middle in (0..middle_count).map(|index| format!("{relation} {index}")) {
            let [sources, targets] = ["source", "target"]
                .map(|side| Vec::from_iter((0..fan_out).map(|_| format!("{side} {}", rng.random_range(0..120)))));
            for (source, target) in sources.iter().zip(&targets) {
                triples
                    .extend([(source.clone(), relation, middle.clone()), (middle.clone(), relation, target.clone())]);
                let linked_targets = targets.iter().filter(|_| rng.random_bool(probability));
                triples.extend(linked_targets.map(|target| (source.clone(), "goal", target.clone())));
            }
        }
    }
    Graph::from_triples(triples).unwrap()
}

#[test]
fn metapaths_rank_by_learned_effect_not_by_frequency() {
    let graph = generate_two_rule_graph();
    let goal = graph.schema().relation("goal").unwrap();
    let data = TrainSet { relation: Some(goal), ..TrainSet::new(&graph) };
    let model = Slice { epochs: Some(12), ..create_small_settings() }.fit(&data, &Run::new(0)).unwrap();
    let ranked = model.rank_metapaths(&graph, &add_negatives(&graph, &data.positives()), &Run::new(0)).unwrap();
    let most_frequent = ranked
        .iter()
        .max_by(|a, b| (a.link_fraction - a.negative_fraction).total_cmp(&(b.link_fraction - b.negative_fraction)));
    assert_eq!(most_frequent.unwrap().metapath.to_text(graph.schema()), "-common-> -common->");
    assert_eq!(ranked[0].metapath.to_text(graph.schema()), "-rare-> -rare->");
}

#[test]
fn score_is_independent_of_own_edge() {
    let Fitted { graph, held_out, model } = &*FITTED;
    let run = Run::new(0);
    for link in held_out.positives().take(10) {
        let context = [Subgraph::for_pair(link, [find_node(graph, "gene 0"), find_node(graph, "country 1")])];
        let expected = model.score_subgraphs(graph, &context, &run).unwrap();
        for edge in [link, link.reversed()] {
            assert_eq!(
                model.score_subgraphs(&graph.with_added_edges([edge]).unwrap(), &context, &run).unwrap(),
                expected
            );
        }
    }
}

#[test]
fn score_depends_on_relation() {
    let Fitted { graph, held_out, model } = &*FITTED;
    let binds = graph.schema().relation("binds").unwrap();
    let pairs = Vec::from_iter(held_out.positives().flat_map(|link| [link, link.with_relation(binds)]));
    let scores = model.score(graph, &pairs, &Run::new(0)).unwrap();
    assert!(scores.chunks(2).all(|pair_scores| pair_scores[0] != pair_scores[1]));
}

#[test]
fn explanation_ranks_planted_path_first() {
    let Fitted { graph, held_out, model } = &*FITTED;
    let binds = graph.schema().relation("binds").unwrap();
    let explained_by_rule = held_out.positives().filter(|&link| {
        let explanation = model.explain(graph, link, &Run::new(0)).unwrap();
        let (associations, Witness::Path(path)) =
            (model.compute_pair_associations(graph, link, &Run::new(0)).unwrap(), &explanation.evidence[0].witness)
        else {
            panic!("not a path");
        };
        assert_eq!(associations.nodes, [&[link.source, link.target], &path[..]].concat());
        assert_eq!(associations.layers.len(), create_small_settings().layers);
        associations.layers.iter().flatten().for_each(|row| assert_close(&[row.iter().sum()], &[1.0], 1e-5));
        graph.contains(Pair::new(link.source, path[0]).with_relation(binds))
    });
    assert!(explained_by_rule.count() * 10 >= held_out.positives().count() * 9);
}

#[test]
fn edge_of_another_relation_between_endpoints_is_reported_as_factor() {
    let Fitted { graph, held_out, model } = &*FITTED;
    let run = Run::new(0);
    let link = held_out.positives().next().unwrap();
    assert_eq!(model.explain(graph, link, &run).unwrap().factors, []);
    let graph_with_edge =
        graph.with_added_edges([link.with_relation(graph.schema().relation("binds").unwrap())]).unwrap();
    let factors = model.explain(&graph_with_edge, link, &run).unwrap().factors;
    assert!(factors.iter().any(|factor| factor.name == "other edges between the two" && factor.effect != 0.0));
}

#[test]
fn embeddings_depend_on_subgraph_but_not_on_node_order_or_batch() {
    let Fitted { graph, model, .. } = &*FITTED;
    let run = Run::new(0);
    let [a, b, c] = ["drug 0", "gene 1", "disease 2"].map(|name| find_node(graph, name));
    let embeddings =
        model.embed(graph, &[Subgraph::of([a, b, c]), Subgraph::of([a]), Subgraph::of([c, a, b])], &run).unwrap();
    let [in_context, alone, reordered] =
        [(0, 0), (1, 0), (2, 1)].map(|(subgraph, row)| embeddings[subgraph].row(NodeId(row)));
    assert_close(in_context, reordered, 1e-4);
    assert_close(alone, model.embed(graph, &[Subgraph::of([a])], &run).unwrap()[0].values(), 1e-4);
    assert!(in_context.iter().zip(alone).any(|(in_context, alone)| (in_context - alone).abs() > 0.1));
}

#[test]
fn invalid_subgraph_is_rejected() {
    let Fitted { graph, model, .. } = &*FITTED;
    let run = Run::new(0);
    let error = |subgraph| model.embed(graph, &[subgraph], &run).unwrap_err().to_string();
    assert!(error(Subgraph::of([])).contains("1 to 256 nodes"));
    assert!(error(Subgraph::of([NodeId(9999)])).contains("9999"));
    assert!(model.score_subgraphs(graph, &[Subgraph::of([NodeId(0), NodeId(1)])], &run).is_err());
}

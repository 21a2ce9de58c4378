//! What each method learns from graphs with planted structure, and what it rejects.

use pairlink_core::{Method, Model, ModelReader, ModelWriter, Query, Run, TrainSet, VectorSource};
use pairlink_gnn::{CompGcn, Composition, Gae, GatneScoring, GatneT, WatchYourStep};
use pairlink_graph::{Endpoint, Graph, GraphBuilder, NodeId, Pair, RelationId};
use rand::RngExt;

const GRID_SIZE: u32 = 10;

/// Generates `node_count` nodes, and links each pair that `is_planted` under one of `relations` with probability 0.5.
fn generate_planted_graph(node_count: u32, relations: &[&str], is_planted: impl Fn(Pair) -> bool) -> Graph {
    let mut builder = GraphBuilder::new();
    let mut rng = Run::new(3).rng("test", 0, 0);
    (0..node_count).for_each(|node| _ = builder.add_node(node));
    for (id, name) in (0..).zip(relations) {
        for pair in list_all_pairs(node_count, RelationId(id)).filter(|&pair| is_planted(pair) && rng.random_bool(0.5))
        {
            builder.add_named_edge(&pair.source.0.to_string(), name, &pair.target.0.to_string(), None).unwrap();
        }
    }
    builder.build()
}

fn list_all_pairs(node_count: u32, relation: RelationId) -> impl Iterator<Item = Pair> {
    let pairs = (0..node_count)
        .flat_map(move |a| (0..node_count).map(move |b| Pair::new(NodeId(a), NodeId(b)).with_relation(relation)));
    pairs.filter(|pair| pair.source != pair.target)
}

/// Generates the cells of a grid: the first relation joins those of a row, and the second those of a column.
fn generate_grid() -> Graph {
    generate_planted_graph(GRID_SIZE * GRID_SIZE, &["row", "column"], is_in_same_line)
}

fn is_in_same_line(Pair { source, target, relation }: Pair) -> bool {
    if relation.0 == 0 {
        source.0 / GRID_SIZE == target.0 / GRID_SIZE
    } else {
        source.0 % GRID_SIZE == target.0 % GRID_SIZE
    }
}

/// Returns the AUC of planted pairs that are not adjacent against their corrupted versions.
fn compute_auc(
    model: &impl Model,
    graph: &Graph,
    is_planted: impl Fn(Pair) -> bool,
    corrupt: impl Fn(Pair) -> Pair,
) -> f64 {
    let all_pairs =
        graph.schema().relation_ids().flat_map(|relation| list_all_pairs(graph.node_count() as u32, relation));
    let unseen = all_pairs.filter(|&pair| is_planted(pair) && !graph.linked(pair.source, pair.target));
    let (pairs, labels): (Vec<_>, Vec<_>) = unseen.flat_map(|pair| [(pair, true), (corrupt(pair), false)]).unzip();
    pairlink_eval::auc(&model.score(graph, &pairs, &Run::new(0)).unwrap(), &labels).unwrap()
}

fn fit<M: Method>(method: &M, graph: &Graph) -> M::Model {
    method.fit(&TrainSet::new(graph), &Run::new(0)).unwrap()
}

fn get_fit_error(method: impl Method, graph: &Graph) -> String {
    method.fit(&TrainSet::new(graph), &Run::new(0)).err().expect("fitting must fail").to_string()
}

fn serialise(model: &impl Model) -> Vec<u8> {
    let mut file = ModelWriter::new();
    model.save(&mut file).unwrap();
    file.to_bytes().unwrap()
}

fn swap_relation(pair: Pair) -> Pair {
    pair.with_relation(RelationId(1 - pair.relation.0))
}

/// Returns whether `pair` leads from one group of ten nodes to the next.
fn is_to_next_group(pair: Pair) -> bool {
    (pair.source.0 / 10 + 1) % 12 == pair.target.0 / 10
}

#[test]
fn compgcn_distinguishes_relations_under_every_composition() {
    let graph = generate_grid();
    for (composition, layers) in
        [(Composition::Subtraction, 1), (Composition::Multiplication, 2), (Composition::Correlation, 1)]
    {
        let model = fit(&CompGcn { composition, layers, dim: 32, ..CompGcn::default() }, &graph);
        let auc = compute_auc(&model, &graph, is_in_same_line, swap_relation);
        assert!(auc > 0.95, "{composition:?}: {auc}");
    }
}

#[test]
fn compgcn_centres_edge_scores_of_each_relation() {
    let graph = generate_grid();
    let model = fit(&CompGcn { dim: 16, epochs: 2, ..CompGcn::default() }, &graph);
    for relation in graph.schema().relation_ids() {
        let edges = Vec::from_iter(graph.pairs().filter(|pair| pair.relation == relation));
        let scores = model.score(&graph, &edges, &Run::new(0)).unwrap();
        assert!(
            (scores.iter().sum::<f32>() / edges.len() as f32).abs() < 1e-3 && scores.iter().any(|&score| score > 0.1)
        );
    }
}

#[test]
fn gatne_distinguishes_relations() {
    let graph = generate_grid();
    for scoring in [GatneScoring::Likelihood, GatneScoring::Cosine] {
        let auc =
            compute_auc(&fit(&GatneT { scoring, ..GatneT::default() }, &graph), &graph, is_in_same_line, swap_relation);
        assert!(auc > 0.95, "{scoring:?}: {auc}");
    }
}

#[test]
fn watch_your_step_learns_edge_direction() {
    let graph = generate_planted_graph(120, &["to"], is_to_next_group);
    let auc = compute_auc(&fit(&WatchYourStep::default(), &graph), &graph, is_to_next_group, Pair::reversed);
    assert!(auc > 0.95, "{auc}");
}

#[test]
fn attention_favours_short_distances_unless_regularised() {
    let ring =
        Graph::from_edges((0..60).flat_map(|a| [1, 2].map(|offset| (a.to_string(), ((a + offset) % 60).to_string()))));
    let ring = ring.unwrap();
    let [unregularised, regularised] = [0.0, 1000.0].map(|regularisation| {
        let method = WatchYourStep { regularisation, dim: 16, ..WatchYourStep::default() };
        method.fit_with_attention(&TrainSet::new(&ring), &Run::new(0)).unwrap().1
    });
    assert!(unregularised[0] + unregularised[1] > 0.6 && unregularised[4] < 0.1, "{unregularised:?}");
    assert!(regularised.iter().all(|weight| (weight - 0.2).abs() < 0.01), "{regularised:?}");
}

#[test]
fn gae_clusters_communities_and_gives_isolated_node_zero_vector() {
    let is_same_group = |pair: Pair| pair.source.0 / 10 == pair.target.0 / 10;
    let graph = generate_planted_graph(101, &[""], is_same_group);
    let run = Run::new(0);
    let move_to_other_group = |pair: Pair| pair.with_node(Endpoint::Target, NodeId((pair.target.0 + 30) % 100));
    assert!(compute_auc(&fit(&Gae::default(), &graph), &graph, is_same_group, move_to_other_group) > 0.99);
    let vectors = Gae::default().vector_source(Some(5)).unwrap().vectors(&graph, &run).unwrap();
    assert!(vectors.row(NodeId(100)) == [0.0; 5] && vectors.row(NodeId(0)) != [0.0; 5]);
    assert!(Gae { hidden: Some(0), ..Gae::default() }.vectors(&graph, &run).is_err());
}

/// Asserts that the model's bytes are independent of the thread count, and that the reloaded model gives the same
/// scores pairwise and against candidates.
fn assert_consistent(method: impl Method, graph: &Graph) {
    let [one, eight] = [1, 8].map(|thread_count| {
        method.fit(&TrainSet::new(graph), &Run::new(0).with_threads(thread_count).unwrap()).unwrap()
    });
    assert!(serialise(&one) == serialise(&eight));
    let run = Run::new(0);
    let nodes = Vec::from_iter(graph.nodes());
    let loaded = method.load(&ModelReader::from_bytes(serialise(&one), "model").unwrap(), &run).unwrap();
    for end in [Endpoint::Source, Endpoint::Target] {
        let query = Query { node: NodeId(7), relation: graph.schema().relation_ids().last().unwrap(), endpoint: end };
        let pairwise_scores =
            one.score(graph, &Vec::from_iter(nodes.iter().map(|&node| query.pair(node))), &run).unwrap();
        let batched_scores = loaded.bind(graph, &Run::new(0)).unwrap().score_candidates(query, &nodes, &run).unwrap();
        assert!(
            pairwise_scores.len() == batched_scores.len()
                && pairwise_scores.iter().zip(batched_scores).all(|(a, b)| (a - b).abs() < 1e-3)
        );
        assert!(loaded.bind(graph, &Run::new(0)).unwrap().score_candidates(query, &[], &run).unwrap().is_empty());
        assert!(
            loaded
                .bind(graph, &Run::new(0))
                .unwrap()
                .score_candidates(query, &[NodeId(nodes.len() as u32)], &run)
                .is_err()
        );
    }
}

/// Generates a path whose edges cycle through `relation_count` relations.
fn generate_path(node_count: usize, relation_count: usize) -> Graph {
    let mut builder = GraphBuilder::new();
    for node in 1..node_count {
        builder
            .add_named_edge(&(node - 1).to_string(), &format!("r{}", node % relation_count), &node.to_string(), None)
            .unwrap();
    }
    builder.build()
}

#[test]
fn multi_relational_scores_are_independent_of_thread_count_and_scoring_method() {
    let graph = generate_path(3000, 3);
    assert_consistent(
        CompGcn { epochs: 1, dim: 20, composition: Composition::Correlation, ..CompGcn::default() },
        &graph,
    );
    for scoring in [GatneScoring::Likelihood, GatneScoring::Cosine] {
        assert_consistent(GatneT { epochs: 1, dim: 20, scoring, ..GatneT::default() }, &graph);
    }
    assert_consistent(WatchYourStep { epochs: 1, dim: 20, ..WatchYourStep::default() }, &graph);
}

#[test]
fn gatne_stores_no_node_by_relation_table() {
    let graph = generate_path(10_000, 2000);
    let method = GatneT { epochs: 1, dim: 16, ..GatneT::default() };
    // Such a table of edge vectors would take 800 MB.
    assert!(serialise(&fit(&method, &graph)).len() < 6_000_000);
    assert_consistent(method, &graph);
}

#[test]
fn gatne_rejects_too_many_relations() {
    let mut star = GraphBuilder::new();
    for leaf in 0..1100 {
        star.add_named_edge("hub", &format!("r{leaf}"), &leaf.to_string(), None).unwrap();
    }
    let star = star.build();
    assert!(get_fit_error(GatneT::default(), &star).contains(r#""hub" has 1100"#));
    assert!(
        get_fit_error(GatneT { dim: 1024, edge_dim: 64, ..GatneT::default() }, &star).contains("relations, not 1100")
    );
}

#[test]
fn invalid_setting_is_named_in_error() {
    let graph = generate_grid();
    assert!(get_fit_error(WatchYourStep { dim: 7, ..WatchYourStep::default() }, &graph).contains("dim: must be even"));
    assert!(
        get_fit_error(CompGcn { negatives: 100_000, ..CompGcn::default() }, &graph)
            .contains("negatives: must be at most")
    );
    assert!(get_fit_error(CompGcn { layers: 0, ..CompGcn::default() }, &graph).contains("layers"));
    assert!(get_fit_error(GatneT { learning_rate: f32::NAN, ..GatneT::default() }, &graph).contains("learning_rate"));
}

#[test]
fn compgcn_step_count_is_bounded_on_large_graphs() {
    let count_steps = |method: &CompGcn, edges: usize| edges.div_ceil(method.compute_batch_size(edges));
    assert_eq!([272_115, 2_000_000, 20_000_000].map(|edges| count_steps(&CompGcn::default(), edges)), [34, 128, 128]);
    assert_eq!(count_steps(&CompGcn { batch_size: Some(1000), ..CompGcn::default() }, 2_000_000), 2000);
}

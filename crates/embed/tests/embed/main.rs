//! LINE and the Hadamard regression, on graphs with planted structure, and the helpers that the other tests share.

mod files;
#[cfg(feature = "knowledge")]
mod knowledge;
mod metapaths;
#[cfg(feature = "spectral")]
mod spectral;
mod walks;

use pairlink_core::{Method, Model, ModelReader, ModelWriter, Run, TrainSet, VectorSource, Vectors};
use pairlink_embed::{HadamardRegression, Line, Order};
use pairlink_graph::{Edge, Graph, GraphBuilder, NodeId, Pair, RelationId};
use rand::RngExt;

const NODE_COUNT: u32 = 600;
const COMMUNITY_SIZE: u32 = 30;

fn create_pair(left: u32, right: u32) -> Pair {
    Pair::new(NodeId(left), NodeId(right))
}

/// Builds a planted-partition graph whose last node is isolated. `get_weight` maps two communities to the weight of
/// their edges, each of which exists with probability 0.4.
fn build_planted_graph(get_weight: impl Fn(u32, u32) -> Option<f32>) -> Graph {
    let mut builder = GraphBuilder::new();
    let mut rng = Run::new(0).rng("test", 0, 0);
    (0..=NODE_COUNT).for_each(|node| _ = builder.add_node(node));
    for (left, right) in (0..NODE_COUNT).flat_map(|left| (0..left).map(move |right| (left, right))) {
        if let Some(weight) = get_weight(left / COMMUNITY_SIZE, right / COMMUNITY_SIZE).filter(|_| rng.random_bool(0.4))
        {
            builder.insert_edge(Edge { pair: create_pair(left, right), weight: Some(weight), time: None }).unwrap();
        }
    }
    builder.build()
}

fn build_community_graph() -> Graph {
    build_planted_graph(|left, right| (left == right).then_some(1.0))
}

fn create_small_line(order: Order) -> Line {
    Line { dim: 20, order, epochs: Some(40), learning_rate: 0.05, ..Line::default() }
}

/// Computes the AUC with which cosine similarity separates pairs within community `c` from pairs across `c` and `c ^
/// 1`.
fn compute_separation_auc(graph: &Graph, source: &impl VectorSource) -> f64 {
    let mut vectors = source.vectors(graph, &Run::new(0)).unwrap();
    vectors.normalise();
    let cosine = |left, right| {
        vectors.row(NodeId(left)).iter().zip(vectors.row(NodeId(right))).map(|(left, right)| left * right).sum::<f32>()
    };
    let pairs = (0..NODE_COUNT)
        .flat_map(|left| (0..left).map(move |right| (left, right)))
        .filter(|(left, right)| left / COMMUNITY_SIZE / 2 == right / COMMUNITY_SIZE / 2);
    let (scores, labels): (Vec<_>, Vec<_>) =
        pairs.map(|(left, right)| (cosine(left, right), left / COMMUNITY_SIZE == right / COMMUNITY_SIZE)).unzip();
    pairlink_eval::auc(&scores, &labels).unwrap()
}

#[test]
fn each_order_separates_communities() {
    for order in [Order::First, Order::Second, Order::Both] {
        assert!(compute_separation_auc(&build_community_graph(), &create_small_line(order)) > 0.98, "{order:?}");
    }
}

#[test]
fn only_second_order_separates_bipartite_communities() {
    let bipartite = build_planted_graph(|left, right| (left == right ^ 1).then_some(1.0));
    assert!(compute_separation_auc(&bipartite, &create_small_line(Order::Second)) > 0.98);
    assert!(compute_separation_auc(&bipartite, &create_small_line(Order::First)) < 0.6);
}

#[test]
fn edges_are_sampled_by_weight() {
    let build_graph = |inter_community_weight: f32| {
        build_planted_graph(|left, right| {
            (left / 2 == right / 2).then_some(if left == right { 1e30 } else { inter_community_weight })
        })
    };
    assert!(compute_separation_auc(&build_graph(0.0), &create_small_line(Order::First)) > 0.98);
    assert!(compute_separation_auc(&build_graph(1e30), &create_small_line(Order::First)) < 0.6);
    assert!(
        compute_separation_auc(
            &build_planted_graph(|left, right| (left == right).then_some(0.0)),
            &create_small_line(Order::First)
        ) > 0.98
    );
}

#[test]
fn default_epochs_give_sparse_graph_500_samples_per_node() {
    // Each community is a star.
    let edges = (0..NODE_COUNT)
        .filter(|node| node % COMMUNITY_SIZE > 0)
        .map(|node| (node / COMMUNITY_SIZE * COMMUNITY_SIZE, node));
    let graph = Graph::from_edges(edges.map(|(hub, leaf)| (hub.to_string(), leaf.to_string()))).unwrap();
    let vectors = |epochs| Line { dim: 16, epochs, ..Line::default() }.vectors(&graph, &Run::new(0)).unwrap();
    // 600 nodes × 500 samples, at 2 × 580 samples per epoch.
    assert!(vectors(None) == vectors(Some(259)) && vectors(None) != vectors(Some(25)));
}

fn serialise_model(model: &impl Model) -> Vec<u8> {
    let mut file = ModelWriter::new();
    model.save(&mut file).unwrap();
    file.to_bytes().unwrap()
}

#[test]
fn model_bytes_depend_on_seed_and_not_thread_count() {
    let graph = build_community_graph();
    let fit = |seed, thread_count| {
        let line = Line { epochs: Some(3), ..create_small_line(Order::Both) };
        let run = Run::new(seed).with_threads(thread_count).unwrap();
        serialise_model(&line.fit(&TrainSet::new(&graph), &run).unwrap())
    };
    assert!(fit(0, 1) == fit(0, 8));
    assert!(fit(0, 1) != fit(1, 1));
}

#[test]
fn reloaded_model_predicts_links_and_rejects_unknown_nodes() {
    let graph = build_community_graph();
    let line = create_small_line(Order::Both);
    let run = Run::new(0);
    let file =
        ModelReader::from_bytes(serialise_model(&line.fit(&TrainSet::new(&graph), &run).unwrap()), "model").unwrap();
    let model = line.load(&file, &run).unwrap();
    let pairs = Vec::from_iter(
        (1..=NODE_COUNT)
            .flat_map(|left| [create_pair(left, left - 1), create_pair(left, left / 2)])
            .filter(|&pair| !graph.contains(pair)),
    );
    let labels =
        Vec::from_iter(pairs.iter().map(|pair| pair.source.0 / COMMUNITY_SIZE == pair.target.0 / COMMUNITY_SIZE));
    let scores = model.score(&graph, &pairs, &run).unwrap();
    assert!(scores.iter().all(|score| score.is_finite()));
    assert!(pairlink_eval::auc(&scores, &labels).unwrap() > 0.97);
    assert_eq!(scores, model.score(&graph, &Vec::from_iter(pairs.iter().map(|pair| pair.reversed())), &run).unwrap());

    assert!(model.score(&graph, &[create_pair(0, NODE_COUNT + 1)], &run).is_err());
    assert!(Line { dim: 10, ..line }.load(&file, &run).unwrap_err().to_string().contains("size 10"));
}

#[test]
fn each_relation_has_separate_weights() {
    let mut builder = GraphBuilder::new();
    (0..20).for_each(|node| _ = builder.add_node(node));
    for (left, right) in (0..20)
        .flat_map(|left| (0..left).map(move |right| (left, right)))
        .filter(|(left, right)| (left + right) % 3 > 0)
    {
        builder
            .add_named_edge(
                &left.to_string(),
                if left % 2 == right % 2 { "like" } else { "unlike" },
                &right.to_string(),
                None,
            )
            .unwrap();
    }
    let graph = builder.build();
    let run = Run::new(0);
    let parity = Vectors::new(1, Vec::from_iter((0..20).map(|node| if node % 2 == 0 { 1.0 } else { -1.0 }))).unwrap();
    let model = HadamardRegression::fit(&parity, &TrainSet::new(&graph), &run).unwrap();
    let scores = |relation: RelationId| {
        model
            .score(
                &graph,
                &[create_pair(0, 6).with_relation(relation), create_pair(0, 3).with_relation(relation)],
                &run,
            )
            .unwrap()
    };
    let [like, unlike] = ["like", "unlike"].map(|name| scores(graph.schema().relation(name).unwrap()));
    assert!(like[0] > like[1] + 1.0 && unlike[1] > unlike[0] + 1.0, "{like:?} {unlike:?}");
}

#[test]
fn higher_degree_scores_higher_for_parallel_vectors() {
    let graph = build_planted_graph(|left, right| (right == 0 && left < 10 || left == right).then_some(1.0));
    let parallel_vectors = Vectors::new(1, Vec::from_iter((1..=NODE_COUNT + 1).map(|length| length as f32))).unwrap();
    let model = HadamardRegression::fit(&parallel_vectors, &TrainSet::new(&graph), &Run::new(0)).unwrap();
    let scores = model.score(&graph, &[create_pair(0, 500), create_pair(400, 500)], &Run::new(0)).unwrap();
    assert!(scores[0] > scores[1] + 0.5, "{scores:?}");
}

#[test]
fn out_of_range_setting_errors_name_the_setting() {
    let graph = Graph::from_edges([("a", "b"), ("b", "c")]).unwrap();
    for (line, name) in [
        (Line { dim: 0, ..Line::default() }, "dim"),
        (Line { epochs: Some(0), ..Line::default() }, "epochs"),
        (Line { negatives: 0, ..Line::default() }, "negatives"),
        (Line { learning_rate: f32::NAN, ..Line::default() }, "learning_rate"),
    ] {
        assert!(line.vectors(&graph, &Run::new(0)).unwrap_err().to_string().contains(name));
    }
}

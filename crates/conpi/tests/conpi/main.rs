//! CONPI, on graphs with planted structure. This file tests CONPI-pair, and what the variants share.

mod kernels;
mod prediction;
mod variants;

use std::sync::{Arc, LazyLock};

use pairlink_conpi::{ConpiModel, ConpiPair, ContextPrediction, NeighbourSampling};
use pairlink_core::{Method, Model, ModelReader, ModelWriter, Run, TrainSet, Vectors, Witness};
use pairlink_embed::{VectorChoice, file};
use pairlink_graph::{Edge, Endpoint, Graph, GraphBuilder, LabelledPairs, NodeId, Pair};
use pairlink_nn::floats;
use pairlink_sample::{ContextSampler, Neighbours, SamplingMode};
use rand::{RngExt, seq::IndexedRandom};

const NODE_COUNT: u32 = 240;
const GROUP_SIZE: u32 = 20;

fn pair(a: u32, b: u32) -> Pair {
    Pair::new(NodeId(a), NodeId(b))
}

/// Generates communities with a few edges between them, followed by two isolated nodes.
fn generate_communities() -> Graph {
    let mut builder = GraphBuilder::new();
    let mut rng = Run::new(0).rng("test", 0, 0);
    (0..NODE_COUNT + 2).for_each(|node| _ = builder.add_node(node));
    for (a, b) in (0..NODE_COUNT).flat_map(|a| (0..a).map(move |b| (a, b))) {
        if rng.random_bool(if a / GROUP_SIZE == b / GROUP_SIZE { 0.3 } else { 0.01 }) {
            builder.insert_edge(pair(a, b)).unwrap();
        }
    }
    builder.build()
}

/// Returns non-edges, labelled by whether they lie within a community.
fn create_test_pairs(graph: &Graph) -> LabelledPairs {
    let pairs = (0..NODE_COUNT).flat_map(|a| [pair(a, (a + 1) % NODE_COUNT), pair(a, (a + 77) % NODE_COUNT)]);
    pairs
        .filter(|&pair| !graph.contains(pair))
        .map(|pair| (pair, pair.source.0 / GROUP_SIZE == pair.target.0 / GROUP_SIZE))
        .collect()
}

fn create_small_settings() -> ConpiPair {
    ConpiPair { dim: 32, contexts: 12, ..ConpiPair::default() }
}

static FITTED: LazyLock<(Graph, ConpiModel)> = LazyLock::new(|| {
    let graph = generate_communities();
    let model = create_small_settings().fit(&TrainSet::new(&graph), &Run::new(0)).unwrap();
    (graph, model)
});

fn score_pairs(model: &ConpiModel, graph: &Graph, pairs: &[Pair]) -> Vec<f32> {
    model.score(graph, pairs, &Run::new(0)).unwrap()
}

fn compute_auc(model: &ConpiModel, graph: &Graph) -> f64 {
    let test = create_test_pairs(graph);
    pairlink_eval::auc(&score_pairs(model, graph, test.pairs()), test.labels()).unwrap()
}

fn serialise(model: &ConpiModel) -> Vec<u8> {
    let mut file = ModelWriter::new();
    model.save(&mut file).unwrap();
    file.to_bytes().unwrap()
}

#[test]
fn learns_communities_without_validation_pairs() {
    let auc = compute_auc(&FITTED.1, &FITTED.0);
    assert!(auc > 0.93, "{auc}");
}

#[test]
fn authors_settings_learn_and_keep_vectors_frozen() {
    let graph = generate_communities();
    let groups = graph.nodes().flat_map(|node| (0..16).map(move |index| f32::from(index == node.0 / GROUP_SIZE)));
    let groups = Vectors::new(16, groups.collect()).unwrap();
    let valid = create_test_pairs(&graph);
    let settings = ConpiPair { dim: 16, epochs: 40, ..ConpiPair::authors() };
    let data = TrainSet::new(&graph).with_valid(&valid);
    let model = settings.fit_with(&groups, Arc::new(Neighbours { max_size: 12 }), &data, &Run::new(0)).unwrap();
    assert!(compute_auc(&model, &graph) > 0.93, "{}", compute_auc(&model, &graph));
    assert_eq!(floats(model.vectors().clone()).unwrap(), groups.values());

    let result = create_small_settings().fit_with(&groups, Arc::new(Neighbours { max_size: 12 }), &data, &Run::new(0));
    assert!(result.err().unwrap().to_string().contains("dim: is 32, but the node vectors have size 16"));
}

#[test]
fn custom_sampler_determines_contexts() {
    struct EmptySampler;
    impl ContextSampler for EmptySampler {
        fn sample(&self, _: &Graph, _: Pair, _: Endpoint, _: &mut SamplingMode, _: &mut Vec<NodeId>) -> usize {
            0
        }
    }
    let graph = generate_communities();
    let vectors = Vectors::new(32, vec![1.0; 32 * (NODE_COUNT as usize + 2)]).unwrap();
    let model = create_small_settings()
        .fit_with(&vectors, Arc::new(EmptySampler), &TrainSet::new(&graph), &Run::new(0))
        .unwrap();
    let [near, far] = [1, 100].map(|other| score_pairs(&model, &graph, &[pair(0, other)])[0]);
    assert_eq!(near, far);
}

#[test]
fn model_bytes_are_independent_of_thread_count() {
    // Large enough for Burn's matrix product to use several threads.
    let mut builder = GraphBuilder::new();
    let mut rng = Run::new(0).rng("test", 0, 0);
    (0..2000).for_each(|node| _ = builder.add_node(node));
    (0..5000).for_each(|_| builder.insert_edge(pair(rng.random_range(0..2000), rng.random_range(0..2000))).unwrap());
    let graph = builder.build();
    let settings = ConpiPair { contexts: 5, epochs: 1, ..ConpiPair::default() };
    let fit = |thread_count| {
        serialise(&settings.fit(&TrainSet::new(&graph), &Run::new(0).with_threads(thread_count).unwrap()).unwrap())
    };
    assert!(fit(1) == fit(8));
}

#[test]
fn score_is_independent_of_orientation_batch_seed_and_own_edge() {
    let (graph, _) = &*FITTED;
    let file = ModelReader::from_bytes(serialise(&FITTED.1), "model").unwrap();
    // So few that most contexts are subsampled.
    let model = ConpiPair { contexts: 3, ..create_small_settings() }.load(&file, &Run::new(0)).unwrap();
    let pairs = Vec::from_iter(graph.pairs().step_by(7).chain([pair(0, NODE_COUNT), pair(NODE_COUNT, NODE_COUNT + 1)]));
    for (&pair, batched_score) in pairs.iter().zip(score_pairs(&model, graph, &pairs)) {
        let single_score = model.score(&graph.with_removed_edges([pair]), &[pair.reversed()], &Run::new(9)).unwrap()[0];
        assert!((single_score - batched_score).abs() < 1e-4, "{pair:?}: {single_score} and {batched_score}");
    }
}

#[test]
fn learns_direction_and_relation() {
    // The first 20 nodes point at the next 20 under one relation, and those at the last 20 under another.
    let mut builder = GraphBuilder::new();
    let mut rng = Run::new(0).rng("test", 0, 0);
    (0..60).for_each(|node| _ = builder.add_node(node));
    let relations = ["early", "late"].map(|name| builder.add_relation(name));
    for (relation, first) in relations.into_iter().zip([0, 20]) {
        builder.set_directed(relation, true);
        for _ in 0..200 {
            builder
                .insert_edge(
                    pair(first + rng.random_range(0..20), first + rng.random_range(20..40)).with_relation(relation),
                )
                .unwrap();
        }
    }
    let graph = builder.build();
    let model = create_small_settings().fit(&TrainSet::new(&graph), &Run::new(0)).unwrap();
    let link =
        (20..40).map(|target| pair(0, target).with_relation(relations[0])).find(|&pair| !graph.contains(pair)).unwrap();
    let scores = score_pairs(&model, &graph, &[link, link.reversed(), link.with_relation(relations[1])]);
    assert!(scores[0] > scores[1] + 1.0 && scores[0] > scores[2] + 1.0, "{scores:?}");
}

#[test]
fn new_node_is_scored_by_known_neighbours() {
    let (graph, model) = &*FITTED;
    let mut builder = GraphBuilder::from_schema(graph.schema());
    let [new, newer] = ["new", "newer"].map(|name| builder.add_node(name).0);
    for edge in graph.pairs().chain([1, 2, 3, 4, 5, newer].map(|old| pair(new, old))) {
        builder.insert_edge(edge).unwrap();
    }
    let scores = score_pairs(model, &builder.build(), &[pair(new, 6), pair(new, 106), pair(newer, 1)]);
    assert!(scores[0] > scores[1] && scores[2].is_finite(), "{scores:?}");
}

#[test]
fn ablating_top_evidence_lowers_score_twice_as_much_as_ablating_random_pairs() {
    assert_faithful(&FITTED.1, &FITTED.0);
}

fn assert_faithful(model: &ConpiModel, graph: &Graph) {
    let mut rng = Run::new(0).rng("test", 0, 0);
    let mut evidence_drop = 0.0;
    let mut random_drop = 0.0;
    for link in create_test_pairs(graph).positives() {
        let explanation = model.explain(graph, link, &Run::new(0)).unwrap();
        let compute_score_drop = |members: Vec<(NodeId, NodeId)>| {
            let edges = members.into_iter().flat_map(|(a, b)| [Pair::new(link.source, a), Pair::new(link.target, b)]);
            let edges: Vec<_> = edges.collect();
            assert!(edges.iter().all(|&edge| graph.contains(edge)));
            explanation.score - score_pairs(model, &graph.with_removed_edges(edges), &[link])[0]
        };
        let members = explanation.evidence.iter().take(3).map(|evidence| match evidence.witness {
            Witness::Path(ref path) => {
                assert!(path.len() == 1 || graph.linked(path[0], path[1]));
                (path[0], path[path.len() - 1])
            }
            Witness::Alike(a, b) => {
                assert!(a != b && !graph.linked(a, b));
                (a, b)
            }
            ref other => panic!("CONPI gave {other:?}"),
        });
        let members: Vec<_> = members.collect();
        let [a, b] =
            [link.source, link.target].map(|node| graph.neighbours(node).sample(&mut rng, members.len()).copied());
        random_drop += compute_score_drop(a.zip(b).collect());
        evidence_drop += compute_score_drop(members);
    }
    assert!(evidence_drop > 2.0 * random_drop.abs(), "{evidence_drop} against {random_drop}");
}

#[test]
fn load_requires_settings_that_match_saved_shapes() {
    let (graph, model) = &*FITTED;
    let run = Run::new(0);
    let file = ModelReader::from_bytes(serialise(model), "model").unwrap();
    let pairs = [pair(0, 1), pair(5, 90)];
    assert_eq!(
        score_pairs(&create_small_settings().load(&file, &run).unwrap(), graph, &pairs),
        score_pairs(model, graph, &pairs)
    );
    assert!(
        ConpiPair { dim: 16, ..create_small_settings() }
            .load(&file, &run)
            .err()
            .unwrap()
            .to_string()
            .contains("size 16")
    );
}

#[test]
fn out_of_range_setting_is_named_in_error() {
    for (settings, name) in [
        (ConpiPair { dim: 0, ..create_small_settings() }, "dim"),
        (ConpiPair { contexts: 0, ..create_small_settings() }, "contexts"),
        (ConpiPair { least_contexts: 13, ..create_small_settings() }, "least_contexts"),
        (ConpiPair { features: Some("unused.txt".into()), ..create_small_settings() }, "features"),
        (
            ConpiPair { prediction: ContextPrediction { epochs: 0, ..Default::default() }, ..create_small_settings() },
            "prediction.epochs",
        ),
        (ConpiPair { batch_size: 1, ..create_small_settings() }, "batch_size"),
        (ConpiPair { vector_learning_rate: f32::NAN, ..create_small_settings() }, "vector_learning_rate"),
    ] {
        let error = settings.fit(&TrainSet::new(&FITTED.0), &Run::new(0)).err().unwrap().to_string();
        assert!(error.starts_with(&format!("setting {name}:")), "{error}");
    }
}

#[test]
fn vector_file_size_mismatch_reports_path_and_both_sizes() {
    let graph = generate_communities();
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("mine.txt");
    file::write(&path, graph.schema(), &Vectors::new(5, vec![1.0; 5 * graph.node_count()]).unwrap()).unwrap();
    let settings = ConpiPair { vectors: VectorChoice::File(path.clone()), epochs: 1, ..create_small_settings() };
    let error = settings.fit(&TrainSet::new(&graph), &Run::new(0)).err().unwrap().to_string();
    assert_eq!(error, format!("setting dim: is 32, but the vectors in {} have size 5; set dim=5", path.display()));
    assert!(ConpiPair { dim: 5, ..settings }.fit(&TrainSet::new(&graph), &Run::new(0)).is_ok());
}

#[test]
fn weighted_sampling_is_robust_to_low_weight_noise_edges() {
    let graph = generate_communities();
    let mut rng = Run::new(1).rng("test", 0, 0);
    let mut builder = GraphBuilder::from_schema(graph.schema());
    let noise = (0..6000).map(|_| pair(rng.random_range(0..NODE_COUNT), rng.random_range(0..NODE_COUNT)));
    let noise = noise.filter(|pair| pair.source.0 / GROUP_SIZE != pair.target.0 / GROUP_SIZE).map(|pair| (pair, 0.01));
    for (pair, weight) in graph.pairs().map(|pair| (pair, 1.0)).chain(noise) {
        builder.insert_edge(Edge { pair, weight: Some(weight), time: None }).unwrap();
    }
    let noisy = builder.build();
    let file = ModelReader::from_bytes(serialise(&FITTED.1), "model").unwrap();
    let [uniform_auc, weighted_auc] = [NeighbourSampling::Uniform, NeighbourSampling::ByWeight].map(|sampling| {
        compute_auc(
            &ConpiPair { sampling, contexts: 6, ..create_small_settings() }.load(&file, &Run::new(0)).unwrap(),
            &noisy,
        )
    });
    assert!(weighted_auc > 0.9 && uniform_auc < 0.75, "{weighted_auc} and {uniform_auc}");
}

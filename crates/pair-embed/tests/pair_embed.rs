//! Pair embeddings, on graphs whose walks are known.

use std::sync::LazyLock;

use pairlink_core::{ModelReader, ModelWriter, Run};
use pairlink_graph::{Graph, GraphBuilder, NodeId, Pair};
use pairlink_pair_embed::{PairEmbedding, Pretraining};
use rand::RngExt;

const NODE_COUNT: u32 = 120;
const GROUP_SIZE: u32 = 20;

fn build_graph(node_count: u32, edges: impl IntoIterator<Item = (u32, u32)>) -> Graph {
    let mut builder = GraphBuilder::new();
    (0..node_count).for_each(|node| _ = builder.add_node(node));
    edges.into_iter().for_each(|(a, b)| builder.insert_edge(Pair::new(NodeId(a), NodeId(b))).unwrap());
    builder.build()
}

fn generate_communities() -> Graph {
    let all_pairs = (0..NODE_COUNT).flat_map(|a| (0..a).map(move |b| (a, b)));
    let mut rng = Run::new(0).rng("test", 0, 0);
    build_graph(
        NODE_COUNT,
        all_pairs.filter(|(a, b)| rng.random_bool(if a / GROUP_SIZE == b / GROUP_SIZE { 0.3 } else { 0.005 })),
    )
}

fn create_small_settings() -> Pretraining {
    Pretraining { dim: 16, ..Pretraining::default() }
}

static FITTED: LazyLock<PairEmbedding> =
    LazyLock::new(|| create_small_settings().fit(&generate_communities(), &Run::new(0)).unwrap());

fn serialise(embedding: &PairEmbedding) -> Vec<u8> {
    let mut file = ModelWriter::new();
    embedding.save(&mut file).unwrap();
    file.to_bytes().unwrap()
}

/// Equation 11 is maximised where each score is the log of its triple's positive frequency over its negative frequency.
#[test]
fn scores_reach_optimum_computed_by_enumerating_walks() {
    let graph = build_graph(4, [(0, 1), (1, 2), (2, 0), (2, 3)]);
    let mut walks = Vec::from_iter(graph.nodes().map(|node| (vec![node], 1.0)));
    for _ in 1..4 {
        let extended_walks = walks.iter().flat_map(|(walk, probability): &(Vec<NodeId>, f64)| {
            let neighbours = graph.neighbours(walk[walk.len() - 1]);
            neighbours.iter().map(move |&next| ([&walk[..], &[next]].concat(), probability / neighbours.len() as f64))
        });
        walks = extended_walks.collect();
    }
    // In a walk of four nodes: the indices of a pair within two steps, its probability, and the indices of its
    // contexts.
    let windows: [(_, _, &[usize]); 5] = [
        ((0, 1), 0.5, &[2]),
        ((0, 2), 0.5, &[1, 3]),
        ((1, 2), 0.5, &[0, 3]),
        ((1, 3), 0.5, &[0, 2]),
        ((2, 3), 1.0, &[1]),
    ];
    let mut frequencies = [[[0.0; 4]; 4]; 4];
    for (walk, probability) in &walks {
        for ((left, right), window_probability, contexts) in windows {
            contexts.iter().for_each(|&index| {
                frequencies[walk[left].index()][walk[right].index()][walk[index].index()] +=
                    probability * window_probability
            });
        }
    }
    let powers = [2.0f64, 2.0, 3.0, 1.0].map(|degree| degree.powf(0.75));
    let noise = powers.map(|power| power / powers.iter().sum::<f64>());

    let settings = Pretraining {
        walks: Some(6000),
        walk_length: 4,
        pair_window: 2,
        context_window: 1,
        context_negatives: 2,
        left_negatives: 3,
        right_negatives: 1,
        epochs: 8,
        learning_rate: 0.02,
        ..create_small_settings()
    };
    let embedding = settings.fit(&graph, &Run::new(0)).unwrap();
    for (u, v) in (0..4).flat_map(|u| (0..4).map(move |v| (u, v))) {
        let scores = embedding.score_contexts([u, v].map(|node| NodeId(node as u32)), &Run::new(0)).unwrap();
        for (c, score) in scores.into_iter().enumerate() {
            let negative_frequency = |x: usize| {
                2.0 * noise[c] * frequencies[u][v][x]
                    + 3.0 * noise[u] * frequencies[x][v][c]
                    + noise[v] * frequencies[u][x][c]
            };
            let total_frequency = frequencies[u][v][c] + (0..4).map(negative_frequency).sum::<f64>();
            let actual = 1.0 / (1.0 + f64::from(-score).exp());
            let expected = frequencies[u][v][c] / total_frequency;
            assert!(
                total_frequency == 0.0 || (actual - expected).abs() < 0.03,
                "{u} {v} {c}: actual {actual}, expected {expected}"
            );
        }
    }
}

#[test]
fn disjoint_pairs_from_one_community_are_similar() {
    let graph = generate_communities();
    let run = Run::new(0);
    let unlinked = Vec::from_iter(
        (0..NODE_COUNT).step_by(2).map(|a| [a, a + 1].map(NodeId)).filter(|&[a, b]| !graph.linked(a, b)),
    );
    let compute_hit_rate = |embedding: &PairEmbedding| {
        let is_hit = |&&pair: &&[NodeId; 2]| {
            let nearest = embedding.similar(pair, &unlinked, 2, &run).unwrap();
            assert!(nearest.len() == 2 && nearest[0].pair == pair && (nearest[0].similarity - 1.0).abs() < 1e-5);
            nearest[1].pair[0].0 / GROUP_SIZE == pair[0].0 / GROUP_SIZE
        };
        unlinked.iter().filter(is_hit).count() as f64 / unlinked.len() as f64
    };
    let trained = compute_hit_rate(&FITTED);
    let untrained = compute_hit_rate(&Pretraining { epochs: 0, ..create_small_settings() }.fit(&graph, &run).unwrap());
    assert!(trained > 0.95 && untrained < 0.4, "{trained} and {untrained}");
}

#[test]
fn search_over_several_blocks_returns_global_top_pairs() {
    let all_pairs = Vec::from_iter((0..NODE_COUNT).flat_map(|a| (0..NODE_COUNT).map(move |b| [a, b].map(NodeId))));
    let twice = [&all_pairs[..], &all_pairs[..]].concat();
    let run = Run::new(0);
    let [once, twice] = [(&all_pairs, 5), (&twice, 10)]
        .map(|(pairs, count)| FITTED.similar(all_pairs[9000], pairs, count, &run).unwrap());
    assert!(once.iter().map(|result| result.pair).eq(twice.iter().step_by(2).map(|result| result.pair)));
}

#[test]
fn model_bytes_are_independent_of_thread_count() {
    // Large enough for Burn's matrix product to use several threads.
    let mut rng = Run::new(0).rng("test", 0, 0);
    let graph = build_graph(2500, (0..5000).map(|_| (rng.random_range(0..2500), rng.random_range(0..2500))));
    let settings = Pretraining { epochs: 1, ..Pretraining::default() };
    let fit =
        |thread_count| serialise(&settings.fit(&graph, &Run::new(0).with_threads(thread_count).unwrap()).unwrap());
    assert!(fit(1) == fit(8));
}

#[test]
fn load_restores_vectors_and_rejects_shape_mismatch() {
    let run = Run::new(0);
    let pairs = [[3, 77], [5, 5]].map(|pair| pair.map(NodeId));
    let loaded = PairEmbedding::load(&ModelReader::from_bytes(serialise(&FITTED), "pairs").unwrap(), &run).unwrap();
    assert_eq!(loaded.embed(&pairs, &run).unwrap(), FITTED.embed(&pairs, &run).unwrap());

    let mut file = ModelWriter::new();
    FITTED.save(&mut file).unwrap();
    file.put("vectors", &[2, 8], &[0.0f32; 16]);
    let error = PairEmbedding::load(&ModelReader::from_bytes(file.to_bytes().unwrap(), "pairs").unwrap(), &run);
    assert!(error.unwrap_err().to_string().starts_with("pairs is not a usable model file"));
}

#[test]
fn invalid_input_is_named_in_error() {
    let run = Run::new(0);
    for (settings, name) in [
        (Pretraining { walk_length: 2, ..create_small_settings() }, "walk_length"),
        (Pretraining { walks: Some(0), ..create_small_settings() }, "walks"),
        (Pretraining { pair_window: 0, ..create_small_settings() }, "pair_window"),
        (
            Pretraining { context_negatives: 0, left_negatives: 0, right_negatives: 0, ..create_small_settings() },
            "context_negatives",
        ),
    ] {
        let error = settings.fit(&generate_communities(), &run).unwrap_err().to_string();
        assert!(error.starts_with(&format!("setting {name}:")), "{error}");
    }
    assert!(create_small_settings().fit(&build_graph(3, []), &run).unwrap_err().to_string().contains("no edge"));
    assert!(FITTED.embed(&[[NodeId(0), NodeId(NODE_COUNT)]], &run).unwrap_err().to_string().contains("index 120"));
    assert!(FITTED.embed(&[], &run).unwrap().is_empty());
}

//! Walks, against their exact transition probabilities.

use pairlink_core::Run;
use pairlink_graph::{Graph, GraphBuilder, NodeId};
use pairlink_sample::{Bias, Walker};

const NODE_COUNT: usize = 8;
/// Two triangles that share an edge, a pendant path, a leaf, and node 6, whose only edge has weight 0. Node 7 is
/// isolated.
const EDGES: [(usize, usize, f32); 9] = [
    (0, 1, 1.0),
    (0, 2, 3.0),
    (1, 2, 0.5),
    (1, 3, 2.0),
    (2, 3, 1.0),
    (3, 4, 4.0),
    (2, 5, 1.5),
    (1, 6, 0.0),
    (0, 4, 0.0),
];

fn build_graph(scale: f32) -> Graph {
    let mut builder = GraphBuilder::new();
    (0..NODE_COUNT).for_each(|node| _ = builder.add_node(node));
    for (source, target, weight) in EDGES {
        builder.add_named_edge(&source.to_string(), "", &target.to_string(), Some(scale * weight)).unwrap();
    }
    builder.build()
}

fn get_weight(source: usize, target: usize) -> Option<f64> {
    EDGES.iter().find(|edge| [(source, target), (target, source)].contains(&(edge.0, edge.1))).map(|edge| edge.2.into())
}

fn get_unit_weight(source: usize, target: usize) -> Option<f64> {
    get_weight(source, target).map(|_| 1.0)
}

/// Asserts that each of `counts` is within five standard deviations of its expectation under `weights`, and so is zero
/// where the weight is.
#[track_caller]
fn assert_sampled_from(counts: [u32; NODE_COUNT], weights: [f64; NODE_COUNT]) {
    let sample_count = f64::from(counts.iter().sum::<u32>());
    let total = weights.iter().sum::<f64>();
    for (count, weight) in counts.into_iter().zip(weights) {
        let probability = if weight > 0.0 { weight / total } else { 0.0 };
        let tolerance = 5.0 * (sample_count * probability * (1.0 - probability)).sqrt();
        assert!((f64::from(count) - sample_count * probability).abs() <= tolerance, "{counts:?} from {weights:?}");
    }
}

#[track_caller]
fn assert_transition_probabilities(walker: &Walker, get_weight: fn(usize, usize) -> Option<f64>, Bias { p, q }: Bias) {
    let mut rng = Run::new(0).rng("test", 0, 0);
    let mut first_order_counts = [[0; NODE_COUNT]; NODE_COUNT];
    let mut second_order_counts = [[[0; NODE_COUNT]; NODE_COUNT]; NODE_COUNT];
    for start in (0..NODE_COUNT).cycle().take(80_000) {
        let walk = Vec::from_iter(walker.walk(NodeId(start as u32), &mut rng).take(6).map(NodeId::index));
        let is_sink = (0..NODE_COUNT).all(|next| get_weight(start, next).unwrap_or(0.0) == 0.0);
        assert_eq!((walk[0], walk.len()), (start, if is_sink { 1 } else { 6 }));
        assert_eq!(walker.can_leave(NodeId(start as u32)), !is_sink);
        walk.get(1).into_iter().for_each(|&next| first_order_counts[start][next] += 1);
        walk.windows(3).for_each(|nodes| second_order_counts[nodes[0]][nodes[1]][nodes[2]] += 1);
    }
    for (previous, current) in
        (0..NODE_COUNT).flat_map(|previous| (0..NODE_COUNT).map(move |current| (previous, current)))
    {
        let get_unbiased_weight = |next| get_weight(current, next).unwrap_or(0.0);
        let get_divisor = |next| if next == previous { p } else { get_weight(previous, next).map_or(q, |_| 1.0) };
        assert_sampled_from(first_order_counts[current], std::array::from_fn(get_unbiased_weight));
        assert_sampled_from(
            second_order_counts[previous][current],
            std::array::from_fn(|next| get_unbiased_weight(next) / get_divisor(next)),
        );
    }
}

#[test]
fn uniform_walk_samples_neighbours_uniformly() {
    assert_transition_probabilities(&Walker::uniform(&build_graph(1.0)), get_unit_weight, Bias::NONE);
}

#[test]
fn weighted_walk_follows_weights_unless_all_are_zero() {
    for scale in [1.0, 1e30, 1e-30] {
        assert_transition_probabilities(&Walker::weighted(&build_graph(scale)), get_weight, Bias::NONE);
    }
    assert_transition_probabilities(&Walker::weighted(&build_graph(0.0)), get_unit_weight, Bias::NONE);
}

#[test]
fn biased_walk_divides_return_weight_by_p_and_outward_weights_by_q() {
    for (p, q) in [(0.25, 4.0), (4.0, 0.25), (0.1, 0.5), (8.0, 2.0), (1.0, 0.5), (3.0, 1.0)] {
        let bias = Bias { p, q };
        assert_transition_probabilities(
            &Walker::uniform(&build_graph(1.0)).biased(bias).unwrap(),
            get_unit_weight,
            bias,
        );
        assert_transition_probabilities(&Walker::weighted(&build_graph(1.0)).biased(bias).unwrap(), get_weight, bias);
    }
}

/// An alias table for each edge, or a scan of the hub at each visit, would need ten billion entries.
#[test]
fn biased_walk_scales_to_hub_of_100_000_leaves() {
    const LEAF_COUNT: usize = 100_000;
    let mut builder = GraphBuilder::new();
    (0..LEAF_COUNT).for_each(|leaf| builder.add_named_edge("hub", "", &leaf.to_string(), Some(2.0)).unwrap());
    let star = builder.build();
    let mut rng = Run::new(0).rng("test", 0, 0);
    for walker in [Walker::uniform(&star), Walker::weighted(&star)] {
        let walker = walker.biased(Bias { p: 1000.0, q: 0.5 }).unwrap();
        let mut is_visited = vec![false; star.node_count()];
        walker
            .walk(star.schema().node("hub").unwrap(), &mut rng)
            .take(2 * LEAF_COUNT)
            .for_each(|node| is_visited[node.index()] = true);
        let visited_fraction = is_visited.iter().filter(|&&is_visited| is_visited).count() as f64 / LEAF_COUNT as f64;
        assert!((visited_fraction - (1.0 - (-1.0f64).exp())).abs() < 0.01, "{visited_fraction}");
    }
}

#[test]
fn out_of_range_bias_error_names_parameter() {
    for (p, q, name) in [(0.0, 1.0, "setting p"), (1.0, f64::NAN, "setting q"), (1.0, 1e9, "setting q")] {
        assert!(Walker::uniform(&build_graph(1.0)).biased(Bias { p, q }).unwrap_err().to_string().contains(name));
    }
}

#[test]
fn directed_walk_follows_edge_direction_and_ends_at_sink() {
    let mut builder = GraphBuilder::from_schema(build_graph(1.0).schema());
    // Only the last edge is undirected.
    for (source, relation, target, weight) in
        [(0, "r", 1, 1.0), (0, "s", 1, 2.0), (2, "r", 0, 9.0), (0, "r", 4, 0.0), (3, "", 0, 1.0)]
    {
        builder.add_named_edge(&source.to_string(), relation, &target.to_string(), Some(weight)).unwrap();
    }
    let walker = Walker::directed(&builder.build());
    let mut rng = Run::new(0).rng("test", 0, 0);
    let mut counts = [0; NODE_COUNT];
    let weights = [0.0, 3.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0];
    (0..10_000).for_each(|_| counts[walker.walk(NodeId(0), &mut rng).nth(1).unwrap().index()] += 1);
    assert_sampled_from(counts, weights);
    assert!((0..).zip(weights).all(|(target, weight)| walker.can_step(NodeId(0), NodeId(target)) == (weight > 0.0)));
    let biased = walker.biased(Bias { p: 0.5, q: 2.0 }).unwrap();
    assert_eq!(biased.walk(NodeId(2), &mut rng).take(1000).last(), Some(NodeId(1)));
}

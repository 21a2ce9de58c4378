//! The batches that a GPU samples, against the graph and against the CPU's sampler.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use pairlink_conpi::{ContextConfig, Contexts, DeviceSampler, DownloadedBatch, DownloadedContext, interact};
use pairlink_core::{Result, Run, Vectors};
use pairlink_graph::{Endpoint, Graph, LabelledPairs, NodeId, Pair};
use pairlink_nn::{
    LearningRateSchedule, Optimiser, OptimiserConfig, Precision, Weights,
    burn::{module::Param, nn::Linear, tensor::Tensor},
    device, floats, linear, sample_uniform_tensor,
};
use pairlink_sample::{ContextSampler, NegativeSampler, Negatives, Neighbours, SamplingMode};
use rand::RngExt;

use crate::check::Check;

const NEIGHBOURS: Neighbours = Neighbours { max_size: 5 };
const NODE_COUNT: u32 = 24;

pub fn run_checks(gpu: &Run) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for (name, graph) in [("plain", generate_plain_graph()?), ("typed", generate_typed_graph()?)] {
        let mut graph_checks =
            vec![check_scoring_contexts(&graph, false, gpu)?, check_scoring_contexts(&graph, true, gpu)?];
        graph_checks.extend(check_training_batches(&graph, gpu)?);
        // One positive has fewer members than the graph has nodes, so its rows are compacted.
        graph_checks.extend([check_training_steps(&graph, 1, gpu)?, check_training_steps(&graph, 8, gpu)?]);
        checks.extend(graph_checks.into_iter().map(|check| Check { name: format!("{name}: {}", check.name), ..check }));
    }
    Ok(checks)
}

/// Random pairs of nodes, among which those of low index are hubs.
fn generate_endpoints(count: usize) -> impl Iterator<Item = [u32; 2]> {
    let mut rng = Run::new(0).rng("sampling graph", 0, 0);
    (0..count).map(move |_| [rng.random_range(0..NODE_COUNT).pow(2) / NODE_COUNT, rng.random_range(0..NODE_COUNT)])
}

fn generate_plain_graph() -> Result<Graph> {
    Ok(Graph::from_edges(generate_endpoints(80).map(|[source, target]| (format!("n{source}"), format!("n{target}"))))?)
}

/// Three types of unequal size, a directed and an undirected relation, parallel edges, and an isolated node.
fn generate_typed_graph() -> Result<Graph> {
    let mut builder = pairlink_graph::GraphBuilder::new();
    let type_names = ["a", "a", "a", "b", "b", "c"];
    let nodes = Vec::from_iter((0..=NODE_COUNT).map(|index| builder.add_node(format!("n{index}"))));
    nodes.iter().for_each(|&node| builder.set_type(node, type_names[node.index() % 6]));
    let relations = [("directed", true), ("undirected", false)].map(|(name, is_directed)| {
        let relation = builder.add_relation(name);
        builder.set_directed(relation, is_directed);
        relation
    });
    for (index, [source, target]) in generate_endpoints(140).enumerate() {
        // The directed relation never ends at type `a`.
        let relation = relations[if target % 6 < 3 { 1 } else { index % 2 }];
        builder.insert_edge(Pair { source: nodes[source as usize], target: nodes[target as usize], relation })?;
    }
    Ok(builder.build())
}

fn create_sampler(graph: &Graph, normalises_contexts: bool, gpu: &Run) -> Result<DeviceSampler> {
    let config = ContextConfig { neighbours: NEIGHBOURS, normalises_contexts };
    let negatives = NegativeSampler::new(graph, Negatives::Uniform)?;
    Ok(DeviceSampler::new(graph, config, Some(&negatives), &device(gpu)?).expect("the graph is small"))
}

fn list_all_pairs(graph: &Graph) -> Vec<Pair> {
    let node_pairs = || graph.nodes().flat_map(|source| graph.nodes().map(move |target| Pair::new(source, target)));
    let pairs =
        graph.schema().relation_ids().flat_map(|relation| node_pairs().map(move |pair| pair.with_relation(relation)));
    pairs.filter(|pair| pair.source != pair.target).collect()
}

/// Returns the context, of at most `max_size` members, and the degree that the CPU gives each endpoint in scoring.
fn sample_on_cpu(graph: &Graph, pair: Pair, max_size: usize) -> [(Vec<NodeId>, usize); 2] {
    [Endpoint::Source, Endpoint::Target].map(|end| {
        let mut context = Vec::new();
        let degree = Neighbours { max_size }.sample(graph, pair, end, &mut SamplingMode::Deterministic, &mut context);
        (context, degree)
    })
}

fn count_violations(name: &str, count: usize) -> Check {
    Check { name: name.to_owned(), actual: count as f64, allowed: 0.0..=0.0 }
}

fn check_scoring_contexts(graph: &Graph, normalises_contexts: bool, gpu: &Run) -> Result<Check> {
    let pairs = list_all_pairs(graph);
    let batch = create_sampler(graph, normalises_contexts, gpu)?.sample_scoring_batch(&pairs);
    let DownloadedBatch { contexts, log_degrees, .. } = batch.download()?;
    let is_wrong = |&(index, &pair): &(usize, &Pair)| {
        let mut sides = sample_on_cpu(graph, pair, NEIGHBOURS.max_size);
        if !graph.schema().is_directed(pair.relation) && (sides[1].1, pair.target) < (sides[0].1, pair.source) {
            sides.reverse();
        }
        let is_empty = sides.iter().any(|(members, _)| members.is_empty());
        (0..2).any(|side| {
            let (expected_members, degree) = &sides[side];
            let DownloadedContext { rows: members, scale } = &contexts[index][side];
            let (expected_scale, expected_log_degree) = match normalises_contexts {
                true => ((expected_members.len().max(1) as f32).sqrt().recip(), 0.0),
                false => (1.0, (*degree as f32).ln_1p() - 2.0),
            };
            let error = (scale - expected_scale).abs() + (log_degrees[2 * index + side] - expected_log_degree).abs();
            members[..] != *if is_empty { &[][..] } else { expected_members } || error.is_nan() || error > 1e-5
        })
    };
    let name = format!("scoring contexts unlike the CPU's, normalised = {normalises_contexts}");
    Ok(count_violations(&name, pairs.iter().enumerate().filter(is_wrong).count()))
}

/// Computes Pearson's statistic for equally likely outcomes, in standard deviations from its mean.
fn compute_chi_squared_deviation(counts: &[usize]) -> f64 {
    let mean = counts.iter().sum::<usize>() as f64 / counts.len() as f64;
    let freedom = counts.len() as f64 - 1.0;
    let statistic: f64 = counts.iter().map(|&count| (count as f64 - mean).powi(2) / mean).sum();
    (statistic - freedom) / (2.0 * freedom).sqrt()
}

/// Repeatedly samples one edge of the largest hub.
fn check_training_batches(graph: &Graph, gpu: &Run) -> Result<Vec<Check>> {
    const DROPOUT: f32 = 0.25;
    const POSITIVE_COUNT: usize = 600;
    let positive = graph
        .pairs()
        .max_by_key(|pair| (graph.degree(pair.source), graph.degree(pair.target)))
        .expect("there are edges");
    let sampler = create_sampler(graph, false, gpu)?;
    let positives = LabelledPairs::new([positive; POSITIVE_COUNT], []);
    let is_negative =
        |pair: &Pair| pair.relation == positive.relation && graph.is_type_valid(*pair) && !graph.contains(*pair);
    let mut negative_counts =
        BTreeMap::from_iter(list_all_pairs(graph).into_iter().filter(is_negative).map(|pair| (pair, 0)));
    let mut member_counts = BTreeMap::<NodeId, usize>::new();
    let mut violation_count = 0;
    let mut kept_count = 0;
    let mut full_count = 0;
    for step in 0..3 {
        let DownloadedBatch { pairs, contexts, .. } =
            sampler.sample_training_batch(&positives, DROPOUT, step, gpu).1.download()?;
        violation_count +=
            usize::from(!pairs.positives().eq(positives.positives()) || pairs.len() != 2 * POSITIVE_COUNT);
        for negative in pairs.negatives() {
            match negative_counts.get_mut(&negative) {
                Some(count) => *count += 1,
                None => violation_count += 1,
            }
        }
        for ((pair, is_positive), sides) in pairs.iter().zip(&contexts) {
            let allowed = sample_on_cpu(graph, pair, usize::MAX).map(|(members, _)| BTreeSet::from_iter(members));
            let sets = sides.each_ref().map(|context| BTreeSet::from_iter(context.rows.iter().copied()));
            let is_subset = |order: [usize; 2]| (0..2).all(|side| sets[side].is_subset(&allowed[order[side]]));
            let has_repeats = (0..2).any(|side| sets[side].len() != sides[side].rows.len());
            violation_count += usize::from(has_repeats || !(is_subset([0, 1]) || is_subset([1, 0])));
            if is_positive {
                kept_count += sets[0].len() + sets[1].len();
                full_count += allowed.iter().map(|members| members.len().min(NEIGHBOURS.max_size)).sum::<usize>();
                // Only the hub's context can hold these.
                for node in allowed[0].difference(&allowed[1]) {
                    *member_counts.entry(*node).or_default() += sets.iter().filter(|set| set.contains(node)).count();
                }
            }
        }
    }
    let check_uniformity = |name: &str, counts: Vec<usize>| Check {
        name: format!("{name}, chi-squared deviation"),
        actual: compute_chi_squared_deviation(&counts),
        allowed: -4.0..=4.0,
    };
    Ok(vec![
        count_violations("invalid negatives and training contexts", violation_count),
        check_uniformity("negatives", negative_counts.into_values().collect()),
        check_uniformity("a hub's members", member_counts.into_values().collect()),
        Check {
            name: "fraction dropped".into(),
            actual: 1.0 - kept_count as f64 / full_count as f64,
            allowed: 0.235..=0.265,
        },
    ])
}

/// Compares the vectors after some steps on sampled batches with those after the same batches on the CPU.
fn check_training_steps(graph: &Graph, positive_count: usize, gpu: &Run) -> Result<Check> {
    const DIM: usize = 6;
    let create_optimiser = |run: &Run| {
        let mut rng = run.rng("parity", 0, 0);
        let device = device(run)?;
        let network = Linear {
            weight: Param::from_tensor(sample_uniform_tensor([DIM, DIM], 1.0, &mut rng, &device)),
            bias: None,
        };
        let vectors =
            Vectors::new(DIM, floats(sample_uniform_tensor([graph.node_count(), DIM], 1.0, &mut rng, &device))?)?;
        let config = OptimiserConfig {
            network_learning_rate: 0.05,
            vector_learning_rate: Some(0.1),
            schedule: LearningRateSchedule::Constant,
            max_gradient_norm: None,
            precision: Precision::F32,
        };
        Optimiser::new(Weights { network, vectors }, config, run)
    };
    let mut gpu_optimiser = create_optimiser(gpu)?;
    let mut cpu_optimiser = create_optimiser(&Run::new(gpu.seed()))?;
    let sampler = create_sampler(graph, true, gpu)?;
    let compute_loss = |pooled: Tensor<2>| (pooled - 1.0).square().mean();
    let has_contexts = |pair: &Pair| graph.degree(pair.source).min(graph.degree(pair.target)) > 1;
    for step in 0..4 {
        let positives = LabelledPairs::new(graph.pairs().filter(has_contexts).skip(9 * step).take(positive_count), []);
        let (rows, batch) = sampler.sample_training_batch(&positives, 0.0, step as u64, gpu);
        gpu_optimiser.launch_step_on_device(&rows, 1.0, |network, vectors| {
            compute_loss(batch.interact(vectors.clone(), linear(network, vectors), None))
        })?;

        let nodes_by_row = rows.download()?;
        let mut contexts = Contexts::default();
        let mut nodes = Vec::from_iter(nodes_by_row.iter().flatten().copied());
        nodes.sort();
        let to_cpu_row =
            |row: &NodeId| NodeId(nodes.partition_point(|&node| Some(node) < nodes_by_row[row.index()]) as u32);
        for sides in batch.download()?.contexts {
            let members = sides.each_ref().map(|context| Vec::from_iter(context.rows.iter().map(to_cpu_row)));
            contexts.push([&members[0], &members[1]], [sides[0].scale, sides[1].scale]);
        }
        cpu_optimiser.step(&nodes, 1.0, |network, vectors| {
            compute_loss(interact(vectors.clone(), linear(network, vectors), &Arc::new(contexts)))
        })?;
    }
    let [actual, expected] = [gpu_optimiser, cpu_optimiser].map(|optimiser| floats(optimiser.copy_weights().vectors));
    Ok(Check::from_parity(format!("vectors after steps of {positive_count} positives"), &[actual?], &[expected?]))
}

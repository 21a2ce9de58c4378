//! Input generators and timing helpers that the benchmarks share.

use std::time::{Duration, Instant};

use pairlink_core::{Device, Error, Result, Rng, Run, Vectors};
use pairlink_graph::{Endpoint, Graph, GraphBuilder, LabelledPairs, NodeId, Pair};
use pairlink_sample::{ContextSampler, SamplingMode};
use rand::RngExt;

/// Creates a run on the device that `PAIRLINK_DEVICE` names, by default the CPU.
///
/// # Errors
///
/// Returns an error if `PAIRLINK_DEVICE` is not `cpu`, `wgpu` or `cuda`.
pub fn create_run() -> Result<Run> {
    let name = std::env::var("PAIRLINK_DEVICE").unwrap_or_else(|_| Device::Cpu.to_string());
    let device = Device::ALL.into_iter().find(|device| device.name() == name);
    Ok(Run::new(0).with_device(device.ok_or_else(|| Error::setting("PAIRLINK_DEVICE", "must be cpu, wgpu or cuda"))?))
}

/// The timeout for all steps of one measurement. Only an emulated GPU approaches it.
const MEASUREMENT_TIMEOUT: Duration = Duration::from_secs(20);

/// Returns the median of the rates that `run_step` returns in `step_count` steps after `warm_up_count` warm-up steps.
/// Runs fewer steps if `MEASUREMENT_TIMEOUT` expires.
///
/// # Errors
///
/// Returns the first error of `run_step`.
///
/// # Panics
///
/// Panics if `warm_up_count` and `step_count` are both 0.
pub fn measure_median_rate(
    warm_up_count: usize,
    step_count: usize,
    mut run_step: impl FnMut(usize) -> Result<f64>,
) -> Result<f64> {
    let start = Instant::now();
    let steps = (0..warm_up_count + step_count).take_while(|&index| index < 2 || start.elapsed() < MEASUREMENT_TIMEOUT);
    let mut rates = steps.map(&mut run_step).collect::<Result<Vec<_>>>()?;
    let mut rates = rates.split_off(warm_up_count.min(rates.len() - 1));
    rates.sort_by(f64::total_cmp);
    Ok(rates[(rates.len() - 1) / 2].midpoint(rates[rates.len() / 2]).round())
}

/// Samples a node of `graph` uniformly.
///
/// # Panics
///
/// Panics if `graph` has no nodes.
pub fn sample_node(graph: &Graph, rng: &mut Rng) -> NodeId {
    NodeId(rng.random_range(0..graph.node_count() as u32))
}

/// Samples `count` pairs: half are edges of `graph`, as positives, and half are uniform node pairs, as negatives.
///
/// # Panics
///
/// Panics if a positive is required and `graph` has no edges, or a negative is required and it has no nodes.
pub fn sample_pairs(graph: &Graph, count: usize, rng: &mut Rng) -> LabelledPairs {
    let edges = Vec::from_iter((0..count / 2).map(|_| graph.edge(rng.random_range(0..graph.edge_count())).pair));
    LabelledPairs::new(edges, (count / 2..count).map(|_| Pair::new(sample_node(graph, rng), sample_node(graph, rng))))
}

/// Generates `count` seeded unit vectors of dimension `dim`.
///
/// # Errors
///
/// Returns an error if [`Vectors::new`] rejects `dim`.
pub fn generate_unit_vectors(count: usize, dim: usize) -> Result<Vectors> {
    let mut rng = Run::new(0).rng("benchmark vectors", 0, 0);
    let mut vectors = Vectors::new(dim, (0..count * dim).map(|_| rng.random::<f32>() - 0.5).collect())?;
    vectors.normalise();
    Ok(vectors)
}

/// Samples six uniform nodes for each endpoint, which fills a SLICE context of the default size.
#[derive(Debug)]
pub struct RandomContexts;

impl ContextSampler for RandomContexts {
    fn sample(&self, graph: &Graph, _: Pair, _: Endpoint, mode: &mut SamplingMode, context: &mut Vec<NodeId>) -> usize {
        if let SamplingMode::Random(rng) = mode {
            context.extend((0..6).map(|_| sample_node(graph, rng)));
        }
        context.len()
    }
}

/// Generates a seeded graph of `node_count` nodes and about `edge_count` edges, with power-law degrees and communities
/// of about 200 nodes.
pub fn generate_power_law_graph(node_count: usize, edge_count: usize) -> Graph {
    const COMMUNITY_SIZE: usize = 200;
    const INTRA_COMMUNITY_FRACTION: f64 = 0.7;
    let mut rng = Run::new(0).rng("benchmark graph", 0, 0);
    let mut builder = GraphBuilder::new();
    let ids: Vec<NodeId> = (0..node_count).map(|node| builder.add_node(format!("n{node}"))).collect();
    let community_count = node_count.div_ceil(COMMUNITY_SIZE);
    for _ in 0..edge_count {
        let is_intra_community = rng.random_bool(INTRA_COMMUNITY_FRACTION);
        let mut sample_skewed_index = |upper_bound: usize| (rng.random::<f64>().powi(2) * upper_bound as f64) as usize;
        let source = sample_skewed_index(node_count);
        let target = if is_intra_community {
            (source % community_count + community_count * sample_skewed_index(COMMUNITY_SIZE)) % node_count
        } else {
            sample_skewed_index(node_count)
        };
        builder.insert_edge(Pair::new(ids[source], ids[target])).expect("both nodes were added");
    }
    builder.build()
}

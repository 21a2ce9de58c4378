//! Sums over the walks of two and three edges between the endpoints.

use pairlink_core::{Result, TrainSet};
use pairlink_graph::{Csr, Endpoint, Graph, NodeId, Pair};
use pairlink_heuristics::{Jaccard, Reach, ResourceAllocation, Weights, propagate_scores};
use pairlink_numeric::select_top_k_filtered;

use super::{EDGES_PER_CANDIDATE, is_bipartite};
use crate::features::{
    BuildContext, CandidateList, CandidateRequest, ColumnList, FactorLabel, FeatureConfig, FeatureContext,
    FeatureGroup, FeatureMatrix, GraphChange, NeighbourEvidence, PairBatch, SharedState, degrees::DegreeWeights,
    float4::Float4,
};

/// The walk weights of a weighted graph. Each edge has a linear and a logarithmic weight, and a node's weights are the
/// inverse square root and the inverse of its weighted degree in each form.
struct EdgeWeights {
    node_weights: Vec<Float4>,
    edge_weights: Csr<[f32; 2]>,
    weighted_degrees: Vec<[f32; 2]>,
}

impl Weights for EdgeWeights {
    type Value = Float4;

    #[inline(always)]
    fn get_node_weight(&self, node: NodeId) -> Float4 {
        self.node_weights[node.index()]
    }

    #[inline(always)]
    fn apply_edge_weight(&self, amount: Float4, node: NodeId, neighbour_index: usize) -> Float4 {
        let [linear, logarithmic] = self.edge_weights.row(node.index())[neighbour_index];
        amount * Float4([linear, linear, logarithmic, logarithmic])
    }
}

/// Keeps a product of three weights, summed over any number of walks, within the range of an `f32`.
const MAX_WEIGHT: f32 = 1e6;

fn list_edge_weights(graph: &Graph, node: NodeId, median_weight: f32) -> impl Iterator<Item = [f32; 2]> {
    let weights = graph.neighbour_weights(node);
    let get_relative_weight =
        move |index: usize| weights.map_or(1.0, |weights| (weights[index] / median_weight).min(MAX_WEIGHT));
    (0..graph.degree(node)).map(get_relative_weight).map(|weight| [weight, weight.ln_1p()])
}

fn sum_edge_weights(row: &[[f32; 2]]) -> [f32; 2] {
    [0, 1].map(|form| row.iter().map(|edge| edge[form]).sum())
}

impl EdgeWeights {
    fn new(graph: &Graph, median_weight: f32) -> Self {
        let edge_weights = Csr::from_iter(graph.nodes().map(|node| list_edge_weights(graph, node, median_weight)));
        let weighted_degrees = edge_weights.iter().map(sum_edge_weights).collect();
        Self::from_parts(edge_weights, weighted_degrees)
    }

    fn from_parts(edge_weights: Csr<[f32; 2]>, weighted_degrees: Vec<[f32; 2]>) -> Self {
        let node_weights = weighted_degrees
            .iter()
            .map(|degrees| degrees.map(|degree| degree.max(MAX_WEIGHT.recip()).recip()))
            .map(|[linear, logarithmic]| Float4([linear.sqrt(), linear, logarithmic.sqrt(), logarithmic]));
        Self { node_weights: node_weights.collect(), edge_weights, weighted_degrees }
    }

    /// Returns the weights of `graph`, in which only the sorted `nodes` have other edges.
    fn update_nodes(&self, graph: &Graph, nodes: &[NodeId], median_weight: f32) -> Self {
        let rows = nodes.iter().map(|&node| (node.index(), list_edge_weights(graph, node, median_weight).collect()));
        let edge_weights = self.edge_weights.with_replaced_rows(graph.node_count(), rows);
        let mut weighted_degrees = self.weighted_degrees.clone();
        weighted_degrees.resize(graph.node_count(), [0.0; 2]);
        nodes.iter().for_each(|node| weighted_degrees[node.index()] = sum_edge_weights(edge_weights.row(node.index())));
        Self::from_parts(edge_weights, weighted_degrees)
    }
}

struct WeightedGraphs {
    full: EdgeWeights,
    degree_capped: EdgeWeights,
}

pub struct PathFeatures {
    weighted_graphs: Option<WeightedGraphs>,
}

/// Appends and returns the sums over the two-hop walks in the graph, and over the three-hop walks in the degree-capped
/// graph.
fn append_walk_sums<W: Weights<Value = Float4>>(
    shared: &SharedState,
    full_weights: &W,
    capped_weights: &W,
    batch: &PairBatch,
    matrix: &mut FeatureMatrix,
) -> [Vec<Float4>; 2] {
    let two_hop_sums =
        sum_walks(shared.graph(), batch, |start, _| Reach::new(shared.graph(), full_weights, start, Float4::ONE));
    let capped_graph = shared.degree_capped_graph();
    let three_hop_sums = sum_walks(capped_graph, batch, |start, end_degree_sum| {
        Reach::new(capped_graph, capped_weights, start, Float4::ONE).advance_frontier(end_degree_sum)
    });
    [two_hop_sums, three_hop_sums].map(|sums| {
        matrix.append_pair_columns(|row| sums[row].0);
        sums
    })
}

/// Returns the sum over the walks between the endpoints of each pair of `batch`. `create_reach` takes a start node and the
/// total degree of the end nodes. The walks start from the cheaper side, which changes only the rounding.
#[inline(always)]
fn sum_walks<'a, W: Weights<Value = Float4> + 'a>(
    graph: &Graph,
    batch: &PairBatch,
    create_reach: impl Fn(NodeId, usize) -> Reach<'a, W>,
) -> Vec<Float4> {
    let anchor_degree = graph.degree(batch.anchor);
    let other_degree_sum: usize = batch.other_nodes.iter().map(|&node| graph.degree(node)).sum();
    if other_degree_sum + 2 * batch.other_nodes.len() < anchor_degree {
        batch.other_nodes.iter().map(|&node| create_reach(node, anchor_degree).sum_to(batch.anchor)).collect()
    } else {
        create_reach(batch.anchor, other_degree_sum).sum_to_each(batch.other_nodes)
    }
}

impl FeatureGroup for PathFeatures {
    const NAME: &'static str = "paths";
    const VERSION: u32 = 1;
    const BUILDS_FROM_CAPPED_GRAPH: bool = true;
    type Settings = ();

    fn configure(_: &TrainSet, config: &FeatureConfig) -> Option<()> {
        (!config.is_repeating_log).then_some(())
    }

    fn column_names(config: &FeatureConfig, _: &()) -> ColumnList {
        use FactorLabel::{Degrees, SharedNeighbours, ThreeHopPaths};
        let two_hop_names = ["common_neighbours", "adamic_adar", "sqrt_resource_allocation", "resource_allocation"];
        let three_hop_names = ["three_hop_paths", "three_hop_adamic_adar", "l3", "three_hop_resource_allocation"];
        let columns = ColumnList::new()
            .with_pair_columns(SharedNeighbours, two_hop_names)
            .with_pair_columns(ThreeHopPaths, three_hop_names)
            .with_pair_columns(SharedNeighbours, ["jaccard", "overlap_coefficient"])
            .with_pair_columns(ThreeHopPaths, ["three_hop_density"]);
        if config.median_weight.is_none() {
            return columns;
        }
        // The weighted sums generalise the last two unweighted ones.
        let list_weighted_names = |[_, _, inverse_sqrt, inverse]: [&'static str; 4]| {
            let forms = ["weighted", "log_weighted"].into_iter();
            forms.flat_map(move |form| [format!("{form}_{inverse_sqrt}"), format!("{form}_{inverse}")])
        };
        columns
            .with_pair_columns(SharedNeighbours, list_weighted_names(two_hop_names))
            .with_pair_columns(ThreeHopPaths, list_weighted_names(three_hop_names))
            .with_endpoint_columns(Degrees, ["weighted_degree", "log_weighted_degree"])
    }

    fn build(context: &BuildContext, _: &()) -> Result<Self> {
        let shared = context.shared;
        let weighted_graphs = shared.config().median_weight.map(|median_weight| WeightedGraphs {
            full: EdgeWeights::new(shared.graph(), median_weight),
            degree_capped: EdgeWeights::new(shared.degree_capped_graph(), median_weight),
        });
        Ok(Self { weighted_graphs })
    }

    fn update(&self, shared: &SharedState, change: &GraphChange) -> Option<Self> {
        let update_graphs = |(graphs, median_weight): (&WeightedGraphs, f32)| {
            let (full, degree_capped) = rayon::join(
                || graphs.full.update_nodes(shared.graph(), &change.nodes, median_weight),
                || graphs.degree_capped.update_nodes(shared.degree_capped_graph(), &change.nodes, median_weight),
            );
            WeightedGraphs { full, degree_capped }
        };
        Some(Self {
            weighted_graphs: self.weighted_graphs.as_ref().zip(shared.config().median_weight).map(update_graphs),
        })
    }

    fn append_features(&self, context: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        let shared = context.shared;
        let capped_graph = shared.degree_capped_graph();
        let degree_weights = shared.degree_weights();
        let [two_hop_sums, three_hop_sums] = append_walk_sums(shared, degree_weights, degree_weights, batch, matrix);
        matrix.append_pair_columns(|row| {
            let degrees = batch.get_endpoints(row).map(|node| shared.graph().degree(node));
            let common_count = two_hop_sums[row].0[DegreeWeights::COUNT_LANE];
            [Jaccard::compute_score(common_count, degrees), common_count / degrees[0].min(degrees[1]).max(1) as f32]
        });
        matrix.append_pair_columns(|row| {
            let degrees = batch.get_endpoints(row).map(|node| capped_graph.degree(node) as f32);
            [three_hop_sums[row].0[DegreeWeights::COUNT_LANE] / (degrees[0] * degrees[1]).max(1.0)]
        });
        if let Some(WeightedGraphs { full, degree_capped }) = &self.weighted_graphs {
            append_walk_sums(shared, full, degree_capped, batch, matrix);
            matrix.append_endpoint_columns(|row| {
                batch.get_endpoints(row).map(|node| full.weighted_degrees[node.index()])
            });
        }
        Ok(())
    }

    /// Retrieves by resource allocation.
    fn retrieve_candidates(
        &self,
        context: &FeatureContext,
        request: &CandidateRequest,
        lists: &mut Vec<CandidateList>,
    ) {
        let graph = context.shared.graph();
        // Two steps then lead to no candidate.
        if is_bipartite(graph) {
            return;
        }
        let neighbours = graph.neighbours(request.query.node).iter();
        let resources = neighbours.map(|&node| (node, ResourceAllocation::compute_weight(graph.degree(node))));
        let scores = propagate_scores(graph, resources, request.count * EDGES_PER_CANDIDATE);
        lists.push(select_top_k_filtered(scores.iter(), request.count, |node, _| (request.is_candidate)(node)));
    }

    /// Returns the resource allocation and the L3 of the walks from the other endpoint through each neighbour.
    fn collect_evidence(&self, context: &FeatureContext, pair: Pair, endpoint: Endpoint) -> Vec<NeighbourEvidence> {
        let shared = context.shared;
        let start = pair.node(endpoint.other());
        let neighbours = shared.graph().neighbours(pair.node(endpoint));
        let two_hop = Reach::new(shared.graph(), shared.degree_weights(), start, Float4::ONE);
        let three_hop = Reach::new(shared.degree_capped_graph(), shared.degree_weights(), start, Float4::ONE)
            .advance_frontier(usize::MAX);
        let create_evidence = |label, walk_sums: Reach<DegreeWeights>, lane: usize| NeighbourEvidence {
            label,
            weights: neighbours.iter().map(|&node| walk_sums.frontier().get(node).0[lane]).collect(),
        };
        vec![
            create_evidence(FactorLabel::SharedNeighbours, two_hop, DegreeWeights::RESOURCE_ALLOCATION_LANE),
            create_evidence(FactorLabel::ThreeHopPaths, three_hop, DegreeWeights::L3_LANE),
        ]
    }
}

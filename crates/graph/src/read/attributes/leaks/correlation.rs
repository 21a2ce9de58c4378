//! Comparison of a numeric column with node statistics, by Spearman's rank correlation.
//!
//! A column may have been computed on a fuller graph, so exact agreement cannot be required. How much a statistic changes
//! with missing edges depends on the graph: little if it is dense, and much if it is sparse. So the reference is the
//! correlation between the statistic and its own values after further edges are removed.

use std::sync::OnceLock;

use super::{
    MIN_NODE_COUNT, REMOVED_PERCENTAGE, compute_hash, sample_connected_nodes,
    statistics::{Orientation, Statistic, StatisticSource},
};
use crate::{
    EdgeColumns,
    Endpoint::{Source, Target},
    Graph, NodeId,
    attributes::VectorColumn,
};

const MAX_SAMPLE_SIZE: usize = 10_000;
/// A column matches a statistic if one minus their correlation is at most this multiple of the reference's.
const TOLERANCE: f64 = 1.25;
/// The range of the correlation that a match needs, whatever the reference.
const THRESHOLD_RANGE: (f64, f64) = (0.55, 0.9);
/// How much more closely a column may follow the degree than the statistic that it matches.
const DEGREE_MARGIN: f64 = 0.025;
/// The correlation with a local statistic, or between neighbours, below which a column is no global statistic.
const MIN_LOCAL_CORRELATION: f64 = 0.2;
/// The maximum dimension of a vector whose components are examined. A longer vector is taken to be an embedding.
const MAX_EXAMINED_DIMENSION: usize = 64;

/// The statistics with which the components of a vector are compared. `Degree` is first.
const DEGREE_STATISTICS: [Statistic; 3] =
    [Statistic::Degree, Statistic::RowCount(Some(Source)), Statistic::RowCount(Some(Target))];
/// The statistics that take one pass over the edges at most. `Degree` is first.
const LOCAL_STATISTICS: [Statistic; 11] = [
    Statistic::Degree,
    Statistic::RowCount(None),
    Statistic::RowCount(Some(Source)),
    Statistic::RowCount(Some(Target)),
    Statistic::WeightedDegree(None),
    Statistic::WeightedDegree(Some(Source)),
    Statistic::WeightedDegree(Some(Target)),
    Statistic::NeighbourDegree,
    Statistic::Triangles,
    Statistic::Clustering,
    Statistic::Walks,
];
const GLOBAL_STATISTICS: [Statistic; 9] = [
    Statistic::PageRank(Orientation::Undirected),
    Statistic::PageRank(Orientation::AsListed),
    Statistic::Eigenvector,
    Statistic::Hits(Source),
    Statistic::Hits(Target),
    Statistic::CoreNumber,
    Statistic::Closeness,
    Statistic::Betweenness,
    Statistic::Eccentricity,
];

/// A statistic, with its correlation with a column and the number of nodes from which that was computed.
type StatisticCorrelation = (Statistic, (f64, usize));

/// A value for each sampled node, which is NaN where it is missing.
struct SortedSample {
    values: Vec<f64>,
    /// The indices of the values that are present, in ascending order of value.
    order: Vec<usize>,
}

impl SortedSample {
    fn new(values: Vec<f64>) -> Self {
        let mut order = Vec::from_iter((0..values.len()).filter(|&index| !values[index].is_nan()));
        order.sort_unstable_by(|&left, &right| values[left].total_cmp(&values[right]));
        Self { values, order }
    }

    /// Returns the rank of each selected value minus the mean rank, with ties averaged, and 0 for the others.
    fn compute_centred_ranks(&self, is_selected: &[bool]) -> Vec<f64> {
        let order = Vec::from_iter(self.order.iter().copied().filter(|&index| is_selected[index]));
        let mut ranks = vec![0.0; self.values.len()];
        let mut start = 0;
        for ties in order.chunk_by(|&left, &right| self.values[left] == self.values[right]) {
            let rank = (2 * start + ties.len()) as f64 / 2.0 - order.len() as f64 / 2.0;
            ties.iter().for_each(|&index| ranks[index] = rank);
            start += ties.len();
        }
        ranks
    }

    /// Returns the absolute rank correlation with `other`, and the number of nodes from which it was computed: those at
    /// which both samples and `mask` have a value.
    fn correlate(&self, other: &Self, mask: &Self) -> (f64, usize) {
        let is_selected = Vec::from_iter(
            (0..self.values.len()).map(|index| [self, other, mask].iter().all(|sample| !sample.values[index].is_nan())),
        );
        let count = is_selected.iter().filter(|&&is_selected| is_selected).count();
        let [left, right] = [self, other].map(|sample| sample.compute_centred_ranks(&is_selected));
        let dot = |left: &[f64], right: &[f64]| left.iter().zip(right).map(|(left, right)| left * right).sum::<f64>();
        let scale = (dot(&left, &left) * dot(&right, &right)).sqrt();
        (if count >= MIN_NODE_COUNT && scale > 0.0 { dot(&left, &right).abs() / scale } else { 0.0 }, count)
    }
}

/// The statistics of one graph, each of which is computed on first use.
struct StatisticCache<'a> {
    source: StatisticSource<'a>,
    samples: Vec<(Statistic, OnceLock<SortedSample>)>,
}

impl<'a> StatisticCache<'a> {
    fn new(source: StatisticSource<'a>) -> Self {
        let samples = LOCAL_STATISTICS
            .into_iter()
            .chain(GLOBAL_STATISTICS)
            .map(|statistic| (statistic, OnceLock::new()))
            .collect();
        Self { source, samples }
    }

    fn get_sample(&self, statistic: Statistic, nodes: &[NodeId]) -> &SortedSample {
        let (_, sample) = self.samples.iter().find(|entry| entry.0 == statistic).expect("every statistic has an entry");
        sample.get_or_init(|| SortedSample::new(self.source.compute(statistic, nodes)))
    }
}

pub(super) struct StatisticMatcher<'a> {
    graph: &'a Graph,
    is_weighted: bool,
    /// A sample of the nodes that have an edge.
    nodes: Vec<NodeId>,
    statistics: StatisticCache<'a>,
    reduced_statistics: StatisticCache<'a>,
}

impl<'a> StatisticMatcher<'a> {
    pub fn new(graph: &'a Graph, edge_rows: &'a EdgeColumns) -> Self {
        let create_cache =
            |removed_percentage| StatisticCache::new(StatisticSource::new(graph, edge_rows, removed_percentage));
        Self {
            graph,
            is_weighted: !edge_rows.weights.is_empty(),
            nodes: sample_connected_nodes(graph, MAX_SAMPLE_SIZE).collect(),
            statistics: create_cache(0),
            reduced_statistics: create_cache(REMOVED_PERCENTAGE),
        }
    }

    /// Returns the name of the statistic of which `numbers`, indexed by node, are a monotonic function, if any.
    pub fn match_statistic(&self, numbers: &[Option<f64>]) -> Option<&'static str> {
        let sample_column = |get_node: &dyn Fn(NodeId) -> NodeId| {
            SortedSample::new(
                self.nodes.iter().map(|&node| numbers[get_node(node).index()].unwrap_or(f64::NAN)).collect(),
            )
        };
        let column = sample_column(&|node| node);
        if column.order.len() < MIN_NODE_COUNT {
            return None;
        }
        let correlate = |statistic| self.correlate_statistic(&column, statistic);
        let is_applicable =
            |statistic: &Statistic| self.is_weighted || !matches!(statistic, Statistic::WeightedDegree(_));
        let mut correlations = Vec::from_iter(LOCAL_STATISTICS.into_iter().filter(is_applicable).map(correlate));
        let neighbour_column = sample_column(&|node| {
            let neighbours = self.graph.neighbours(node);
            neighbours[compute_hash(node.0.into()) as usize % neighbours.len()]
        });
        let local_correlations = correlations.iter().map(|&(_, (correlation, _))| correlation);
        if local_correlations.fold(column.correlate(&neighbour_column, &column).0, f64::max) >= MIN_LOCAL_CORRELATION {
            correlations.extend(GLOBAL_STATISTICS.map(correlate));
        }
        self.select_match(&column, correlations)
    }

    /// Returns the name of a degree of which a component of `vectors` is a monotonic function, if any. Other statistics
    /// are not compared, because one of many components would often agree with them by homophily alone.
    pub fn match_components(&self, vectors: &VectorColumn) -> Option<&'static str> {
        if vectors.dimension() > MAX_EXAMINED_DIMENSION {
            return None;
        }
        (0..vectors.dimension()).find_map(|index| {
            let get_component = |&node: &NodeId| vectors.get(node).map_or(f64::NAN, |vector| vector[index].into());
            let column = SortedSample::new(self.nodes.iter().map(get_component).collect());
            let correlations = DEGREE_STATISTICS.map(|statistic| self.correlate_statistic(&column, statistic));
            self.select_match(&column, correlations.into())
        })
    }

    fn correlate_statistic(&self, column: &SortedSample, statistic: Statistic) -> StatisticCorrelation {
        (statistic, column.correlate(self.statistics.get_sample(statistic, &self.nodes), column))
    }

    /// Returns the name of the closest statistic that `column` matches. The first of `correlations` is the degree's.
    fn select_match(&self, column: &SortedSample, mut correlations: Vec<StatisticCorrelation>) -> Option<&'static str> {
        // An attribute that is related to the degree is thereby related to most other statistics, but less closely.
        let (_, (degree_correlation, _)) = correlations[0];
        correlations.sort_by(|left, right| right.1.0.total_cmp(&left.1.0));
        let is_match = |&(statistic, (correlation, count)): &StatisticCorrelation| {
            // Four standard errors of the correlation of unrelated columns.
            let min_correlation = THRESHOLD_RANGE.0.max(4.0 / (count as f64).sqrt()).min(THRESHOLD_RANGE.1);
            correlation >= min_correlation.max(degree_correlation - DEGREE_MARGIN) && {
                let reduced_sample = self.reduced_statistics.get_sample(statistic, &self.nodes);
                let (reference, _) =
                    self.statistics.get_sample(statistic, &self.nodes).correlate(reduced_sample, column);
                correlation >= (1.0 - TOLERANCE * (1.0 - reference)).min(THRESHOLD_RANGE.1)
            }
        };
        correlations.into_iter().find(is_match).map(|(statistic, _)| statistic.name())
    }
}

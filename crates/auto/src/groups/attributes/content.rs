//! What the attributes alone determine. It depends on no edge, so all folds share it.

use faer::Mat;
use pairlink_core::{Error, ModelWriter, Result};
use pairlink_embed::attributes::{EncodedColumn, WeightedColumn, compute_svd};
use pairlink_graph::{Graph, NodeId};
use pairlink_heuristics::is_large_graph;
use pairlink_numeric::{decompose_symmetric, select_top_k};
use rayon::prelude::*;

use super::{
    clusters::ClusterIndex,
    postings::PostingIndex,
    settings::{AttributeSettings, ColumnSettings},
};
use crate::features::{BuildContext, node_cache::NodeCache, unit_vectors::UnitVectors};

const VECTORS_ENTRY: &str = "vectors";
/// Nearest neighbours are ranked by this many columns, those of the largest weights.
const MAX_RANKING_COLUMNS: usize = 6;

pub struct NodeContent {
    /// In descending order of weight.
    pub columns: Vec<WeightedColumn>,
    /// The truncated SVD of all columns.
    pub vectors: UnitVectors,
    /// The transform that decorrelates the components of `vectors`, with ridge regularisation.
    pub whitening: Mat<f32>,
    clusters: ClusterIndex,
    postings: PostingIndex,
    nearest_count: usize,
    nearest_nodes: NodeCache<Box<[(NodeId, f32)]>>,
}

fn encode_column(graph: &Graph, settings: &ColumnSettings) -> Result<WeightedColumn> {
    let ColumnSettings { ref name, weight, favours_similar, .. } = *settings;
    let attribute = graph.find_attribute(name).ok_or_else(|| {
        Error::Data(format!("the model was trained with the node attribute {name:?}, which this graph does not have"))
    })?;
    Ok(WeightedColumn { column: EncodedColumn::new(attribute, graph.node_count()).into(), weight, favours_similar })
}

fn compute_whitening(vectors: &UnitVectors) -> Result<Mat<f32>> {
    /// The regulariser, relative to the mean variance.
    const RIDGE_FRACTION: f32 = 0.5;
    let matrix = vectors.to_matrix();
    let (variances, mut directions) = decompose_symmetric(&matrix.compute_inner_products(&matrix))?;
    let ridge = RIDGE_FRACTION * variances.iter().sum::<f32>().max(1.0) / variances.len() as f32;
    for (direction, variance) in directions.col_iter_mut().zip(variances) {
        direction.iter_mut().for_each(|value| *value /= (variance.max(0.0) + ridge).sqrt());
    }
    Ok(directions)
}

impl NodeContent {
    pub fn new(context: &BuildContext, settings: &AttributeSettings) -> Result<Self> {
        let graph = context.shared.graph();
        let width = settings.width;
        let columns = settings.columns.par_iter().map(|column| encode_column(graph, column));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let vectors = match context.cache {
            Some(cache) => UnitVectors { width, values: cache.get(VECTORS_ENTRY, &[graph.node_count() * width])? },
            None => UnitVectors::from_matrix(&compute_svd(graph, &columns, width, context.run)?),
        };
        let scan_budget = if is_large_graph(graph) { 500 } else { 1000 };
        let ranking_columns = &columns[..columns.len().min(MAX_RANKING_COLUMNS)];
        let (clusters, postings) = rayon::join(
            || ClusterIndex::new(&vectors, scan_budget),
            || PostingIndex::new(ranking_columns, graph.node_count(), scan_budget),
        );
        Ok(Self {
            whitening: compute_whitening(&vectors)?,
            columns,
            vectors,
            clusters,
            postings,
            nearest_count: settings.nearest_count,
            nearest_nodes: NodeCache::new(graph),
        })
    }

    /// Returns the approximate nearest neighbours of `node` by the weighted sum of its columns' similarities, in
    /// descending order. The list is computed on first use.
    #[inline]
    pub fn get_nearest_nodes(&self, node: NodeId) -> &[(NodeId, f32)] {
        self.nearest_nodes.get_or_init(node, || self.find_nearest_nodes(node).into())
    }

    fn find_nearest_nodes(&self, node: NodeId) -> Vec<(NodeId, f32)> {
        let count = self.nearest_count;
        let mut candidates = self.clusters.find_nearest(self.vectors.row(node), count + count / 2, node.index());
        candidates.extend(self.postings.find_nearest(&self.columns, node, count));
        candidates.sort_unstable_by_key(|candidate| candidate.0);
        candidates.dedup_by_key(|candidate| candidate.0);
        self.compute_similarities(node, &mut candidates);
        select_top_k(candidates.into_iter().filter(|&(other, similarity)| other != node && similarity > 1e-6), count)
    }

    /// Sets the value of each of `candidates` to its weighted similarity with `node`.
    pub fn compute_similarities(&self, node: NodeId, candidates: &mut [(NodeId, f32)]) {
        candidates.iter_mut().for_each(|candidate| candidate.1 = 0.0);
        for WeightedColumn { column, weight, .. } in self.columns.iter().take(MAX_RANKING_COLUMNS) {
            let query = column.create_query(node);
            candidates.iter_mut().for_each(|(other, sum)| *sum += weight * query.compute_similarity(*other));
        }
    }

    /// Saves the singular vectors, whose rounding differs between CPUs.
    pub fn save(&self, cache: &mut ModelWriter) {
        cache.put_list(VECTORS_ENTRY, &self.vectors.values);
    }
}

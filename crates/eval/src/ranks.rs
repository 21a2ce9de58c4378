//! The ranks of held-out links, and the metrics that summarise them.

use std::collections::BTreeMap;

use pairlink_core::Query;
use pairlink_graph::{NodeId, RelationId};
use serde::{Serialize, Serializer};

/// The filtered rank of one endpoint of a held-out link.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rank {
    /// The query. Under an undirected relation, its node is always the source.
    pub query: Query,
    /// The true target of `query`.
    pub target: NodeId,
    /// 1, plus the number of negatives that scored higher, plus half the number that tied.
    pub rank: f64,
    /// The number of candidates that are not known links.
    pub negative_count: usize,
}

/// The ranks from a [`Ranking`](crate::Ranking), of which there is at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranks(pub(crate) Vec<Rank>);

/// Metrics of filtered ranks.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RankingMetrics {
    /// The number of ranks: two for each link, unless the queries were capped.
    pub ranks: usize,
    /// The mean reciprocal rank.
    pub mrr: f64,
    /// The mean rank.
    pub mean_rank: f64,
    /// For each K, the fraction of ranks that are at most K. It is serialised as top-level keys `hits_at_K`.
    #[serde(flatten, serialize_with = "serialise_hits_at")]
    pub hits_at: BTreeMap<usize, f64>,
}

fn serialise_hits_at<S: Serializer>(hits: &BTreeMap<usize, f64>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(hits.iter().map(|(k, fraction)| (format!("hits_at_{k}"), fraction)))
}

impl Ranks {
    /// The values of K that are commonly reported.
    pub const DEFAULT_HITS_AT: &[usize] = &[1, 3, 10];

    /// Returns every rank, in order of query and target.
    pub fn as_slice(&self) -> &[Rank] {
        &self.0
    }

    /// Computes the reciprocal of each rank, for an interval from [`Bootstrap`](crate::Bootstrap).
    pub fn compute_reciprocal_ranks(&self) -> Vec<f64> {
        self.0.iter().map(|entry| entry.rank.recip()).collect()
    }

    /// Computes the metrics, with Hits@K for each K in `hits_at`.
    pub fn compute_metrics(&self, hits_at: &[usize]) -> RankingMetrics {
        let compute_mean = |transform: &dyn Fn(f64) -> f64| {
            self.0.iter().map(|entry| transform(entry.rank)).sum::<f64>() / self.0.len() as f64
        };
        RankingMetrics {
            ranks: self.0.len(),
            mrr: compute_mean(&f64::recip),
            mean_rank: compute_mean(&|rank| rank),
            hits_at: hits_at.iter().map(|&k| (k, compute_mean(&|rank| f64::from(rank <= k as f64)))).collect(),
        }
    }

    /// Groups the ranks by relation. A relation without ranks has no entry.
    pub fn group_by_relation(&self) -> BTreeMap<RelationId, Self> {
        let mut groups = BTreeMap::new();
        for &rank in &self.0 {
            groups.entry(rank.query.relation).or_insert(Self(Vec::new())).0.push(rank);
        }
        groups
    }
}

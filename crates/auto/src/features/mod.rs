//! The ranker's features, and the [`FeatureGroup`] trait that adds a family of them.
//!
//! ```
//! use pairlink_auto::{
//!     Auto,
//!     core::{Method, Result, Run, TrainSet},
//!     features::*,
//!     graph::Graph,
//! };
//!
//! /// The length of each endpoint's name.
//! struct NameLength;
//!
//! impl FeatureGroup for NameLength {
//!     const NAME: &'static str = "name_length";
//!     const VERSION: u32 = 1;
//!     type Settings = ();
//!
//!     fn configure(_: &TrainSet, _: &FeatureConfig) -> Option<()> {
//!         Some(())
//!     }
//!
//!     fn column_names(_: &FeatureConfig, _: &()) -> ColumnList {
//!         ColumnList::new().with_endpoint_columns(FactorLabel::Custom("name lengths"), ["name_length"])
//!     }
//!
//!     fn build(_: &BuildContext, _: &()) -> Result<Self> {
//!         Ok(Self)
//!     }
//!
//!     fn append_features(&self, context: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
//!         let schema = context.shared.graph().schema();
//!         matrix.append_endpoint_columns(|row| batch.get_endpoints(row).map(|node| [schema.name(node).len() as f32]));
//!         Ok(())
//!     }
//! }
//!
//! let graph = Graph::from_edges((0..40).map(|id| (id.to_string(), ((id + 1) % 40).to_string())))?;
//! let method = Auto { folds: 1, ..Auto::default() }.with_feature_group::<NameLength>();
//! let model = method.fit(&TrainSet::new(&graph), &Run::new(0))?;
//! assert!(model.feature_names().any(|name| name == "second_name_length"));
//! # Ok::<(), pairlink_auto::core::Error>(())
//! ```

pub(crate) mod change;
mod columns;
mod config;
pub(crate) mod degrees;
pub(crate) mod directed_relation;
mod feature_set;
pub(crate) mod float4;
mod graph_features;
mod group;
mod heuristic_scores;
mod matrix;
pub(crate) mod node_cache;
mod node_state;
mod registration;
pub(crate) mod row_overlay;
mod shared;
pub(crate) mod similarity;
mod task;
pub(crate) mod unit_vectors;

pub use self::{
    change::GraphChange,
    columns::{ColumnList, FactorLabel},
    config::FeatureConfig,
    group::{
        BuildContext, CandidateList, CandidateRequest, ColdStartRole, FeatureContext, FeatureGroup, NeighbourEvidence,
    },
    matrix::{FeatureMatrix, PairBatch},
    registration::GroupRegistration,
    shared::SharedState,
    task::PredictionTask,
};
pub(crate) use self::{
    feature_set::{FeatureSet, GroupRecord},
    graph_features::GraphFeatures,
    heuristic_scores::{HEURISTIC_COUNT, HeuristicColumns},
};

/// Returns at most `max_count` of `items`, at equal intervals.
pub(crate) fn sample_evenly<T>(items: &[T], max_count: usize) -> impl Iterator<Item = &T> {
    items.iter().step_by(items.len().div_ceil(max_count).max(1))
}

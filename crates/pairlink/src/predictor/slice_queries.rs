//! The queries that only a SLICE model supports. Each returns `None` for any other model.

use pairlink_core::{Result, Run};
use pairlink_graph::Pair;
#[cfg(feature = "slice")]
use pairlink_slice::SliceModel;

use crate::{NamedAssociations, Predictor};

#[cfg(feature = "slice")]
impl Predictor {
    /// Returns the dot products of the static embeddings of `pairs`, before contextual translation.
    pub(crate) fn score_static_embeddings(&self, pairs: &[Pair], run: &Run) -> Result<Option<Vec<f32>>> {
        self.downcast_model::<SliceModel>().map(|model| model.score_static_embeddings(pairs, run)).transpose()
    }

    /// Returns the association matrices of the strongest context of `pair`.
    pub(super) fn compute_associations(&self, pair: Pair, run: &Run) -> Result<Option<NamedAssociations>> {
        let Some(model) = self.downcast_model::<SliceModel>() else { return Ok(None) };
        let associations = model.compute_pair_associations(self.graph(), pair, run)?;
        let nodes = associations.nodes.into_iter().map(|node| crate::NamedNode::new(self.graph(), node)).collect();
        Ok(Some(NamedAssociations { nodes, layers: associations.layers }))
    }
}

#[cfg(not(feature = "slice"))]
impl Predictor {
    pub(crate) fn score_static_embeddings(&self, _: &[Pair], _: &Run) -> Result<Option<Vec<f32>>> {
        Ok(None)
    }

    pub(super) fn compute_associations(&self, _: Pair, _: &Run) -> Result<Option<NamedAssociations>> {
        Ok(None)
    }
}

//! The state that a model shares with its explanations and with running calls.

use std::fmt;

use pairlink::{Predictor, graph::IdType};

pub struct FittedModel {
    pub predictor: Predictor,
    /// The id types of the source and target columns, cached because computing them takes a pass over the nodes.
    pub id_types: [IdType; 2],
}

impl FittedModel {
    pub fn new(predictor: Predictor) -> Self {
        Self { id_types: predictor.graph().schema().id_types(), predictor }
    }
}

impl fmt::Debug for FittedModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("FittedModel").field("id_types", &self.id_types).finish_non_exhaustive()
    }
}

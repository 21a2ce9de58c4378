//! Whether edges or labels are predicted.

use pairlink_core::TrainSet;
use pairlink_graph::{LabelledPairs, Pair};

/// What a model predicts. `L` is the representation of the labels, or `()` where only the variant matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PredictionTask<L = ()> {
    /// The missing edges of the graph.
    Edges,
    /// Labels of ordered pairs, for which the edges are only context.
    Labels(L),
}

impl<'a> PredictionTask<&'a LabelledPairs> {
    pub(crate) fn from_data(data: &TrainSet<'a>) -> Self {
        data.labels.map_or(Self::Edges, Self::Labels)
    }
}

impl PredictionTask<Vec<Pair>> {
    pub(crate) fn get_positive_labels(&self) -> &[Pair] {
        match self {
            Self::Edges => &[],
            Self::Labels(labels) => labels,
        }
    }
}

impl<L> PredictionTask<L> {
    pub(crate) fn map_labels<M>(self, convert: impl FnOnce(L) -> M) -> PredictionTask<M> {
        match self {
            Self::Edges => PredictionTask::Edges,
            Self::Labels(labels) => PredictionTask::Labels(convert(labels)),
        }
    }
}

/// The serialized form of a task, which is `true` for labels.
pub(super) mod as_bool {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::PredictionTask;

    pub fn serialize<S: Serializer>(task: &PredictionTask, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bool(*task != PredictionTask::Edges)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PredictionTask, D::Error> {
        Ok(if bool::deserialize(deserializer)? { PredictionTask::Labels(()) } else { PredictionTask::Edges })
    }
}

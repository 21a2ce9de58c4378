//! The explanation of one pair.

use std::sync::Arc;

use pairlink::{NamedNode, PairExplanation, graph::Endpoint, html};
use pyo3::prelude::*;

use crate::{fitted_model::FittedModel, table::format_id_type};

#[derive(Debug)]
#[pyclass(frozen, module = "pairlink._native")]
pub struct Explanation {
    pub fitted: Arc<FittedModel>,
    pub explanation: PairExplanation,
}

/// A node's name, and the type of its id.
type TypedId = (String, String);

impl Explanation {
    fn get_typed_id(&self, node: &NamedNode) -> TypedId {
        let column = self.fitted.predictor.graph().schema().column(node.node).unwrap_or(Endpoint::Source);
        (node.id.clone(), format_id_type(self.fitted.id_types[column as usize]))
    }
}

#[pymethods]
impl Explanation {
    fn ends(&self) -> (TypedId, TypedId) {
        (self.get_typed_id(&self.explanation.source), self.get_typed_id(&self.explanation.target))
    }

    /// Returns the kind, nodes, strength and label of each item of evidence.
    fn evidence(&self) -> Vec<(&'static str, Vec<TypedId>, f32, String)> {
        let get_ids = |nodes: &[NamedNode]| nodes.iter().map(|node| self.get_typed_id(node)).collect();
        let items = self.explanation.evidence.iter();
        items.map(|item| (item.kind.name(), get_ids(&item.nodes), item.strength, item.describe())).collect()
    }

    fn summary(&self) -> String {
        self.explanation.summary()
    }

    fn json(&self) -> String {
        serde_json::to_string(&self.explanation).expect("an explanation is serializable")
    }

    fn html(&self) -> String {
        html::explanation(&self.fitted.predictor, &self.explanation)
    }
}

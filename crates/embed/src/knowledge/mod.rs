//! TransE and RefE: knowledge-graph embeddings in which a relation maps a source's vector close to its targets'
//! vectors.

mod chunk;
mod model;
mod optimiser;
mod queries;
mod training;
mod weights;

use pairlink_core::{Error, Method, ModelReader, Result, Run, TrainSet, VectorSource, Vectors};
use pairlink_graph::Graph;
use serde::{Deserialize, Serialize};

pub use self::model::KnowledgeModel;

/// The transformation that a relation applies to a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Geometry {
    Translation,
    /// A reflection, then a translation. Nodes have biases too.
    Reflection,
}

/// The settings of either method.
#[derive(Clone, Copy, Debug)]
struct KgeConfig {
    name: &'static str,
    geometry: Geometry,
    dim: usize,
    epochs: Option<usize>,
    negatives: usize,
    learning_rate: f32,
    regularisation: f32,
}

impl KgeConfig {
    /// Returns `self` if every setting is in range.
    fn validate(self) -> Result<Self> {
        Error::check_range("dim", self.dim, 2..=4096)?;
        if self.geometry == Geometry::Reflection && self.dim % 2 == 1 {
            return Err(Error::setting("dim", format!("must be even, to reflect in planes, but is {}", self.dim)));
        }
        Error::check_range("epochs", self.epochs.unwrap_or(1), 1..=1_000_000)?;
        Error::check_range("negatives", self.negatives, 1..=65_536)?;
        Error::check_range("learning_rate", self.learning_rate, 1e-6..=10.0)?;
        Error::check_range("regularisation", self.regularisation, 0.0..=10.0)?;
        Ok(self)
    }
}

macro_rules! knowledge_method {
    ($(#[$doc:meta])* $method:ident, $geometry:ident, $name:literal, $summary:literal) => {
        $(#[$doc])*
        ///
        /// See [`KnowledgeModel`] for the score. Edge weights are ignored.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields, default)]
        pub struct $method {
            /// The dimension of each vector.
            pub dim: usize,
            /// The number of passes over the edges. `None` means 30, or more if that is needed for 300 queries per
            /// node.
            pub epochs: Option<usize>,
            /// The number of negatives for each endpoint of each edge.
            pub negatives: usize,
            /// AdaGrad's initial learning rate, which decays linearly to zero.
            pub learning_rate: f32,
            /// The L2 penalty: the factor on half the squared norm of a node's vector, for each edge of the node.
            pub regularisation: f32,
        }

        impl $method {
            fn build_config(&self) -> Result<KgeConfig> {
                let Self { dim, epochs, negatives, learning_rate, regularisation } = self.clone();
                let name = $name;
                let geometry = Geometry::$geometry;
                KgeConfig { name, geometry, dim, epochs, negatives, learning_rate, regularisation }.validate()
            }
        }

        impl VectorSource for $method {
            fn vectors(&self, graph: &Graph, run: &Run) -> Result<Vectors> {
                training::fit(self.build_config()?, graph, run)?.into_vectors()
            }
        }

        impl Method for $method {
            const NAME: &'static str = $name;
            const SUMMARY: &'static str = $summary;
            const SCORES_NEW_NODES: bool = false;

            type Model = KnowledgeModel;

            fn fit(&self, data: &TrainSet, run: &Run) -> Result<KnowledgeModel> {
                training::fit(self.build_config()?, data.graph, run)
            }

            fn create_paper_preset() -> Option<Self> {
                Some(Self { negatives: 50, learning_rate: 0.01, regularisation: 0.0, ..Self::default() })
            }

            fn load(&self, file: &ModelReader, _: &Run) -> Result<KnowledgeModel> {
                KnowledgeModel::load(file, self.build_config()?)
            }

            fn vector_source(&self, dim: Option<usize>) -> Option<Box<dyn VectorSource>> {
                Some(Box::new(Self { dim: dim.unwrap_or(self.dim), ..self.clone() }))
            }
        }
    };
}

knowledge_method! {
    /// TransE (Bordes et al., 2013, "Translating Embeddings for Modeling Multi-relational Data").
    TransE, Translation, "transe", "Knowledge-graph embedding in which each relation is a translation"
}

knowledge_method! {
    /// RefE (Chami et al., 2020, "Low-Dimensional Hyperbolic Knowledge Graph Embeddings").
    RefE, Reflection, "refe", "Knowledge-graph embedding in which each relation is a reflection and a translation"
}

impl Default for TransE {
    fn default() -> Self {
        Self { dim: 128, epochs: None, negatives: 256, learning_rate: 0.06, regularisation: 0.1 }
    }
}

impl Default for RefE {
    fn default() -> Self {
        let TransE { dim, epochs, negatives, .. } = TransE::default();
        Self { dim, epochs, negatives, learning_rate: 0.1, regularisation: 0.15 }
    }
}

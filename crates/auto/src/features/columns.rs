//! The names of the feature columns, and the explanation factors that they belong to.

use std::fmt;

use pairlink_core::{Error, Result};

/// The factor of an explanation to which a column's effect is attributed. `Display` gives the factor's name.
///
/// Explanations compute exact Shapley values, so each further distinct label doubles their cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FactorLabel {
    /// The degree and other connectivity statistics of each endpoint.
    Degrees,
    /// Paths of two edges.
    SharedNeighbours,
    /// Paths of three edges.
    ThreeHopPaths,
    /// The edges of the nodes that are similar to an endpoint.
    SimilarNodes,
    /// Personalised PageRank, walk sketches and distance.
    RandomWalks,
    /// The low-rank approximation of the adjacency matrix.
    LowRank,
    /// The linear autoencoder.
    Autoencoder,
    /// Node types, relations and directions.
    Relations,
    /// Mined relation paths.
    RelationPaths,
    /// The knowledge-graph embedding.
    Embedding,
    /// The edge between the endpoints of a label.
    DirectEdge,
    /// The known labels.
    Labels,
    /// The attributes of the two endpoints.
    Attributes,
    /// The attributes of each endpoint's neighbourhood, and the edges of the nodes whose attributes resemble its own.
    NeighbourAttributes,
    /// The times of the events of the pair, of its endpoints and of their partners.
    Time,
    /// The dislikes of the endpoints.
    Dislikes,
    /// Everything that the endpoints rated, whether they liked it or not.
    Ratings,
    /// A factor with this name, which needs no variant of its own.
    Custom(&'static str),
    /// The score of one of [`Auto::inputs`](crate::Auto::inputs).
    Input {
        /// The index in `inputs`.
        index: usize,
        /// The name of the method.
        method: &'static str,
    },
}

impl fmt::Display for FactorLabel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Degrees => "how connected each end is",
            Self::SharedNeighbours => "shared neighbours",
            Self::ThreeHopPaths => "paths of three steps",
            Self::SimilarNodes => "links of similar nodes",
            Self::RandomWalks => "closeness by random walks",
            Self::LowRank => "broad structure (low rank)",
            Self::Autoencoder => "what the neighbours predict (autoencoder)",
            Self::Relations => "types, relations and direction",
            Self::RelationPaths => "chains of relations",
            Self::Embedding => "the ends' vectors under the relation (RefE)",
            Self::DirectEdge => "the edge between the two",
            Self::Labels => "known labels, of the ends and of nodes like them",
            Self::Attributes => "the attributes of the two",
            Self::NeighbourAttributes => "the attributes of their neighbours",
            Self::Time => "recent events",
            Self::Dislikes => "dislikes, and each endpoint's fraction of likes",
            Self::Ratings => "what the links and dislikes together predict",
            Self::Custom(name) => name,
            Self::Input { method, .. } => return write!(formatter, "the score of {method}"),
        })
    }
}

/// The names and factor labels of consecutive feature columns.
///
/// Each `with_*` method declares the columns that one `append_*` method of [`FeatureMatrix`](super::FeatureMatrix)
/// fills.
#[derive(Clone, Debug, Default)]
pub struct ColumnList {
    pub(crate) names: Vec<String>,
    pub(crate) labels: Vec<FactorLabel>,
}

impl ColumnList {
    /// Creates an empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column for each of `names`, for features of the pair.
    pub fn with_pair_columns(mut self, label: FactorLabel, names: impl IntoIterator<Item: fmt::Display>) -> Self {
        self.names.extend(names.into_iter().map(|name| name.to_string()));
        self.labels.resize(self.names.len(), label);
        self
    }

    /// Adds `first_NAME` for each of `names`, and then `second_NAME`, for features of each endpoint.
    pub fn with_endpoint_columns<const N: usize>(self, label: FactorLabel, names: [impl fmt::Display; N]) -> Self {
        self.with_prefixed_columns(label, ["first", "second"], &names)
    }

    /// Adds `source_NAME` for each of `names`, and then `target_NAME`, for features of each endpoint that depend on
    /// the direction of the pair.
    pub fn with_directed_columns<const N: usize>(self, label: FactorLabel, names: [impl fmt::Display; N]) -> Self {
        self.with_prefixed_columns(label, ["source", "target"], &names)
    }

    fn with_prefixed_columns(self, label: FactorLabel, prefixes: [&str; 2], names: &[impl fmt::Display]) -> Self {
        let add_prefix = |prefix| names.iter().map(move |name| format!("{prefix}_{name}"));
        self.with_pair_columns(label, prefixes.into_iter().flat_map(add_prefix))
    }

    pub(crate) fn len(&self) -> usize {
        self.names.len()
    }

    pub(crate) fn append(&mut self, mut other: Self) {
        self.names.append(&mut other.names);
        self.labels.append(&mut other.labels);
    }

    /// Returns the distinct factor labels in ascending order.
    pub(crate) fn list_distinct_labels(&self) -> Vec<FactorLabel> {
        let mut labels = self.labels.clone();
        labels.sort_unstable();
        labels.dedup();
        labels
    }
}

/// Returns the index of `name` in `column_names`.
pub(super) fn find_column(column_names: &[String], name: &str) -> Result<usize> {
    let create_error = || Error::setting("feature_groups", format!("no preceding group provides the column {name:?}"));
    column_names.iter().position(|column_name| column_name == name).ok_or_else(create_error)
}

//! The kinds of initial node vectors, and their scaling.

use pairlink_core::{Result, Run, Vectors};
use pairlink_embed::{VectorChoice, attributes::embed_attributes};
use pairlink_graph::Graph;
use pairlink_numeric::{Moments, dot};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The kind of the node vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum InputKind {
    /// Learned from the training edges. They are scaled to unit length, and an isolated node is treated as having none.
    Embeddings,
    /// Independent of the edges. Each column is standardised, so that units do not matter.
    Attributes,
    /// Embeddings, followed by vectors that are independent of the edges. Each part is scaled to unit length, and an
    /// isolated node is treated as having only the second.
    Concatenated {
        /// The number of leading columns that are embeddings.
        embedding_dim: usize,
    },
}

impl InputKind {
    /// Scales `vectors` to about unit length.
    pub(crate) fn scale_vectors(self, vectors: &mut Vectors) {
        if self == Self::Embeddings {
            return vectors.normalise();
        }
        let dim = vectors.dim();
        if let Self::Concatenated { embedding_dim } = self {
            let parts = vectors.values_mut().chunks_exact_mut(dim).map(|row| row.split_at_mut(embedding_dim.min(dim)));
            return parts.flat_map(<[_; 2]>::from).for_each(|part| {
                let length = dot(part, part).sqrt().max(f32::MIN_POSITIVE);
                part.iter_mut().for_each(|value| *value /= length);
            });
        }
        let compute_column_moments = |column: usize| {
            let values = vectors.values().chunks_exact(dim).map(move |row| f64::from(row[column]));
            // Relative to the first row, so that a constant column becomes exactly zero.
            let origin = values.clone().next().unwrap_or_default();
            (origin, Moments::new(values.map(move |value| value - origin)))
        };
        let columns: Vec<_> = (0..dim).into_par_iter().map(compute_column_moments).collect();
        for (value, (origin, moments)) in vectors.values_mut().iter_mut().zip(columns.iter().cycle()) {
            let deviation = (moments.variance * dim as f64).sqrt().max(f64::MIN_POSITIVE);
            *value = ((f64::from(*value) - origin - moments.mean) / deviation) as f32;
        }
    }
}

/// Computes the initial vectors: those of `choice`, and unless that is a file, `dim` more columns from the attributes of
/// `graph`.
pub(crate) fn compute_initial_vectors(
    choice: &VectorChoice,
    dim: usize,
    graph: &Graph,
    run: &Run,
) -> Result<(Vectors, InputKind)> {
    let vectors = choice.compute_vectors(dim, graph, run)?;
    if matches!(choice, VectorChoice::File(_)) {
        return Ok((vectors, InputKind::Attributes));
    }
    let Some(attributes) = embed_attributes(graph, dim, run)? else { return Ok((vectors, InputKind::Embeddings)) };
    let values = graph.nodes().flat_map(|node| [vectors.row(node), attributes.row(node)]).flatten().copied();
    let embedding_dim = vectors.dim();
    Ok((Vectors::new(embedding_dim + dim, values.collect())?, InputKind::Concatenated { embedding_dim }))
}
